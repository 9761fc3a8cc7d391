"""How well one lesion's ICC estimate tracks the true ICC of a generated cohort with two readers."""

import sys
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from RadReceptorLogic.agreement.icc import DEFAULT_CUTOFF
from support.stability import estimated_and_true_iccs

CASES = 60


def main(seed):
    print(
        "| Protocol | Features | Spearman, median lesion | Spearman, worst lesion | Median error "
        "| Same verdict | Passes wrongly | Fails wrongly |\n|---|---|---|---|---|---|---|---|"
    )
    for protocol in ("breast-mri", "ki67"):
        estimates, true = estimated_and_true_iccs(CASES, seed, protocol)
        correlations = [spearmanr(one, true, nan_policy="omit").statistic for one in estimates]
        passes, should = estimates > DEFAULT_CUTOFF, true > DEFAULT_CUTOFF
        print(
            f"| {protocol} | {len(true)} | {np.median(correlations):.2f} | {min(correlations):.2f} "
            f"| {np.nanmedian(np.abs(estimates - true)):.3f} | {np.mean(passes == should):.0%} "
            f"| {np.mean(passes & ~should):.0%} | {np.mean(~passes & should):.0%} |",
            flush=True,
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 0)
