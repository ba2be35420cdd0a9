"""Running one tracker on made-up input, in a run folder that is thrown away."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tracker_eval_ros.protocol.settings import ProtocolSettings
from tracker_eval_ros.recordings.model import Recording
from tracker_eval_ros.runs.choices import TrackerChoice
from tracker_eval_ros.runs.folder import Run
from tracker_eval_ros.runs.in_process import run_in_process
from tracker_eval_ros.runs.manifest import Failure
from tracker_eval_ros.runs.over_ros import run_over_ros
from tracker_eval_ros.runs.stages import RosOptions


@contextmanager
def side_run(
    recording: Recording, choice: TrackerChoice, settings: ProtocolSettings, ros: RosOptions | None
) -> Iterator[Run | Failure]:
    """Timed alone, through the nodes if `ros` is given."""
    with (
        TemporaryDirectory(prefix="pedeval-") as folder,
        Run.create(Path(folder), recording, "in-process", settings) as run,
    ):
        if ros is None:
            run_in_process(run, [choice])
        else:
            run_over_ros(run, [choice], ros)
        entry = run.manifest.trackers[choice.label]
        yield run if entry.status == "complete" else entry.failure or Failure("it was interrupted")
