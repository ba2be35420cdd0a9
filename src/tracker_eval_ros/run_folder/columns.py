"""Tables on disk as Arrow IPC streams: open, columnar, appendable and readable after a crash."""

from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ped_tracker_ros.core.arrays import Floats, Ints, Records
from ped_tracker_ros.core.boxes import COLUMNS
from tracker_eval_ros.data.blocks import row_blocks
from tracker_eval_ros.data.boxes import BoxTable
from tracker_eval_ros.data.files import mapped
from tracker_eval_ros.data.writing import atomic_path

Columns: TypeAlias = Mapping[str, NDArray[Any]]

_VELOCITY = ("vx", "vy")
_COVARIANCE = ("cov_xx", "cov_xy", "cov_yy")
_VIEW = ("x", "y", "z", "yaw", "field_of_view", "range")
_END_OF_STREAM = b"\xff\xff\xff\xff\x00\x00\x00\x00"


class ColumnWriter:
    """Appends batches with the same columns. Each is with the operating system on return."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = pa.OSFile(str(path), "wb")
        self._stream: Any = None

    def append(self, columns: Columns) -> None:
        batch = pa.RecordBatch.from_arrays(
            [pa.array(each) for each in columns.values()], list(columns)
        )
        self._stream = self._stream or pa.ipc.new_stream(self._file, batch.schema)
        self._stream.write_batch(batch)

    def close(self) -> None:
        with self._file:
            if self._stream is not None:
                self._stream.close()


def write_columns(path: Path, columns: Columns) -> None:
    """Write a whole table; `path` appears only once it is complete."""
    # A run has hundreds of tables, too many to wait for the disk. `is_closed` tells a cut one.
    with atomic_path(path, sync=False) as partial, closing(ColumnWriter(partial)) as writer:
        writer.append(columns)


def read_columns(path: Path) -> Columns:
    """Every whole batch of a file, which may be cut off. Empty if there is none."""
    batches = []
    if path.exists():
        data = pa.py_buffer(mapped(path))
        with suppress(pa.ArrowInvalid, OSError):
            for batch in pa.ipc.open_stream(data):
                batches.append(batch)
    if not batches:
        return {}
    table = pa.Table.from_batches(batches)
    return {name: table[name].to_numpy() for name in table.column_names}


def is_closed(path: Path) -> bool:
    """Whether a file ends as its writer ended it. Cut after any batch, it would read as whole."""
    return path.exists() and mapped(path)[-len(_END_OF_STREAM) :] == _END_OF_STREAM


def record_columns(rows: Records) -> Columns:
    return {name: np.ascontiguousarray(rows[name]) for name in rows.dtype.names}


def records_from(columns: Columns, layout: "np.dtype[Any]") -> Records:
    rows = np.empty(len(next(iter(columns.values()), ())), layout)
    for name in (layout.names or ()) if columns else ():
        rows[name] = columns[name]
    return rows


def box_columns(table: BoxTable, frames: Ints | None = None, every_column: bool = False) -> Columns:
    """`frames` renumbers the table's frames. `every_column` fills in absent ones, for appending."""
    numbers = table.frames if frames is None else frames[table.frames]
    columns: dict[str, NDArray[Any]] = {"frame": numbers.astype(np.int32), "id": table.ids}
    columns |= zip(COLUMNS, np.ascontiguousarray(table.boxes.T), strict=True)
    if every_column:
        columns |= dict.fromkeys(_VELOCITY + _COVARIANCE, np.full(len(table), np.nan, np.float32))
        columns["coasting"] = np.zeros(len(table), np.bool_)
    if table.velocities is not None:
        columns |= zip(_VELOCITY, table.velocities.T.astype(np.float32, order="C"), strict=True)
    if table.covariances is not None:
        entries = table.covariances.reshape(-1, 4).T[[0, 1, 3]].astype(np.float32, order="C")
        columns |= zip(_COVARIANCE, entries, strict=True)
    if table.coasting is not None:
        columns["coasting"] = table.coasting
    return columns


def box_table(columns: Columns, frame_count: int) -> BoxTable:
    """The inverse of `box_columns`. Rows past `frame_count`, left by a crash, are left out."""
    if not columns:
        return BoxTable.empty(frame_count)
    if not (inside := columns["frame"] < frame_count).all():
        columns = {name: values[inside] for name, values in columns.items()}

    def stacked(names: tuple[str, ...]) -> Floats:
        values = np.empty((len(columns["frame"]), len(names)))
        for rows in row_blocks(len(values)):
            np.stack([columns[name][rows] for name in names], axis=1, out=values[rows])
        return values

    def known(name: str) -> bool:
        return name in columns and not np.isnan(columns[name]).all()

    full = ("cov_xx", "cov_xy", "cov_xy", "cov_yy")
    return BoxTable.from_rows(
        frame_count,
        columns["frame"].astype(np.int64),
        columns["id"].copy(),
        stacked(COLUMNS),
        velocities=stacked(_VELOCITY) if known("vx") else None,
        coasting=columns["coasting"].copy() if "coasting" in columns else None,
        covariances=stacked(full).reshape(-1, 2, 2) if known("cov_xx") else None,
    )


def view_columns(views: Floats, first_frame: int = 0) -> Columns:
    """`Sequence.views` with one row for each frame and each sensor that looked in it."""
    frames, sensors = np.nonzero(~np.isnan(views[:, :, 0]))
    values = np.ascontiguousarray(views[frames, sensors].T)
    return {
        "frame": (first_frame + frames).astype(np.int32),
        "sensor": sensors.astype(np.int32),
        **dict(zip(_VIEW, values, strict=True)),
    }


def view_array(columns: Columns, frame_count: int, sensor_count: int) -> Floats:
    """The inverse of `view_columns`. Rows past `frame_count`, left by a crash, are left out."""
    views = np.full((frame_count, sensor_count, len(_VIEW)), np.nan)
    if columns:
        inside = columns["frame"] < frame_count
        values = np.column_stack([columns[name] for name in _VIEW])
        views[columns["frame"][inside], columns["sensor"][inside]] = values[inside]
    return views
