"""Delimited text as people save it, read a block of lines at a time."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ped_tracker_ros.core.arrays import Ints
from ped_tracker_ros.errors import InputError
from tracker_eval_ros.data.files import text_blocks
from tracker_eval_ros.recordings.tables import (
    Origin,
    Part,
    Required,
    Table,
    column_names,
    missing_columns,
)

CSV_ENDINGS = (".csv", ".csv.gz", ".tsv")
TEXT_ENDINGS = (".txt", ".txt.gz")
SEPARATORS = ",;\t| "
MAX_TITLE_LINES = 20
MAX_TITLE_CHARACTERS = 2**16
MIN_ROW_CELLS = 6  # a line of fewer that starts with a number may be a title
# A line that starts with # is a comment, unless that is a spreadsheet's error, such as #DIV/0!.
_ROW_START = r'^[\s,;|"]*([^\s,;|"#]|#(N/A|[A-Z/0]+[!?]))'


def _split_cells(path: Path, lines: Any, numbers: Ints, names: list[str], separator: str) -> Table:
    origin = Origin(str(path))
    if separator == " ":
        lines = pc.replace_substring_regex(pc.ascii_trim_whitespace(lines), r"\s\s+|\t", " ")
    body = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0].as_buffer()
    ragged = []

    def stop_at(row: Any) -> str:
        ragged.append(row)
        return "error"

    keys = [str(index) for index in range(len(names))]  # names may be blank, and so repeat
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(body.to_pybytes() + b"\n"),
            pyarrow.csv.ReadOptions(column_names=keys, use_threads=False, block_size=len(body) + 1),
            pyarrow.csv.ParseOptions(delimiter=separator, invalid_row_handler=stop_at),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise InputError(f"{path}: {str(error).splitlines()[0][:200]}") from None
        cause = f"{ragged[0].actual_columns} values, not {len(names)}"
        raise origin.error(numbers[ragged[0].number - 1], cause) from None
    if len(table) != len(numbers):
        raise InputError(f"{path}: a quotation mark is not closed on its line")
    cells = [pc.utf8_trim_whitespace(column).combine_chunks() for column in table.columns]
    return Table(origin, dict(zip(names, cells, strict=True)), numbers)


def _split_tables(
    path: Path, blocks: Iterable[str], names: list[str], separator: str, skip: int
) -> Iterator[Table]:
    """The rows after `skip` lines, less blank ones and `#` comments. No table is empty."""
    first_line = 1
    for block in blocks:
        lines = pc.split_pattern(pa.array([block]), "\n").flatten()
        numbers = np.arange(len(lines)) + first_line
        filled = pc.match_substring_regex(lines, _ROW_START)
        is_row = filled.to_numpy(zero_copy_only=False) & (numbers > skip)
        if is_row.any():
            yield _split_cells(path, lines.filter(is_row), numbers[is_row], names, separator)
        first_line += len(lines) - 1


def _cells(line: str, separator: str) -> list[str]:
    line = line.lstrip("# ").replace("\0", "?")  # at NUL, Python 3.10's reader raises
    return line.split() if separator == " " else next(csv.reader([line], delimiter=separator), [])


def _open(path: Path) -> tuple[list[str], Iterator[str]]:
    """The lines among which a table must start, of which an empty file has none, and all text."""
    blocks = text_blocks(path)
    start = next(blocks, "")
    if not start.strip() and not any(map(str.strip, blocks)):
        return [], blocks
    top = islice(io.StringIO(start[:MAX_TITLE_CHARACTERS]), MAX_TITLE_LINES)
    return list(top), chain([start], blocks)


def read_csv(path: Path, required: Required) -> Part:
    """The rows under a header, in any letter case and order, below any title.

    Raises InputError if there is no header with the `required` columns.
    """
    origin = Origin(str(path))
    top, blocks = _open(path)
    if not top:
        return Part(origin, iter(()))
    fewest = missing_columns([], required)
    for number, line in enumerate(top, 1):
        for separator in SEPARATORS:
            names = column_names(_cells(line, separator))
            if not (missing := missing_columns(names, required)):
                if twice := [name for name in names if name and names.count(name) > 1]:
                    raise origin.error(number, f"two columns are named {twice[0]}")
                return Part(origin, _split_tables(path, blocks, names, separator, number))
            fewest = min(fewest, missing, key=len)
    wanted = ",".join(choice[0] for choice in required)
    raise InputError(f"{path}: no header with the columns {wanted}; missing: {', '.join(fewest)}")


def read_headerless(path: Path, layouts: Iterable[Sequence[str]], form: str) -> Part:
    """The rows of a benchmark's text. Its first row tells the separator and the layout.

    Raises InputError, quoting `form`, if that row has the width of no layout.
    """
    origin = Origin(str(path))
    by_width = {len(names): list(names) for names in layouts}
    top, blocks = _open(path)
    for number, line in enumerate(top, 1):
        if not re.match(r'[\s"]*[-+−]?\.?\d', line):
            continue
        splits = {separator: _cells(line, separator) for separator in ";,| "}
        for separator, cells in splits.items():
            trailing = [] if cells[-1].strip() else [""]
            width = len(cells) - len(trailing)
            # Decimal commas between spaces could give the right width by chance.
            if width in by_width and sum(len(cell.split()) > 1 for cell in cells) < width / 2:
                names = by_width[width] + trailing
                return Part(origin, _split_tables(path, blocks, names, separator, number - 1))
        if (width := max(map(len, splits.values()))) >= MIN_ROW_CELLS:
            raise origin.error(number, f"{width} values, but a row is {form}")
    if sum(bool(line.strip()) for line in top) > 1:
        raise InputError(f"{path}: no row of the form {form}")
    return Part(origin, iter(()))
