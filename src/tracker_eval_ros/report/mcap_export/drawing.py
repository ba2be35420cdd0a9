"""A run's tracks, labels, detections and failures as MarkerArray messages, topic by topic."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ped_tracker_ros.core.arrays import Floats
from ped_tracker_ros.core.boxes import H, Z
from ped_tracker_ros.messages.markers import DELETE_ALL, WHITE, Markers, outlines
from tracker_eval_ros.data.boxes import BoxTable
from tracker_eval_ros.data.recording import Sequence
from tracker_eval_ros.protocol.outcomes import SUCCESS
from tracker_eval_ros.report.events import CAUSES, Failures, failures_in
from tracker_eval_ros.report.mcap_export.source import Source
from tracker_eval_ros.report.sections.tests import WORDINGS
from tracker_eval_ros.report.styles import GREY, assign_styles
from tracker_eval_ros.run_folder.folder import Run
from tracker_eval_ros.scores.results import load_results

NAMESPACE = "/pedeval"
FAILURE_COLOUR = "#e5484d"
DETECTION_COLOUR = "#f0e442"
FAILURE_SHOWN_S = 1.0  # from the failing frame on
LINE_M = 0.03
TEXT_M = 0.25


class Layer(NamedTuple):
    """What one topic draws."""

    boxes: BoxTable  # in the run's world
    colour: str
    texts: list[str] | None  # for each row
    text_lines_above: float  # so that the texts of several topics do not cover each other
    line_m: float = LINE_M


def _topic_names(labels: list[str]) -> dict[str, str]:
    """Each tracker's label as a part of a ROS name, and no two alike."""
    names: dict[str, str] = {}
    for label in labels:
        name = re.sub(r"[^A-Za-z0-9]+", "_", label).strip("_")
        name = name if name[:1].isalpha() else f"tracker_{name}".rstrip("_")
        while name in names.values():
            name += "_2"
        names[label] = name
    return names


def _failures(labels: BoxTable, failures: Failures, column: int, frames: int, mark: str) -> Layer:
    """The labels of the people whom this tracker fails, for so many frames, with the causes."""
    causes: dict[int, list[str]] = defaultdict(list)
    titles = [each.title.lower() for each in WORDINGS.values()]
    for row in np.flatnonzero(failures.causes[:, column] != SUCCESS).tolist():
        event = failures.events[row]
        first = failures.failed_frames[row, column]
        start, end = labels.offsets[[first, min(first + frames, labels.frame_count)]]
        text = f"{CAUSES[failures.causes[row, column]].name} ({titles[event['test']]}{mark})"
        for label in start + np.flatnonzero(labels.ids[start:end] == event["person"]):
            causes[int(label)].append(text)
    rows = sorted(causes)
    kept = labels.where(np.isin(np.arange(len(labels)), rows))
    return Layer(kept, FAILURE_COLOUR, ["\n".join(causes[row]) for row in rows], 4, 2 * LINE_M)


def find_layers(run: Run, sequence: Sequence) -> dict[str, Layer]:
    """By topic. Raises InputError if a table of the run is cut off."""
    results = load_results([run])
    styles = assign_styles(results)
    names = _topic_names(list(run.manifest.trackers))
    detections = sequence.detections.transformed(sequence.poses)
    layers = {f"{NAMESPACE}/detections": Layer(detections, DETECTION_COLOUR, None, 0)}
    for result in results:
        tracks = run.tracks(result.label, sequence)
        ids = list(map(str, tracks.ids.tolist()))
        layer = Layer(tracks, styles[result.name].colour, ids, 2)
        layers[f"{NAMESPACE}/{names[result.label]}/tracks"] = layer
    if sequence.labels is None:
        return layers
    inferred = run.manifest.model_labelled
    labels = sequence.labels.transformed(sequence.poses)
    texts = [f"{'model-labelled ' * inferred}person {each}" for each in labels.ids.tolist()]
    layers[f"{NAMESPACE}/{'model_' * inferred}labels"] = Layer(labels, GREY.colour, texts, 1)
    if scored := [each for each in results if each.complete and each.metrics.combined]:
        failures = failures_in(sequence, scored)
        frames = max(1, round(FAILURE_SHOWN_S * run.manifest.fps))
        for column, result in enumerate(scored):
            layer = _failures(labels, failures, column, frames, ", model-labelled" * inferred)
            layers[f"{NAMESPACE}/{names[result.label]}/failures"] = layer
    return layers


def draw(layer: Layer, sequence: Sequence, source: Source, frames: list[int]) -> Iterator[bytes]:
    """A message for each of these frames, which replaces the one before it."""
    table = layer.boxes.transformed(source.origins, inverse=True)
    colour = (*(part / 255 for part in bytes.fromhex(layer.colour[1:])), 1.0)
    coasting = np.zeros(len(table), np.bool_) if table.coasting is None else table.coasting
    for frame in frames:
        rows = table.rows(frame)
        boxes = table.boxes[rows]
        markers = Markers(int(sequence.stamps[frame]), source.frame_id)
        markers.add("", 0.0, WHITE, action=DELETE_ALL)
        for namespace, width, shown in (
            ("boxes", layer.line_m, boxes[~coasting[rows]]),
            ("coasting", layer.line_m / 3, boxes[coasting[rows]]),
        ):
            if len(shown):
                markers.add(namespace, width, colour, outlines(shown))
        if layer.texts is not None:
            above: Floats = boxes[:, :3].copy()
            above[:, Z] += boxes[:, H] / 2 + TEXT_M * layer.text_lines_above
            markers.add_texts("texts", TEXT_M, colour, layer.texts[rows], above)
        yield markers.finish()
