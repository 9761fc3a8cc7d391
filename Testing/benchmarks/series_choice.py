"""The choice of series on real studies' series lists, for the collections that it was tuned on and for the others.

python Testing/benchmarks/series_choice.py DATA
"""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.series_patterns import LABELS, TUNING, patterns, tally


def main(data):
    print("| Half | Sequence | Studies | Right | None chosen | Wrong |\n|---|---|---|---|---|---|")
    for half, is_tuning in (("Tuning", True), ("Held out", False)):
        with tempfile.TemporaryDirectory() as folder:
            counts = tally(
                Path(folder), [one for one in patterns(Path(data)) if (one["collection"] in TUNING) == is_tuning]
            )
        for sequence in LABELS:
            count = counts[sequence]
            shares = " | ".join(f"{count[key] / max(count.total(), 1):.1%}" for key in ("right", "asks", "wrong"))
            print(f"| {half} | {sequence} | {count.total():,} | {shares} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
