"""Error, coverage and width of a method on the models in models.py, as a Markdown table.

python tests/benchmarks/accuracy.py [CASE ...] [--method M] [--seeds N] [--unknown-inputs]
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
import peers
from models import HELD_OUT, TUNING

import bayes_gsa as gsa

# The error of the reference values themselves.
SLACK = 0.0005


def measure(case, seed, options):
    x, y = case.sample(seed)
    inputs = None if options.unknown_inputs else list(case.inputs)
    start = time.perf_counter()
    table = gsa.analyze(x, y, inputs=inputs, method=options.method, rng=seed).summary()
    seconds = time.perf_counter() - start
    estimate, low, high = (
        table[[f"S1{end}", f"ST{end}"]].to_numpy().T for end in ("", "_low", "_high")
    )
    large = case.truth >= 0.01
    figures = {
        "error": np.abs(estimate - case.truth).max(),
        "coverage": ((low - SLACK <= case.truth) & (case.truth <= high + SLACK))[large].mean(),
        "width": (high - low)[large].mean(),
        "seconds": seconds,
    }
    if options.peers:
        start = time.perf_counter()
        noiseless = 1 - case.noise_sd**2 / y.var()
        figures["OpenTURNS error"] = np.abs(
            noiseless * peers.openturns(x, y, case.inputs) - case.truth
        ).max()
        figures["OpenTURNS seconds"] = time.perf_counter() - start
    return figures


def overall(table):
    """Geometric means of errors and widths, the mean coverage, and median times."""
    row = np.exp(np.log(table.clip(lower=0.001)).mean())
    return (
        row.to_dict()
        | {"coverage": table.coverage.mean()}
        | table.filter(like="seconds").median().to_dict()
    )


def show(name, figures):
    digits = {name: 1 if "seconds" in name else 2 if name == "coverage" else 4 for name in figures}
    print(
        f"| {name} |", " | ".join(f"{v:.{digits[k]}f}" for k, v in figures.items()), "|", flush=True
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--method", default="auto")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--unknown-inputs", action="store_true")
    parser.add_argument("--peers", action="store_true", help="run OpenTURNS beside it")
    options = parser.parse_args()
    warnings.simplefilter("ignore", gsa.FitWarning)
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    columns = list(measure(TUNING[0], 0, options))
    print("| case |", " | ".join(columns), "|\n|---" + "|---" * len(columns) + "|")
    for half, cases in (("tuning", TUNING), ("held out", HELD_OUT)):
        rows = []
        for case in cases:
            if not options.cases or case.name in options.cases:
                rows.append(pd.DataFrame(measure(case, seed, options) for seed in seeds).mean())
                show(
                    f"{case.name} ({case.runs} runs, {len(case.inputs)} inputs)", rows[-1].to_dict()
                )
        if rows:
            show(f"**{half}**", overall(pd.DataFrame(rows)))


if __name__ == "__main__":
    main()
