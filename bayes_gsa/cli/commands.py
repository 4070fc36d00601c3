"""The commands and their options."""

import os
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

import bayes_gsa as gsa
from bayes_gsa.cli import terminal
from bayes_gsa.errors import InputError

# A report shows how the indices settle with the runs, where three more fits are cheap.
_LEARNING_CURVE_RUNS = 5000
_LEARNING_CURVE_OUTPUTS = 3

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


def _option(flag: str, metavar: str, help: str) -> Any:
    return typer.Option(*flag.split(), metavar=metavar, help=help)


Many = list[str] | None
CiProb = Annotated[float, _option("--ci-prob", "P", "The probability of each interval.")]


def _show_version(asked: bool) -> None:
    if asked:
        terminal.show(f"bayes-gsa {gsa.__version__}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Sobol indices with credible intervals, from model runs that already exist."""


@app.command()
def analyze(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="RUNS [OUTPUTS]",
            help="A table of runs (CSV, text, Excel, Parquet, NetCDF), or one of inputs and one "
            "of outputs. Files with the same header are stacked.",
        ),
    ],
    y: Annotated[Many, _option("-y", "NAME", "An output.  [default: the last column]")] = None,
    x: Annotated[Many, _option("-x", "NAME", "An input.  [default: the other columns]")] = None,
    ignore: Annotated[Many, _option("--ignore", "NAME", "A column to leave out.")] = None,
    problem: Annotated[
        Path | None, _option("--problem", "FILE", "A SALib parameter file of distributions.")
    ] = None,
    missing: Annotated[
        Many, _option("--missing", "CODE", "A value that marks a failed run.")
    ] = None,
    where: Annotated[Many, _option("--where", "TEST", 'Keep runs where, say, "NSE > 0.5".')] = None,
    scale: Annotated[str | None, _option("--scale", "log|rank", "Analyse this scale of y.")] = None,
    method: Annotated[
        str, _option("--method", "M", "auto, hdmr, gp, mixture, em or gmdh.")
    ] = "auto",
    group: Annotated[Many, _option("--group", "NAME=A,B", "Take these inputs together.")] = None,
    second_order: Annotated[
        bool, typer.Option("--second-order", help="Add the index of each pair.")
    ] = False,
    shapley: Annotated[bool, typer.Option("--shapley", help="Add Shapley effects.")] = False,
    ci_prob: CiProb = 0.9,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="The random seed.")] = 0,
    format: Annotated[Format, typer.Option(help="How to print the result.")] = Format.table,
    save: Annotated[Path | None, _option("--save", "FILE.nc", "Save the whole result.")] = None,
    report: Annotated[Path | None, _option("--report", "FILE.html", "Write a report.")] = None,
    sheet: Annotated[str | None, _option("--sheet", "NAME", "The sheet of a workbook.")] = None,
    decimal: Annotated[str | None, _option("--decimal", ".|,", "The decimal mark.")] = None,
    encoding: Annotated[str, _option("--encoding", "NAME", "Of text files.")] = "utf-8-sig",
    jobs: Annotated[int | None, _option("--jobs", "N", "Workers.  [default: one a core]")] = None,
    scheduler: Annotated[str | None, _option("--scheduler", "ADDRESS", "A Dask cluster.")] = None,
) -> None:
    """Find which inputs drive the output, and how sure that is.

    Names may be glob patterns, and options that name columns, codes or tests may be repeated.
    Results go to standard output, and notes to standard error.
    """
    from bayes_gsa.cli import formats
    from bayes_gsa.runs.reading import files_of

    with terminal.plain_errors():
        _check_probability(ci_prob)
        groups = _groups(group or [])
        _check_targets([save, report], files_of([*files, *filter(None, [problem])]))
        with gsa.workers(jobs, scheduler), terminal.progress_bar() as progress:
            runs = gsa.read_runs(
                files[0] if len(files) == 2 else files,
                files[1] if len(files) == 2 else None,
                y=y or (),
                x=x or (),
                ignore=ignore or (),
                sheet=sheet,
                decimal=decimal,
                encoding=encoding,
            )
            result = gsa.analyze(
                *runs,
                inputs=problem,
                method=method,
                groups=groups or None,
                second_order=second_order,
                shapley=shapley,
                missing=missing or (),
                where=" and ".join(where) if where else None,
                scale=scale,
                rng=seed,
                progress=progress,
            )
            small = len(runs[0]) <= _LEARNING_CURVE_RUNS
            if report and small and len(result.outputs) <= _LEARNING_CURVE_OUTPUTS:
                if progress:
                    progress("Fitting fewer runs, for the report", 0.95)
                result.learning_curve()
        for note in dict.fromkeys([*result.notes, *result.doubts]):
            terminal.say("Warning" if note in result.doubts else "Note", note)
        writers = {"table": gsa.Result.to_text, "csv": formats.as_csv, "json": formats.as_json}
        terminal.show(writers[format](result, ci_prob))
        with terminal.writing_files():
            if save:
                result.save(save)
            if report:
                result.report(report, ci_prob)


@app.command()
def report(
    file: Annotated[Path, typer.Argument(metavar="FILE.nc", help="A result from --save.")],
    output: Annotated[
        Path | None, _option("-o --output", "FILE.html", "The page.  [default: beside FILE.nc]")
    ] = None,
    ci_prob: CiProb = 0.9,
) -> None:
    """Write a self-contained HTML report from a saved result."""
    with terminal.plain_errors():
        _check_probability(ci_prob)
        result = gsa.load(file)
        page = output or file.with_suffix(".html")
        _check_targets([page], [file])
        with terminal.writing_files():
            result.report(page, ci_prob)
        terminal.say("Note", f"Wrote {page}.")


def _check_probability(ci_prob: float) -> None:
    if not 0 < ci_prob < 1:
        raise InputError(f"--ci-prob {ci_prob:g} is no probability; pass one such as 0.9.")


def _groups(options: Sequence[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for option in options:
        name, _, members = (part.strip() for part in option.partition("="))
        if not name or not members:
            raise InputError(f"Cannot read --group {option!r}; write it as NAME=A,B.")
        groups.setdefault(name, []).extend(filter(None, map(str.strip, members.split(","))))
    return groups


def _check_targets(targets: Sequence[Path | None], sources: Sequence[Path]) -> None:
    """Refuse, before the long work, files that cannot or must not be written."""
    paths = [target.expanduser().resolve() for target in targets if target]
    if len(set(paths)) < len(paths):
        raise InputError("--save and --report name the same file; give each its own.")
    for path in paths:
        if os.path.exists(path) and any(path.samefile(s.expanduser()) for s in sources):
            raise InputError(f"{path} is an input of this command; write to another file.")
        if os.path.exists(path) and not path.is_file():
            raise InputError(f"Cannot write {path}: it is a folder or a device; name a file.")
        if not (os.path.isdir(path.parent) and os.access(path.parent, os.W_OK)):
            raise InputError(f"Cannot write {path}; choose a folder that exists and is writable.")
