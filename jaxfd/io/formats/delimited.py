"""Columns of numbers in a CSV or text file, under any titles and header, and above any footer."""

import collections
import contextlib
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from jaxfd.errors import InputError
from jaxfd.io.channels import MOST_CHANNELS, Channel, Contents
from jaxfd.io.formats import Request, numbers
from jaxfd.io.formats.layout import SPACES, Layout, cells_of, has_content, is_datum, is_number, layout
from jaxfd.io.text import SEPARATORS, decoded
from jaxfd.io.threads import worked_ahead

HEAD_BYTES, BLOCK_CHARACTERS, MOST_BYTES_IN_ROWS = 2**17, 2**22, 2**28
MOST_FOOTER_LINES = 100


def delimited(request: Request, held: contextlib.ExitStack) -> Contents:
    head, encoding = decoded(request.path, HEAD_BYTES)
    as_it_is = "16" not in encoding and not re.search(r"\r(?!\n)", head)  # the parser needs no decoding then
    head, encoding = re.sub(r"\r\n?", "\n", head), "utf_8_sig" if encoding == "utf_8" else encoding
    if rows := _in_rows(request, head):
        return rows
    table = _Table(request, shape := layout(request.path, head, request.decimal))
    length = _least_rows(request.path, (head.count("\n") + 1 - shape.start) / len(head.encode(encoding)))
    channels = [
        Channel(
            shape.names.get(place, ""),
            place + 1,
            table.head(place),
            length,
            shape.rates,
            is_clock=place in shape.clocks,
        )
        for place in sorted(shape.numbers + shape.clocks)
    ]

    def load(chosen: Sequence[Channel]) -> list[np.ndarray]:
        places = [channel.number - 1 for channel in chosen if channel.number]
        return table.columns(
            _blocks(request.path, encoding, as_it_is, shape.start), encoding if as_it_is else "utf_8", places
        )

    return Contents(channels, load, shape.doubt)


def _least_rows(path: Path, in_each_byte: float) -> int:
    """From how dense the rows are at the start, or at the end if times have grown longer there."""
    size = path.stat().st_size
    with path.open("rb") as file:
        file.seek(max(size - HEAD_BYTES, 0))
        tail = file.read()
    return int(0.9 * size * min(in_each_byte, (max(tail.count(b"\n"), tail.count(b"\r")) + 1) / len(tail)))


def _in_rows(request: Request, head: str) -> Contents | None:
    """A file with a signal on each line, as MATLAB and NumPy write a row."""
    lines = [line for line in head.split("\n") if has_content(line)]
    separator = next(
        (mark for mark in (*SEPARATORS, SPACES) if lines and lines[-1].count(mark) > MOST_CHANNELS + 1), ""
    )
    if not separator or len(lines) > MOST_CHANNELS or request.path.stat().st_size > MOST_BYTES_IN_ROWS:
        return None
    lines = [
        line
        for line in decoded(request.path, MOST_BYTES_IN_ROWS)[0].splitlines()
        if line.count(separator) > MOST_CHANNELS
    ]
    if len(lines) > MOST_CHANNELS:
        return None
    channels = []
    for number, line in enumerate(lines, start=1):
        cells = [
            cell.strip(' "') for cell in line.strip().strip(separator).split(None if separator == SPACES else separator)
        ]
        name, column = ("", pa.array(cells)) if is_number(cells[0]) else (cells[0], pa.array(cells[1:]))
        if is_number(cells[-1]):
            values = numbers.as_numbers(column, request.decimal or numbers.decimal_of(column, ()))
            channels.append(Channel(name, number, values, len(values)))
    return Contents(channels)


