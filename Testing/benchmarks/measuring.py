"""Measuring a case as the panel and a cohort do: the kernels against the PyRadiomics engine, on a 25 mm phantom.

python Testing/benchmarks/measuring.py
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time

from RadReceptorLogic.agreement.perturbation import perturbed_outlines
from RadReceptorLogic.features.measure import default_sources, measure, measure_outlines, warm_up
from RadReceptorLogic.imaging.phantom import breast_phantom

START = "from RadReceptorLogic.features.measure import warm_up; warm_up()"


def milliseconds(job, repeats=1):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        job()
        times.append(time.perf_counter() - started)
    return 1e3 * statistics.median(times)


def four_sequences(case, protocol, engine):
    return [measure(case, case.lesions[0], source, engine=engine) for source in default_sources(case, protocol)]


def rows(engine):
    for protocol in ("shape", "breast-mri", "ki67", "nodes"):
        case = breast_phantom(seed=len(protocol) + len(engine))

        def job(case=case, protocol=protocol):
            four_sequences(case, protocol, engine)

        yield f"`{protocol}` on four sequences, first", milliseconds(job)
        yield f"`{protocol}` on four sequences, after an edit", milliseconds(job, 3)
    outlines, source = perturbed_outlines(case.lesions[0].outline, 30), default_sources(case, "ki67")[1]
    yield (
        "`ki67` on 30 perturbed outlines",
        milliseconds(lambda: measure_outlines(case, outlines, source, None, engine)),
    )


if __name__ == "__main__":
    warm_up()
    print("| Job | PyRadiomics engine | Kernels | Ratio |\n|---|---|---|---|")
    for (job, theirs), (_, ours) in zip(rows("pyradiomics"), rows("kernels"), strict=True):
        print(f"| {job} | {theirs:,.0f} ms | {ours:,.0f} ms | {theirs / ours:.1f} |")
    with tempfile.TemporaryDirectory() as cache:
        for job in ("A new process that compiles the kernels", "A later process that loads them"):
            command, environment = [sys.executable, "-c", START], os.environ | {"NUMBA_CACHE_DIR": cache}
            started = time.perf_counter()
            subprocess.run(command, env=environment, check=True, capture_output=True)
            print(f"| {job} | | {time.perf_counter() - started:.1f} s | |")
