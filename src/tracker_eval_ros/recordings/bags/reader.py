"""Bags as a recording, with one sequence for each."""

from dataclasses import replace

import numpy as np

from ped_tracker_ros.collector import collector_paused
from ped_tracker_ros.core.arrays import Bools, Floats, Ints
from ped_tracker_ros.core.growing import GrowingArray
from ped_tracker_ros.errors import InputError, TrackerError
from ped_tracker_ros.messages.joiner import FrameJoiner
from ped_tracker_ros.messages.message_types import unreadable
from ped_tracker_ros.messages.pose_tree import NoPoseError
from ped_tracker_ros.messages.settings import LiveSettings
from ped_tracker_ros.messages.topic_choice import (
    describe_topics,
    detection_topics,
    label_topic,
    unread_topics,
)
from ped_tracker_ros.messages.tracks import TrackReader
from tracker_eval_ros.data.boxes import UNKNOWN, BoxTable, offsets_from_counts
from tracker_eval_ros.data.recording import Reading
from tracker_eval_ros.recordings.bags.checks import check_ground, check_sensor, check_turns
from tracker_eval_ros.recordings.bags.container import OpenBag, open_bag
from tracker_eval_ros.recordings.bags.contents import read_contents
from tracker_eval_ros.recordings.bags.finding import FPS_KEY, SIMULATED_KEY, Bag
from tracker_eval_ros.recordings.bags.joining import join_frames
from tracker_eval_ros.recordings.bags.placement import (
    BagSequence,
    Placement,
    check_coverage,
    find_roles,
)
from tracker_eval_ros.recordings.bags.stamps import match_stamps
from tracker_eval_ros.recordings.bags.streams import Stream, stamps_of
from tracker_eval_ros.recordings.bags.tracks import people_reader
from tracker_eval_ros.recordings.jrdb import WHY_DETECTIONS
from tracker_eval_ros.recordings.options import ReadOptions


class NoBoxesError(InputError):
    """A bag has neither detections nor labels. JRDB's own are so, and have JSON beside them."""


def _streams(bag: OpenBag, options: ReadOptions) -> tuple[list[Stream], Stream | None]:
    """For the detections and, if there are any, the labels."""
    with bag.named_in_errors():
        labels = label_topic(bag.topics, options.label_topic, options)
        detections = detection_topics(bag.topics, options, labels)
    advice = "".join(
        f"; if they are on {topic}: {unreadable(bag.topics[topic])}"
        for topic in unread_topics(bag.topics, options)[:1]
    )
    if not detections and labels:
        raise InputError(
            f"{bag.path}: has labels but no detections; {WHY_DETECTIONS}; name their topic with "
            f"--detection-topic, which may be {labels} for a perfect detector{advice}"
        )
    if not detections:
        raise NoBoxesError(
            f"{bag.path}: no topic is known to hold detections of people; "
            f"{describe_topics(bag.topics)}; name one with --detection-topic, or for a JRDB bag "
            f"give the folder that holds rosbags/, timestamps/ and the JSON{advice}"
        )
    streams = [Stream(bag, topic, options) for topic in detections]
    return streams, Stream(bag, labels, options, with_ids=True) if labels else None


def _read_labels(
    stream: Stream, reader: TrackReader, messages: Ints, placement: Placement, notes: list[str]
) -> tuple[BoxTable, Bools]:
    """The labels in the world, given each frame's message; and which frames have them."""
    ids = [np.empty(0, np.int64)]
    boxes = GrowingArray(np.float64, 8)
    counts = np.zeros(len(messages), np.int64)
    labelled = messages != UNKNOWN
    cause = ""
    for frame in np.flatnonzero(labelled).tolist():
        objects = stream.messages[messages[frame]]
        try:
            poses = [placement.pose(frame, each, objects.stamp_ns) for each in objects.frames]
            own_ids, own_boxes, _ = reader.boxes(objects, poses, placement.ground_z(frame))
        except NoPoseError as error:
            cause = str(error)
            labelled[frame] = False
        except TrackerError:
            raise InputError(f"{stream.what}: boxes lack the id that labels need") from None
        else:
            ids.append(own_ids)
            boxes.add(own_boxes)
            counts[frame] = len(own_ids)
    check_coverage(labelled[messages != UNKNOWN], stream.what, cause, notes)
    if not labelled.all():
        notes.append(f"{stream.what}: labels {labelled.sum()} of {len(labelled)} frames")
    return BoxTable(offsets_from_counts(counts), np.concatenate(ids), boxes.take()), labelled


