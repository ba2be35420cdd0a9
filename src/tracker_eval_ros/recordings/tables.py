"""Rows under named columns, from a file or from memory, with errors that name the place."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple, TypeAlias
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ped_tracker_ros.core.arrays import Bools, Floats, Ints
from ped_tracker_ros.errors import InputError

# Other usual names of our columns.
ALIASES = {
    "id": ("track_id",),
    "l": ("length",),
    "w": ("width",),
    "h": ("height",),
    "yaw": ("heading", "theta"),
    "score": ("confidence",),
    "class": ("class_id", "type"),
    "timestamp_ns": ("stamp_ns", "time_ns"),
    "time": ("t", "time_s", "stamp", "timestamp"),
}
BLANKS = ("", "nan", "none", "null", "na", "<na>", "n/a", "#n/a")
TIME_COLUMNS = ("timestamp_ns", "time")
MAX_SECONDS = 2**32
MIN_EPOCH_NS = 1e17

# The columns that a table must have. Of each tuple, one is enough.
Required: TypeAlias = Sequence[tuple[str, ...]]


class Origin(NamedTuple):
    """Where rows came from."""

    name: str
    unit: str = "line"  # "row" in memory

    def error(self, number: int, cause: str) -> InputError:
        """The error for one of its lines or rows."""
        return InputError(f"{self.name}: {self.unit} {number}: {cause}")


def column_names(given: Iterable[object]) -> list[str]:
    """Our names for the columns of a header."""
    names = ["_".join(str(each).strip(' #"\n').lower().replace("-", " ").split()) for each in given]
    for ours, others in ALIASES.items():
        found = [name for name in (ours, *others) if name in names]
        if found:
            names[names.index(found[0])] = ours
    return names


def missing_columns(names: list[str], required: Required) -> list[str]:
    """What a header with these names lacks."""
    return [" or ".join(choice) for choice in required if not set(choice) & set(names)]


@dataclass(frozen=True)
class Table:
    """Some rows of a table. Its methods raise InputError at the first cell that is unfit."""

    origin: Origin
    columns: Mapping[str, Any]  # Arrow arrays of trimmed text or, from memory, of numbers
    lines: Ints  # the number of each row in its origin

    def __len__(self) -> int:
        return len(self.lines)

    def error(self, row: int, cause: str) -> InputError:
        """The error for one of these rows."""
        return self.origin.error(self.lines[row], cause)

    def where(self, keep: Bools) -> "Table":
        """Only some rows."""
        if keep.all():
            return self
        columns = {name: cells.filter(pa.array(keep)) for name, cells in self.columns.items()}
        return Table(self.origin, columns, self.lines[keep])

    def words(self, name: str) -> tuple[list[str], Ints]:
        """A column's distinct texts, and each row's index into them."""
        encoded = self.columns[name].dictionary_encode()
        words = [str(each) for each in encoded.dictionary.to_pylist()]
        return words, encoded.indices.to_numpy().astype(np.int64)

    def flags(self, name: str) -> Bools:
        """A column of yes and no, where a blank is no."""
        words, indices = self.words(name)
        words = [word.lower().removesuffix(".0").removesuffix(",0") for word in words]
        yes = ("1", "true", "yes")
        for index, word in enumerate(words):
            if word not in (*yes, "0", "false", "no", *BLANKS):
                row = int((indices == index).argmax())
                raise self.error(row, f"{name} must be 1 or 0, not {word[:40]!r}")
        return np.array([word in yes for word in words], np.bool_)[indices]

    def _cast(self, name: str, tidy: Callable[[Any], Any], kind: Any, expected: str) -> Any:
        cells = self.columns[name]
        try:
            return cells.cast(kind).to_numpy()
        except pa.ArrowInvalid:
            cells = tidy(cells.cast(pa.string()))
        try:
            return cells.cast(kind).to_numpy()
        except pa.ArrowInvalid:
            low = 0
            high = len(cells)
            while high - low > 1:  # Arrow does not say which row it was
                middle = (low + high) // 2
                try:
                    cells[low:middle].cast(kind)
                    low = middle
                except pa.ArrowInvalid:
                    high = middle
            found = str(self.columns[name][low].as_py())
            raise self.error(low, f"{name} must be {expected}, not {found[:40]!r}") from None

    def floats(self, name: str) -> Floats:
        """A column of numbers, where a blank is NaN."""

        def tidy(cells: Any) -> Any:
            cells = pc.if_else(pc.is_in(pc.utf8_lower(cells), pa.array(BLANKS)), "nan", cells)
            return pc.replace_substring(pc.replace_substring(cells, ",", "."), "−", "-")

        values: Floats = self._cast(name, tidy, pa.float64(), "a number")
        return values

    def integers(self, name: str) -> Ints:
        """A column of whole numbers."""

        def tidy(cells: Any) -> Any:
            # NumPy's savetxt writes 12 as 1.200000000000000000e+01.
            exact = pc.match_substring_regex(cells, r"^\d\.\d{18}e\+0\d$")
            if pc.all(exact).as_py():
                return cells.cast(pa.float64())
            return pc.replace_substring_regex(cells, r"^\+|[.,]0*$", "")

        values: Ints = self._cast(name, tidy, pa.int64(), "a whole number, written out in full")
        return values

    def stamps(self) -> Ints | None:
        """Nanoseconds, from either column of times. None if there is neither."""
        if "timestamp_ns" in self.columns:
            return self.integers("timestamp_ns")
        if "time" not in self.columns:
            return None
        seconds = self.floats("time")
        if (seconds > MIN_EPOCH_NS).all():
            return self.integers("time")
        if (missing := ~np.isfinite(seconds)).any():
            raise self.error(int(missing.argmax()), "the time is missing")
        if (unfit := ~(np.abs(seconds) < MAX_SECONDS)).any():
            cause = "time must be in seconds; name a column of nanoseconds timestamp_ns"
            raise self.error(int(unfit.argmax()), cause)
        stamps: Ints = np.round(seconds * 1e6).astype(np.int64) * 1000
        return stamps


class Part(NamedTuple):
    """The rows of one file, or of one sequence. No table is empty."""

    origin: Origin
    tables: Iterator[Table]


def by_sequence(part: Part) -> dict[str, Part]:
    """The rows by their `sequence`. Without that column, all are under the name ""."""
    first = next(part.tables, None)
    tables = chain([first] if first else [], part.tables)
    if first is None or "sequence" not in first.columns:
        return {"": Part(part.origin, tables)}
    found: dict[str, list[Table]] = {}
    for table in tables:
        names, indices = table.words("sequence")
        for index, name in enumerate(names):
            if not name:
                raise table.error(int((indices == index).argmax()), "the sequence is missing")
            found.setdefault(name, []).append(table.where(indices == index))
    return {name: Part(part.origin, iter(each)) for name, each in found.items()}


def _plain_name(name: str) -> str:
    """As typing or a spreadsheet may change it: in letter case, and from KITTI's 0013 to 13."""
    return normalize("NFKC", name).casefold().rstrip(".").lstrip("0")


def parts_for(part: Part, names: list[str]) -> list[Part]:
    """The rows of each named sequence. Raises InputError if one has none."""
    parts = by_sequence(part)
    if "" in parts:
        if len(names) > 1:
            raise InputError(
                f"{part.origin.name}: one table for {len(names)} sequences; give one for each, "
                "add a column named sequence, or choose one with --sequences"
            )
        return [parts[""]]
    chosen = []
    for name in names:
        found = [
            each.tables
            for given, each in parts.items()
            if given == name or (given not in names and _plain_name(given) == _plain_name(name))
        ]
        if not found:
            raise InputError(
                f"{part.origin.name}: no row of sequence {name}; if nobody is in it, add a row "
                "with its name and a frame alone; or leave it out with --sequences"
            )
        chosen.append(Part(part.origin, chain(*found)))
    return chosen
