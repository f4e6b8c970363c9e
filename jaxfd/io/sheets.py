"""The rows of a manifest, from a CSV file or a workbook, under any title."""

import csv
import datetime
import os
import re
from collections.abc import Iterator
from pathlib import Path

from jaxfd.errors import InputError
from jaxfd.io.formats import READERS
from jaxfd.io.text import SEPARATORS, WESTERN, decoded

RECORDING_COLUMNS = ("path", "label", "domain", "sample_rate", "rpm", "channel", "bearing", "time", "decimal")
GEOMETRY_COLUMNS = ("bearing_type", "bpfo", "bpfi", "bsf")
COLUMNS = (*RECORDING_COLUMNS, *GEOMETRY_COLUMNS)
WORKBOOKS = (".xlsx", ".xlsm")
MOST_BYTES, MOST_ROWS, HEADER_LINES = 2**24, 50_000, 50
ENCODINGS = (*WESTERN[:-1], "gb18030")

type Row = tuple[int, list[str]]  # its number from 1, and its cells


def _column(cell: str) -> str:
    """`Sample Rate (Hz)` and `sampleRate` name `sample_rate`."""
    letters = re.sub(r"[\W_]", "", cell.casefold())
    letters = re.sub(r"(?<=^samplerate)hz$|(?<=^bpf[oi])orders?$|(?<=^bsf)orders?$", "", letters)
    return next((column for column in COLUMNS if column.replace("_", "") == letters), "")


def _from_text(path: Path, needed: set[str], most_bytes: int) -> tuple[list[str], list[Row]] | None:
    lines = decoded(path, most_bytes, ENCODINGS)[0].splitlines(keepends=True)
    for start, line in enumerate(lines[:HEADER_LINES]):
        for separator in SEPARATORS:
            if needed <= set(map(_column, line.split(separator))):
                reader = csv.reader(
                    lines[start:], delimiter=separator, skipinitialspace=True, strict=most_bytes == MOST_BYTES
                )
                try:
                    return next(reader), [(start + reader.line_num, cells) for cells in reader]
                except csv.Error as error:
                    place = f"{path} row {start + reader.line_num}"
                    raise InputError(f"{place} cannot be read ({error}): check its quotes") from error
    return None


def _as_text(value: object) -> str:
    if isinstance(value, float):  # with a fourth place, its point cannot be taken for a mark between thousands
        return re.sub(r"(\.\d{3})$", r"\g<1>0", f"{value:.15g}")
    return value.isoformat(" ") if isinstance(value, datetime.datetime) else "" if value is None else str(value)


def _from_workbook(path: Path, needed: set[str]) -> tuple[list[str], list[Row]] | None:
    """The first sheet that has the header. A formula gives the value that was saved with it."""
    import openpyxl

    def rows_of(sheet: openpyxl.worksheet.worksheet.Worksheet) -> Iterator[Row]:
        sheet.reset_dimensions()  # which some programs write wrongly
        for number, values in enumerate(sheet.iter_rows(values_only=True, max_row=2 * MOST_ROWS), start=1):
            yield number, list(map(_as_text, values))

    try:
        with path.open("rb") as file:
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                for number, cells in (rows := rows_of(sheet)):
                    if needed <= set(map(_column, cells)):
                        return cells, list(rows)
                    if number == HEADER_LINES:
                        break
    except OSError, MemoryError:
        raise
    except Exception as error:  # it raises many types on damaged bytes
        raise InputError(f"{path} is cut short, or is not a workbook") from error
    return None


def _table(path: Path, needed: set[str], most_bytes: int) -> tuple[list[str], list[Row]] | None:
    found = _from_workbook(path, needed) if path.suffix.lower() in WORKBOOKS else _from_text(path, needed, most_bytes)
    if found is None:
        return None
    rows = [(number, [cell.strip() for cell in cells]) for number, cells in found[1]]
    return list(map(_column, found[0])), [(number, cells) for number, cells in rows if any(cells)]


def read_rows(path: Path, needed: set[str]) -> dict[str, dict[str, str]]:
    """By where each stands. A row with more cells than the header has an `extra` one."""
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path} is over {MOST_BYTES >> 20} MiB, too large for a manifest")
    if not (table := _table(path, needed, MOST_BYTES)):
        raise InputError(
            f"{path} has no header row with the columns {' and '.join(sorted(needed, reverse=True))}; "
            f"the others are {', '.join(COLUMNS[2:])}"
        )
    header, rows = table
    if repeated := [column for column in COLUMNS if header.count(column) > 1]:
        raise InputError(f"{path} has two columns named {repeated[0]}")
    return {
        f"{path.name} row {number}": dict(zip(header, cells, strict=False))
        | ({"extra": ""} if any(cells[len(header) :]) else {})
        for number, cells in rows
        if list(map(_column, cells[: len(header)])) != header  # as when two lists are joined
    }


def is_manifest(path: Path) -> bool:
    """Whether a file is a table with a `path` column, which lists files that jaxfd could read."""
    if path.suffix.lower() in READERS or not path.is_file():
        return False
    try:
        header, rows = _table(path, {"path"}, 2**14) or ([], [])
    except InputError:
        return False
    # A signal file's own header may have a line such as `Path,C:/data`.
    names = [name for _, cells in rows[:HEADER_LINES] for name in cells[header.index("path") :][:1] if name]
    files = [name for name in names if re.search(r"\.[A-Za-z]\w*$", name) or os.path.isfile(path.parent / name)]  # noqa: PTH113
    return len(files) > len(names) / 2
