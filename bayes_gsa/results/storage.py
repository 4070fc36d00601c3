"""Results as NetCDF files: labelled arrays and text, never a pickle."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import xarray as xr

from bayes_gsa.errors import InputError
from bayes_gsa.results.tree import FORMAT_VERSION

type PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A scratch path whose file takes the place of `path` only once it is whole."""
    target = Path(path).expanduser().resolve()
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".bayes-gsa-") as folder:
            scratch = Path(folder) / target.name
            yield scratch
            scratch.replace(target)
    except OSError as error:
        raise InputError(
            f"Cannot write {os.fspath(path)}: {error.strerror or error}. "
            "Choose a file in a folder that exists, is writable and has room."
        ) from error


def write_tree(tree: xr.DataTree, path: PathLike) -> None:
    runs = tree["runs"]
    for name in (name for dim in ("output", "column", "factor") for name in runs[dim].to_numpy()):
        if "\0" in name:
            raise InputError(f"NetCDF cannot hold the null character in {name!r}; rename it.")
    with replacing(path) as scratch:
        tree.to_netcdf(scratch, engine="h5netcdf")


def read_tree(path: PathLike) -> xr.DataTree:
    name, file = os.fspath(path), Path(path).expanduser()
    if not file.is_file():
        raise InputError(f"There is no file {name}; check the path.")
    remedy = "Pass a file written by result.save() or --save."
    try:
        tree = xr.load_datatree(file, engine="h5netcdf")
    except (OSError, ValueError) as error:
        raise InputError(f"{name} is not a saved result, or is damaged. {remedy}") from error
    if tree.attrs.get("inference_library") != "bayes_gsa":
        raise InputError(f"{name} is a NetCDF file, but not a saved result. {remedy}")
    if tree.attrs["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{name} has format version {tree.attrs['format_version']}, and this release reads up "
            f"to {FORMAT_VERSION}; upgrade bayes_gsa."
        )
    return tree