class _Table:
    def __init__(self, request: Request, shape: Layout) -> None:
        self.path, self.shape, self.first = request.path, shape, min(shape.numbers + shape.clocks)
        self.heads = {
            place: pa.array(
                [numbers.plain(row[place]) for row in shape.rows if place < len(row) and is_datum(row[place])],
                pa.string(),
            )
            for place in shape.numbers + shape.clocks
        }
        self.marks = set().union(*(numbers.proven_marks(self.heads[place]) for place in shape.numbers))
        self.decimals = dict.fromkeys(shape.numbers, request.decimal)  # each is found from the first cell with a mark

    def head(self, place: int) -> np.ndarray:
        """Enough to tell a time from a signal. What is wrong with a column only matters if it is chosen."""
        try:
            return self._numbers(place, self.heads[place])
        except pa.ArrowInvalid, InputError:
            return np.zeros(0)

    def _numbers(self, place: int, cells: pa.Array) -> np.ndarray:
        if place in self.shape.clocks:
            return numbers.as_seconds(cells)
        try:
            decimal = self.decimals[place] or numbers.decimal_of(cells, self.marks)
        except numbers.AmbiguousError as cell:
            raise InputError(
                f"{self.path}: in {cell.args[0]!r}, the mark could be a decimal one or stand between thousands: "
                "give `decimal`, as point or comma"
            ) from None
        values = numbers.as_numbers(cells, decimal)
        self.decimals[place] = self.decimals[place] or decimal  # only now that the cells are known to be numbers
        return values

    def columns(self, blocks: Iterable[bytes], encoding: str, places: list[int]) -> list[np.ndarray]:
        # The first column is read too, since it tells a row of numbers from a total or a note.
        wanted, line, footer = list(dict.fromkeys([*places, self.first])), self.shape.start, list[tuple[int, str]]()
        parts = {place: bytearray() for place in places}  # which grow in place, so that no column is held twice
        threads = min(pa.cpu_count(), 8)
        parsed = worked_ahead(lambda block: (block, *self._counted(block, wanted)), blocks, threads, 2 * threads)
        for block, lines, found in parsed:
            if found is None or footer:
                found = self._line_by_line(block.decode(encoding, "replace"), line, wanted, footer)
            for place, values in zip(parts, found, strict=False):
                parts[place] += np.ascontiguousarray(values, float).data
            line += lines
        whole = {place: np.frombuffer(own) for place, own in parts.items()}
        return [numbers.past_midnight(whole[at]) if at in self.shape.clocks else whole[at] for at in places]

    def _counted(self, block: bytes, places: list[int]) -> tuple[int, list[np.ndarray] | None]:
        """A block's lines, and its numbers if it is all plain rows."""
        lines = int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
        for way in (self._directly, self._through_text):
            with contextlib.suppress(pa.ArrowException):
                if found := way(block, places):
                    return lines, found
        return lines, None

    def _directly(self, block: bytes, places: list[int]) -> list[np.ndarray] | None:
        """Where it is known how the numbers are written, the parser can make them itself."""
        marks = {self.decimals.get(place, "") for place in places}
        if len(marks) > 1 or not all(marks):
            return None
        table = _parsed(block, self.shape.separator, len(self.shape.rows[0]), places, pa.float64(), min(marks))
        return [column.to_numpy() for column in table.columns]

    def _through_text(self, block: bytes, places: list[int]) -> list[np.ndarray] | None:
        spaced = self.shape.separator == SPACES
        how = ("\x1f", 1, [0]) if spaced else (self.shape.separator, len(self.shape.rows[0]), places)
        cells = [
            pc.ascii_trim_whitespace(column.combine_chunks()) for column in _parsed(block, *how, pa.string()).columns
        ]
        if spaced:
            words = pc.ascii_split_whitespace(cells[0])
            if pc.unique(pc.list_value_length(words)).to_pylist() != [len(self.shape.rows[0])]:
                return None
            cells = [pc.list_element(words, place) for place in places]
        return list(map(self._numbers, places, cells, strict=True))

    def _line_by_line(
        self, block: str, before: int, places: list[int], footer: list[tuple[int, str]]
    ) -> list[np.ndarray]:
        """The slow way, which passes over empty rows and a footer, and names the line that is wrong."""
        kept, width = [], len(self.shape.rows[0])
        for number, line in enumerate(block.split("\n"), start=before + 1):
            if not has_content(line):
                continue
            cells = cells_of(line, self.shape.separator)
            # Between spaces, a cell that is missing moves all those after it.
            whole = len(cells) > max(places) and (self.shape.separator != SPACES or len(cells) == width)
            if whole and all(is_datum(cells[place]) for place in places):
                if footer:
                    raise self._bad(*footer[0])
                kept.append((number, line, cells))
            elif (footer or not re.match(r"[\s\"]*[\d+.,;-]", line)) and len(footer) < MOST_FOOTER_LINES:
                footer.append((number, line))
            else:
                raise self._bad(*(footer[0] if footer else (number, line)))
        return [self._checked(place, kept) for place in places]

    def _checked(self, place: int, rows: list[tuple[int, str, list[str]]]) -> np.ndarray:
        try:
            return self._numbers(place, pa.array([numbers.plain(cells[place]) for _, _, cells in rows], pa.string()))
        except pa.ArrowInvalid:
            if len(rows) == 1:
                raise self._bad(*rows[0][:2]) from None
            return np.concatenate(
                [self._checked(place, half) for half in (rows[: len(rows) // 2], rows[len(rows) // 2 :])]
            )

    def _bad(self, number: int, line: str) -> InputError:
        return InputError(f"{self.path} line {number} lacks a number, or holds something else: {line[:60]!r}")


def _parsed(
    block: bytes, separator: str, width: int, places: list[int], kind: pa.DataType, decimal: str = "."
) -> pa.Table:
    """Every row must have `width` cells."""
    names = list(map(str, places))
    return pyarrow.csv.read_csv(
        pa.py_buffer(block),
        pyarrow.csv.ReadOptions(column_names=list(map(str, range(width))), use_threads=False, block_size=2**30),
        pyarrow.csv.ParseOptions(delimiter=separator),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, kind), include_columns=names, null_values=[], decimal_point=decimal
        ),
    )


def _blocks(path: Path, encoding: str, as_it_is: bool, start: int) -> Iterator[bytes]:
    """Whole lines from line `start`: the file's own bytes, or else its text in UTF-8."""
    file: IO[Any] = path.open("rb") if as_it_is else path.open(encoding=encoding, errors="replace")
    with file:
        collections.deque(itertools.islice(file, start), maxlen=0)
        while block := file.read(BLOCK_CHARACTERS) + file.readline():
            yield block if as_it_is else block.encode()
