"""Time and peak memory of every method and feature, each in a process of its own.

    python tests/benchmarks/speed.py [PATTERN ...]

The patterns pick cases by name, as in "runs-*". Peers run if they are installed.
"""

import fnmatch
import os
import subprocess
import sys
import tempfile
import time
import warnings
from dataclasses import dataclass, field
from pathlib import Path

PROGRAM = str(Path(sys.executable).with_name("bayes-gsa"))


@dataclass(frozen=True)
class Case:
    runs: int
    inputs: int
    outputs: int = 1
    dependent: bool = False
    options: dict = field(default_factory=dict)
    command: tuple | None = None
    """Arguments for the command line, if the case runs through it."""
    peer: str | None = None


CASES = {
    "smallest": Case(50, 2),
    **{f"runs-{n}": Case(n, 20) for n in (1000, 10_000, 100_000, 1_000_000)},
    **{f"inputs-{d}": Case(2000, d) for d in (100, 1000)},
    **{f"outputs-{m}": Case(500, 6, m) for m in (1, 365, 1000)},
    "dependent": Case(1000, 6, dependent=True),
    "shapley": Case(500, 6, options={"shapley": True}),
    "second-order": Case(500, 6, options={"second_order": True}),
    **{
        f"method-{method}": Case(500, 6, options={"method": method})
        for method in ("hdmr", "gp", "mixture", "em", "gmdh")
    },
    "method-openturns": Case(500, 6, peer="openturns"),
    "command-small": Case(200, 5, command=()),
    "command-report": Case(200, 5, command=("--report", "report.html", "--save", "result.nc")),
    **{
        f"command-large-{method}": Case(16_000, 12, command=("--method", method))
        for method in ("auto", "em", "mixture")
    },
    "large-pyviscous-one-index": Case(16_000, 12, peer="pyviscous"),
}


def runs_of(case):
    """A storm's discharge through two reservoirs: at one time, or as a series."""
    import numpy as np

    rng = np.random.default_rng(0)
    x = rng.random((case.runs, case.inputs))
    if case.dependent:
        x[:, 1] = (x[:, 0] + x[:, 1]) / 2
    rain, loss, fast, slow, split = (x[:, [j % case.inputs]] for j in range(5))
    t = np.linspace(1, 4, case.outputs)
    excess = (
        np.logaddexp(0, 6 * (rain - loss / 2))
        * (1 + x[:, 5:] @ 0.7 ** np.arange(5, case.inputs))[:, None]
    )
    y = excess * (split * t * np.exp(-t * (0.5 + fast)) + (1 - split) * np.exp(-t * slow / 5) / 4)
    return x, y


def run_here(name):
    """Run one library case in this process, and print the seconds of the call alone."""
    import numpy as np
    import peers
    from scipy import stats

    import bayes_gsa as gsa

    warnings.simplefilter("ignore")
    case, analyze = CASES[name], gsa.analyze
    x, y = runs_of(case)
    start = time.perf_counter()
    if case.peer == "openturns":
        peers.openturns(x, np.ravel(y), [stats.uniform()] * case.inputs)
    elif case.peer == "pyviscous":
        peers.pyviscous_one_index(x, np.ravel(y))
    else:
        analyze(x, y, rng=0, **case.options).summary()
    print(time.perf_counter() - start)


def timed(command, folder):
    """Wall seconds, peak megabytes and standard output of a command."""
    start = time.perf_counter()
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024, output


def measure(name, case, folder):
    if case.command is None:
        _, peak, output = timed(
            [sys.executable, str(Path(__file__).resolve()), "--here", name], folder
        )
        return float(output.split()[-1]), peak
    import numpy as np

    header = ",".join([*(f"x{j}" for j in range(case.inputs)), "y"])
    np.savetxt(
        Path(folder, "runs.csv"), np.hstack(runs_of(case)), "%.6g", ",", header=header, comments=""
    )
    return timed([PROGRAM, "analyze", "runs.csv", *case.command], folder)[:2]


def main(patterns):
    from importlib.util import find_spec

    print("| case | runs | inputs | outputs | seconds | peak MB |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        # Compiling is done once for each installation, and is not timed.
        measure("command-small", CASES["command-small"], folder)
        starts = {"import": [sys.executable, "-c", "import bayes_gsa"], "help": [PROGRAM, "--help"]}
        for name, command in starts.items():
            print("| {} | | | | {:.2f} | {:.0f} |".format(name, *timed(command, folder)[:2]))
        for name, case in CASES.items():
            wanted = any(fnmatch.fnmatch(name, pattern) for pattern in patterns or ["*"])
            if wanted and (case.peer is None or find_spec(case.peer)):
                seconds, peak = measure(name, case, folder)
                sizes = f"{case.runs:,} | {case.inputs:,} | {case.outputs:,}"
                print(f"| {name} | {sizes} | {seconds:.1f} | {peak:,.0f} |", flush=True)


if __name__ == "__main__":
    run_here(sys.argv[2]) if sys.argv[1:2] == ["--here"] else main(sys.argv[1:])
