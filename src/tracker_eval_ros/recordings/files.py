"""Reading users' JSON and tables, with errors that name the file and the place."""

import csv
import gzip
import io
import json
import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ped_tracker_ros.core.arrays import Floats, Ints
from ped_tracker_ros.errors import InputError

Document = TypeVar("Document")

MAX_FILE_BYTES = 2**31 - 1
SEPARATORS = ",;\t| "
MAX_TITLE_LINES = 20
_NOT_FINITE = re.compile(r"(?<=[:\s,\[])(?:NaN|-?Infinity)(?=[\s,\]}])")


def read_text(path: Path) -> str:
    """A UTF-8 file, gzipped if its name says so, with any line ends."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            too_long = path.stat().st_size > MAX_FILE_BYTES
            text = (
                "" if too_long else io.TextIOWrapper(stream, "utf-8-sig").read(MAX_FILE_BYTES + 1)
            )
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    if too_long or len(text) > MAX_FILE_BYTES:
        raise InputError(f"{path}: over the limit of 2 GB for one file")
    return text


def read_json(path: Path, kind: type[Document]) -> Document:
    """A JSON file of a declared shape. The NaN and Infinity that Python writes become null."""
    text = read_text(path)
    if "NaN" in text or "Infinity" in text:
        text = _NOT_FINITE.sub("null", text)
    try:
        return msgspec.json.decode(text, type=kind, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path}: {_locate_json_error(text, error)}") from None


def _locate_json_error(text: str, error: Exception) -> str:
    if isinstance(error, msgspec.ValidationError | RecursionError):
        return str(error)
    try:
        json.loads(text)
    except json.JSONDecodeError as located:
        return (
            f"line {located.lineno}, column {located.colno}: broken or cut-off JSON ({located.msg})"
        )
    return str(error)


@dataclass(frozen=True)
class TextTable:
    """The cells of a delimited file, by lower-case column name."""

    path: Path
    columns: Mapping[str, Any]  # Arrow arrays of trimmed strings
    lines: Ints  # the line number of each row

    def __len__(self) -> int:
        return len(self.lines)

    def error(self, row: int, cause: str) -> InputError:
        return InputError(f"{self.path}: line {self.lines[row]}: {cause}")

    def where(self, keep: Any) -> "TextTable":
        columns = {name: cells.filter(pa.array(keep)) for name, cells in self.columns.items()}
        return TextTable(self.path, columns, self.lines[keep])

    def _cast(self, name: str, cells: Any, kind: Any, expected: str) -> Any:
        try:
            return cells.cast(kind).to_numpy(zero_copy_only=False, writable=True)
        except pa.ArrowInvalid:
            low, high = 0, len(cells)
            while high - low > 1:  # Arrow does not say which row it was
                middle = (low + high) // 2
                try:
                    cells[low:middle].cast(kind)
                    low = middle
                except pa.ArrowInvalid:
                    high = middle
            found = self.columns[name][low].as_py()
            raise self.error(low, f"{name} must be {expected}, not {found[:40]!r}") from None

    def floats(self, name: str) -> Floats:
        cells = pc.replace_substring(pc.replace_substring(self.columns[name], ",", "."), "−", "-")
        values: Floats = self._cast(name, cells, pa.float64(), "a number")
        return values

    def integers(self, name: str) -> Ints:
        cells = pc.replace_substring_regex(self.columns[name], r"^\+|[.,]0*$", "")
        values: Ints = self._cast(name, cells, pa.int64(), "a whole number, written out in full")
        return values


def split_table(path: Path, text: str, names: list[str], separator: str, skip: int) -> TextTable:
    """The rows of `text` after `skip` lines. Blank rows and `#` comments are passed over."""
    lines = pc.split_pattern(pa.array([text], pa.large_string()), "\n").flatten()[skip:]
    filled = pc.match_substring_regex(lines, r"^[\s,;|\"]*[^\s,;|\"#]")
    numbers = np.flatnonzero(filled.to_numpy(zero_copy_only=False)) + skip + 1
    lines = lines.filter(filled)
    if separator == " ":
        lines = pc.replace_substring_regex(pc.ascii_trim_whitespace(lines), r"\s\s+|\t", " ")
    if not len(lines):
        return TextTable(path, {name: pa.array([], pa.string()) for name in names}, numbers)
    rows = pa.LargeListArray.from_arrays([0, len(lines)], lines)
    body = pc.binary_join(rows, pa.scalar("\n", pa.large_string()))[0].as_buffer()
    ragged = []

    def stop_at(row: Any) -> str:
        ragged.append(row)
        return "error"

    keys = [str(index) for index in range(len(names))]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(body.to_pybytes() + b"\n"),
            pyarrow.csv.ReadOptions(column_names=keys, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=separator, invalid_row_handler=stop_at),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise InputError(f"{path}: {str(error).splitlines()[0][:200]}") from None
        found, line = ragged[0].actual_columns, numbers[ragged[0].number - 1]
        raise InputError(f"{path}: line {line}: {found} values, not {len(names)}") from None
    if len(table) != len(numbers):
        raise InputError(f"{path}: a quotation mark is not closed on its line")
    cells = [pc.utf8_trim_whitespace(column.combine_chunks()) for column in table.columns]
    return TextTable(path, dict(zip(names, cells, strict=True)), numbers)


def read_table(path: Path, required: tuple[str, ...]) -> TextTable:
    """A table whose header has the `required` names, in any case and order, below any title."""
    text = read_text(path)
    if not text.strip():
        return split_table(path, "", list(required), ",", 0)
    nearest: list[str] = []
    for index, line in enumerate(islice(io.StringIO(text[:65536]), MAX_TITLE_LINES)):
        for separator in SEPARATORS:
            cells = (
                line.split()
                if separator == " "
                else next(csv.reader([line], delimiter=separator), [])
            )
            names = [re.sub(r"[\s-]+", "_", cell.strip(' #"\n').lower()) for cell in cells]
            if set(required) <= set(names):
                if twice := [name for name in names if name and names.count(name) > 1]:
                    raise InputError(f"{path}: line {index + 1}: two columns are named {twice[0]}")
                return split_table(path, text, names, separator, index + 1)
            nearest = max(nearest, names, key=lambda each: len(set(each) & set(required)))
    missing = ", ".join(name for name in required if name not in nearest)
    raise InputError(f"{path}: no header with the columns {','.join(required)}; missing: {missing}")
