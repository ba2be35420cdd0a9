"""Opening DATA, whichever kind it is."""

from pathlib import Path

from ped_tracker_ros.errors import InputError
from tracker_eval_ros.recordings.jrdb import is_jrdb_folder, read_jrdb
from tracker_eval_ros.recordings.model import Reading, Recording
from tracker_eval_ros.recordings.options import ReadOptions
from tracker_eval_ros.recordings.prepare import prepare
from tracker_eval_ros.runs.folder import is_run_folder, read_run_as_data


def _read(path: Path, options: ReadOptions) -> Reading:
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if is_run_folder(path):
        return read_run_as_data(path, options)
    if is_jrdb_folder(path) or (options.detections and path.is_dir()):
        return read_jrdb(path, options)
    raise InputError(f"{path}: neither a JRDB-layout folder, a bag nor a run folder")


def load_recording(path: Path | str, options: ReadOptions | None = None) -> Recording:
    """Read and check a recording. Raises InputError, naming file and place, if it is unfit."""
    options = options or ReadOptions()
    return prepare(str(path), _read(Path(path), options), options)