def _with_labels(
    sequence: BagSequence, stream: Stream, options: ReadOptions, lost: int, notes: list[str]
) -> BagSequence:
    """`lost` is the number of frames that were left out for lack of a pose."""
    assert sequence.placement is not None
    joined = sequence.views is not None and sequence.views.shape[1] > 1
    messages = match_stamps(sequence.stamps, stamps_of(stream.messages), stream.what, notes, joined)
    reader = people_reader(stream, options, options.classes, "--classes", notes)
    labels, labelled = _read_labels(stream, reader, messages, sequence.placement, notes)
    if (unused := len(stream.messages) - np.count_nonzero(messages != UNKNOWN)) > lost:
        notes.append(f"{stream.what}: {unused} messages belong to no frame, and are left out")
    labels = labels.transformed(sequence.poses, inverse=True)
    return replace(sequence, labels=labels, labelled=None if labelled.all() else labelled)


def _read_bag(bag: Bag, options: ReadOptions, reading: Reading) -> BagSequence:
    notes = reading.notes
    is_ours = FPS_KEY in bag.custom_data  # its poses and boxes were checked before it was written
    with open_bag(bag, notes) as opened:
        streams, labels = _streams(opened, options)
        log = read_contents(opened, [*streams, *filter(None, [labels])], options)
    reading.checksums[f"bag/{bag.name}"] = opened.checksum()
    if options.without_pose and labels is None:
        for stream in streams:
            stream.fill_unset_stamps(options.fps, notes)
    streams[0].finish(notes)
    for stream in filter(None, [*streams[1:], labels]):
        stream.finish(notes, streams[0].span)
    tree = log.tree(options, streams[0].span)
    for stream in streams:
        if stream.row.holds_tracks:
            notes.append(f"{stream.what}: a tracker's output is taken as the detections")
        find_roles(opened, tree, stream.topic, stream.main_frame(), options, notes)

    shared = {name: getattr(options, name, None) for name in LiveSettings.declarations()}
    settings = LiveSettings.parse(
        {name: value for name, value in shared.items() if value is not None}
        | {"pose_wait_s": 0.0, "allow_pose_jumps": options.allow_pose_jumps or is_ours}
    )
    joiner = FrameJoiner(settings, tree, [stream.topic for stream in streams])
    frames = join_frames(joiner, str(bag.path), streams, labels, notes)
    if not is_ours and (conflict := tree.conflict()):
        raise InputError(f"{bag.path}: {conflict}")
    for sensor in joiner.sensors:
        check_sensor(sensor, f"{bag.path}: {sensor.name}", notes)
    notes += [f"{bag.path}: {note}" for note in joiner.notes]
    places = frames.places
    detections = frames.take_detections()
    if not (is_ours or options.allow_slips):
        check_ground(detections, places[0].world, str(bag.path))
        check_turns(detections, streams[0].what)

    poses: Floats = np.array([place.pose for place in places])
    origins = [place.origin for place in places]
    grounds = [place.ground_z for place in places]
    sequence = BagSequence(
        bag.name,
        np.array(frames.stamps),
        poses,
        detections.transformed(poses, inverse=True),
        views=frames.views_from(poses, len(joiner.sensors)),
        record_times=streams[0].record_times(np.array(frames.stamps)),
        placement=Placement(tree, places[0].world, origins, grounds, options.without_pose),
    )
    lost = len(frames.placed) - len(places)
    return sequence if labels is None else _with_labels(sequence, labels, options, lost, notes)


def read_bags(bags: list[Bag], options: ReadOptions) -> Reading:
    """Raises NoBoxesError for a bag without boxes, and InputError for any other fault."""
    _ = options.config  # so that its errors are not put down to a bag
    reading = Reading(filtered=True)
    with collector_paused():
        reading.sequences += [_read_bag(bag, options, reading) for bag in bags]
    labelled = [each.labels is not None for each in reading.sequences]
    if any(labelled) and not all(labelled):
        raise InputError(
            f"{bags[labelled.index(False)].path}: has no labels, though other bags do; leave it "
            "out with --sequences, or pass --label-topic none"
        )
    reading.simulated = any(bag.custom_data.get(SIMULATED_KEY) == "true" for bag in bags)
    if len(rates := {bag.custom_data.get(FPS_KEY) for bag in bags}) == 1:
        reading.fps = ReadOptions.parse({"fps": rates.pop() or 0}).fps or None
    return reading
