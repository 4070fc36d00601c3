"""Print the table of docs/em.md: `em` on the examples of Liu et al. (2022), and on few runs.

python tests/benchmarks/em_examples.py
"""

import warnings

import numpy as np

import bayes_gsa as gsa
from bayes_gsa import functions

SAMPLES = 5
CASES = [
    ("Rosenbrock", functions.rosenbrock(), 10_000),
    *((f"g-function, Type {kind}", functions.g_type(kind), 10_000) for kind in "ABC"),
    ("Ishigami", functions.ishigami(), 500),
    ("Ishigami", functions.ishigami(), 100),
]


def measures(function, runs, seed):
    """For S1, then ST: the largest error, the share of intervals that cover, and the widest."""
    summary = gsa.analyze(*function.sample(runs, seed), method="em", rng=seed).summary()
    for name, exact in {"S1": function.S1, "ST": function.ST}.items():
        low, high = summary[f"{name}_low"], summary[f"{name}_high"]
        yield np.abs(summary[name] - exact).max()
        yield np.mean((low <= exact) & (exact <= high))
        yield (high - low).max()


def main():
    warnings.simplefilter("ignore", gsa.FitWarning)
    print("| Function | Runs | `S1` error | covered | width | `ST` error | covered | width |")
    print("|---" + "|--:" * 7 + "|")
    for name, function, runs in CASES:
        means = np.mean([list(measures(function, runs, seed)) for seed in range(SAMPLES)], axis=0)
        cells = "{:.3f} | {:.0%} | {:.3f} | {:.3f} | {:.0%} | {:.3f}".format(*means)
        print(f"| {name} | {runs:,} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
