"""The time of perturbed outlines with their features, and of ICCs beside pingouin's."""

import time

import numpy as np
import pandas as pd
import pingouin

from RadReceptorLogic.agreement.icc import icc_rows
from RadReceptorLogic.agreement.variation import Variation
from RadReceptorLogic.features.measure import default_sources, warm_up
from RadReceptorLogic.features.protocol import load_protocol
from RadReceptorLogic.imaging.phantom import breast_phantom

FEATURES, CASES, PINGOUIN_FEATURES = 3404, 30, 100


def perturbations():
    warm_up()
    names, seconds = load_protocol("ki67").feature_names(), []
    for seed in range(3):
        case = breast_phantom(seed)
        source = next(source for source in default_sources(case, "ki67") if source.sequence == "DCE")
        start = time.perf_counter()
        values = Variation(case, case.lesions[0]).perturbed(source, names)
        seconds.append(time.perf_counter() - start)
    job = "{} perturbed outlines x {} features, 25 mm lesion".format(*values.shape)
    print(f"| {job} | {np.median(seconds):.2f} s | | 2 s |")


def iccs():
    random = np.random.default_rng(0)
    ratings = random.normal(size=(CASES, FEATURES)) + random.normal(0, 0.5, size=(2, CASES, FEATURES))
    reader, case = np.indices((2, CASES)).reshape(2, -1)

    def pingouins(feature):
        table = pd.DataFrame({"reader": reader, "case": case, "value": ratings[..., feature].ravel()})
        return pingouin.intraclass_corr(table, targets="case", raters="reader", ratings="value")["ICC"].iloc[1]

    pingouins(0)
    start = time.perf_counter()
    rows = icc_rows(ratings, list(map(str, range(FEATURES))))
    ours = time.perf_counter() - start
    expected = [pingouins(feature) for feature in range(PINGOUIN_FEATURES)]
    theirs = (time.perf_counter() - start - ours) * FEATURES / PINGOUIN_FEATURES
    np.testing.assert_allclose([row["icc"] for row in rows[:PINGOUIN_FEATURES]], expected)
    print(
        f"| ICC with intervals, {FEATURES:,} features x {CASES} cases | {1000 * ours:.0f} ms "
        f"| pingouin, scaled from {PINGOUIN_FEATURES} features: {theirs:.0f} s, {theirs / ours:,.0f}x | 100x |"
    )


if __name__ == "__main__":
    print("| Job | RadReceptor | Peer | Target |\n|---|---|---|---|")
    perturbations()
    iccs()
