"""From the 536 real BreastDCEDL slices to stored models that predict on them.

python Testing/benchmarks/real_slices_loop.py SLICES NEW_FOLDER
"""

import sys
from collections import Counter
from pathlib import Path

from RadReceptorLogic.imaging.reading import read_case_folder
from RadReceptorLogic.jobs.batch import run_batch
from RadReceptorLogic.jobs.prediction import predict_case
from RadReceptorLogic.jobs.training import train
from RadReceptorLogic.reports.study.document import with_interval

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.breastdcedl import convert_slices

if __name__ == "__main__":
    source, out = map(Path, sys.argv[1:])
    cases = convert_slices(source, out / "cases")
    run_batch(out / "cases", out, protocol="breast-mri-2d", accept_outlines=True)
    print("| Target | ComBat | Patients | AUC | Volume alone | Shown for every tenth case |\n|---|---|---|---|---|---|")
    for target, site in (("HR", None), ("HER2", None), ("TN", None), ("HR", "cohort")):
        folder = out / f"{target}-{site}"
        summary = train(out / "features.csv", folder, "patient", target, out / "cases" / "labels.csv", site=site)
        results = [
            predict_case(
                read_case_folder(case), [folder / "model.json"], "kernels", stability=False, accept_outlines=True
            )
            for case in cases[::10]
            if not site
        ]
        shown = Counter(result["lesions"][0]["predictions"][0]["status"] for result in results)
        area = with_interval(summary["auc"], *summary["auc_interval"])
        print(
            f"| {target} | {site or 'no'} | {summary['patients']} | {area} | "
            f"{summary['volume_auc']:.2f} | {', '.join(f'{count} {status}' for status, count in shown.items())} |",
            flush=True,
        )
