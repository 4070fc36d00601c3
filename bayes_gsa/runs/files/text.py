"""Delimited and whitespace tables."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from bayes_gsa.errors import InputError
from bayes_gsa.runs.files.numerals import decimal_mark, is_numeral, plain_numbers
from bayes_gsa.runs.files.sheet import HEAD_ROWS, Row, Sheet, find_header, tidy
from bayes_gsa.runs.limits import check_size

_SPACES = " "
_SEPARATORS = ("\t", ";", ",", "|", _SPACES)
_EMPTY = ["", "nan", "NaN"]


def read_lines(path: Path, encoding: str = "utf-8-sig") -> Iterator[str]:
    try:
        with path.open(encoding=encoding) as file:
            yield from (line.rstrip("\n") for line in file)
    except UnicodeError:
        raise _undecodable(path, encoding) from None
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}; try cp1252 or utf-16.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def read_text(path: Path, decimal: str | None, encoding: str) -> Sheet:
    lines = list(itertools.islice(read_lines(path, encoding), HEAD_ROWS))
    if any("\0" in line for line in lines):
        raise _undecodable(path, encoding)
    separator = _separator(lines)
    rows = [_split(line, separator) for line in lines]
    at, start = find_header(rows, path)
    if start >= len(rows):
        raise InputError(f"{path} holds no runs.")
    width = Counter(len(row) for row in rows[start:] if any(row)).most_common(1)[0][0]
    header = None if at is None else _header(lines[at], separator, width, f"{path}, line {at + 1}")
    width = max(width, len(header or ()))
    mean_length = sum(len(line) + 1 for line in lines[start:]) / len(lines[start:])
    check_size(int(0.8 * path.stat().st_size / mean_length), outputs=width)

    cells = itertools.chain.from_iterable(rows[start:])
    decimal = decimal or decimal_mark(cells, path, "," if separator == ";" else None)
    body = _body(path, separator, decimal, encoding, start, width)
    skipped = sum(any(row) for k, row in enumerate(rows[:start]) if k != at)
    sheet = tidy(path, body, header, skipped)
    if separator == _SPACES:
        _require_full_rows(sheet, width, encoding)
    sheet.frame = plain_numbers(sheet.frame, decimal)
    return sheet


def _split(line: str, separator: str) -> Row:
    if separator == _SPACES:
        line = line.replace("\t", " ").strip()
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        cells = [line]
    return [cell.strip() for cell in cells]


def _separator(lines: Sequence[str]) -> str:
    """The separator that gives the most regular rows of numbers."""
    lines = [line for line in lines if line.strip()]
    sample = lines[len(lines) // 2 :][:20]

    def merit(separator: str) -> tuple[bool, float, int]:
        rows = [_split(line, separator) for line in sample]
        cells = [cell for row in rows for cell in row if cell]
        width = Counter(map(len, rows)).most_common(1)[0][0] if rows else 0
        # One name above 1,5 and 2,25 heads one column with decimal commas.
        headed = len(_split(lines[0], separator)) == width if lines else False
        split = width > 1 and (headed or (separator, width) != (",", 2) or " " in lines[0])
        share = sum(map(is_numeral, cells)) / max(len(cells), 1)
        return split and share > 0, round(share, 1) if separator != _SPACES else share - 0.1, headed

    return max(_SEPARATORS, key=merit)


def _header(line: str, separator: str, width: int, place: str) -> Row:
    names = _split(line, separator)
    if line.lstrip()[:1] in ("#", "%") and (names[0][1:] or len(names) > width):
        line = line.lstrip("#% ")
        names = _split(line, separator)
    if separator == _SPACES and len(names) > width:
        names = re.split(r"\s{2,}|\t", line.strip())
    if len(names) == width - 1 and line.startswith('"'):
        # R leaves out the name above its row names.
        return ["", *names]
    if separator == _SPACES and len(names) != width:
        raise InputError(
            f"{place}: the header does not have one name for each of the {width} columns. Put "
            "names that hold spaces in quotes, or remove the line if it is no header."
        )
    return names


def _body(
    path: Path, separator: str, decimal: str, encoding: str, start: int, width: int
) -> pd.DataFrame:
    """Every line from ``start`` on, indexed by its number."""
    lines = enumerate(read_lines(path, encoding))
    skip = {
        k for k, line in lines if k < start or line.startswith(("# ", "##")) or not line.strip()
    }
    try:
        # One spare column takes a trailing separator, and shows a row that is too long.
        body = pd.read_csv(
            path,
            sep=r"\s+" if separator == _SPACES else separator,
            names=range(width + 1),
            skiprows=skip,
            skip_blank_lines=False,
            skipinitialspace=True,
            decimal=decimal if decimal != separator else ".",
            encoding=encoding,
            keep_default_na=False,
            na_values=_EMPTY,
            float_precision="round_trip",
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        line = re.search(r"line (\d+), saw", str(error))
        if line:
            raise _too_long(path, line[1], width) from None
        raise InputError(f"{path} has a quotation mark that is never closed; remove it.") from None
    shifted = not isinstance(body.index, pd.RangeIndex)
    numbers = pd.RangeIndex(len(body) + len(skip)).difference(list(skip))[: len(body)] + 1
    body.index = numbers.rename("line")
    spare = body.pop(width).notna().to_numpy()
    if shifted or spare.any():
        raise _too_long(path, body.index[0 if shifted else spare.argmax()], width)
    return body


def _require_full_rows(sheet: Sheet, width: int, encoding: str) -> None:
    """Between spaces, an absent value shifts the rest of its row into the wrong columns."""
    suspects = set(sheet.frame.index[sheet.frame.iloc[:, -1].isna()])
    if not suspects:
        return
    for number, line in enumerate(read_lines(sheet.path, encoding), start=1):
        if number in suspects and len(_split(line, _SPACES)) < width:
            raise InputError(
                f"{sheet.path}, line {number}: there are fewer than {width} values. Write nan for "
                "each absent one, or remove the line."
            )


def _too_long(path: Path, line: object, width: int) -> InputError:
    return InputError(
        f"{path}, line {line}: there are more than the {width} values of the other rows. Remove "
        "the extra ones, or put quotes around a cell that holds the separator."
    )


def _undecodable(path: Path, encoding: str) -> InputError:
    return InputError(
        f"{path} is not {encoding.removesuffix('-sig').upper()} text. Save it as UTF-8, or name "
        "its encoding with encoding= (--encoding), such as cp1252 or utf-16."
    )
