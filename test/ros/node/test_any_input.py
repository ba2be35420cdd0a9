"""What real robots publish, to a live tracker_node and to the monitor."""

import math
import time
from dataclasses import dataclass, replace

import numpy as np
import pytest
import yaml
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

import tracker_eval_ros as pedeval
from bag_writing import Tape, compose, invert
from ped_tracker_ros.core.poses import IDENTITY
from tracker_eval_ros.live.incidents import read_incidents
from tracker_eval_ros.live.status import ERROR, OK
from tracker_eval_ros.run_folder.columns import read_columns
from tracker_eval_ros.run_folder.folder import Run
from tracker_eval_ros.runners.parameter_files import parameter_file

pytestmark = pytest.mark.ros
FPS = 5
PERIOD_NS = 10**9 // FPS
START_NS = 1000 * 10**9
# So that a busy machine changes no frame.
PATIENT = {"fps": FPS, "pose_wait_s": 60, "sensor_wait_s": 60}


def planar(x, y, yaw, z=0.0):
    return np.array([x, y, z, 0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2)])


def robot_at(seconds):
    return planar(20.0 + 0.5 * seconds, 0.1 * seconds**2, 0.2 * seconds)


MOUNTS = {"front": planar(0.3, 0.0, 0.0, 0.5), "rear": planar(-0.3, 0.0, math.pi, 0.4)}


@dataclass
class Walk:
    """A robot on a curve among walking people."""

    seed: int = 0
    kind: str = "boxes"  # or poses
    topics: tuple = ("detections",)  # of the front sensor, and of a rear one if there are two
    pose: str = "tf"  # or odom
    namespace: str = ""
    frames: int = 12
    reset_at: float = math.inf  # the frame at which odometry starts anew
    noisy: bool = True
    score: float = 0.9

    def stamp(self, frame):
        return START_NS + round(frame * PERIOD_NS)

    def origin(self, frame):
        """Where the odometry's frame is."""
        return robot_at(self.reset_at / FPS) if frame >= self.reset_at else IDENTITY

    def people(self, frame):
        rng = np.random.default_rng(self.seed)
        boxes = np.tile([0.0, 0.0, 0.85, 0.6, 0.5, 1.7, 0.0, self.score], (6, 1))
        boxes[:, :2] = [[25, -3], [26, 0], [25, 3], [16, -3], [15, 0], [16, 3]]
        boxes[:, :2] += rng.uniform(-0.4, 0.4, (6, 2)) * frame / FPS
        return boxes

    def tape(self):
        tape = Tape()
        rng = np.random.default_rng(self.seed)
        for frame in np.arange(-0.5, self.frames, 0.25):
            pose = compose(invert(self.origin(frame)), robot_at(frame / FPS))
            add = tape.add_tf if self.pose == "tf" else tape.add_odometry
            add([self.stamp(frame)], [pose], f"{self.namespace}/{self.pose}")
        mounts = [("base_link", name, mount) for name, mount in MOUNTS.items()]
        tape.add(f"{self.namespace}/tf_static", self.stamp(-1), tape.build.tf(0, *mounts))
        for number in range(self.frames):
            for index, (topic, sensor) in enumerate(zip(self.topics, MOUNTS, strict=False)):
                frame = number + 0.1 * index
                boxes = self.people(frame)
                boxes = boxes if len(self.topics) == 1 else boxes[3 * index : 3 * index + 3]
                classes = ["person"] * len(boxes)
                if self.noisy:
                    boxes[:, :2] += rng.normal(0.0, 0.03, (len(boxes), 2))
                    boxes[:, 7] = rng.uniform(0.4, 1.0, len(boxes))
                    classes = rng.choice(["person", "car"], len(boxes), p=[0.9, 0.1]).tolist()
                stamp = self.stamp(frame)
                seen_from = compose(robot_at(frame / FPS), MOUNTS[sensor])
                message = tape.build.boxes(stamp, sensor, boxes, None, classes, seen_from)
                if self.kind == "poses":
                    centres = [each.bbox.center.position for each in message.detections]
                    message = tape.build.poses(stamp, sensor, [(c.x, c.y, 0.0) for c in centres])
                tape.add(f"{self.namespace}/{topic}", stamp + 2, message)
        return tape

    @property
    def detection_topics(self):
        return list(dict.fromkeys(f"{self.namespace}/{topic}" for topic in self.topics))

    def connect(self, stage, count=1):
        poses = [f"{self.namespace}/{topic}" for topic in (self.pose, "tf_static")]
        stage.await_subscribers(*self.detection_topics, *poses, count=count)

    def play(self, stage, tape, frame):
        stage.play(tape, self.stamp(frame - 0.5) if frame else 0, self.stamp(frame + 0.5))


def stamp_of(message):
    return message.header.stamp.sec * 10**9 + message.header.stamp.nanosec


def places(message):
    """Each track's id, and its x and y."""
    centres = {int(each.id): each.bbox.center.position for each in message.detections}
    return {number: (centre.x, centre.y) for number, centre in centres.items()}


def track_live(stage, walk, **parameters):
    tape = walk.tape()
    stage.advertise_tape(tape)
    tracks = stage.tracker(detection_topic=",".join(walk.detection_topics), **PATIENT | parameters)
    walk.connect(stage)
    for frame in range(walk.frames):
        walk.play(stage, tape, frame)
        # One frame behind, as the very first waits for the next to learn the rate.
        stage.until(lambda: len(tracks) >= frame)  # noqa: B023
    stage.until(lambda: len(tracks) >= walk.frames)
    return tracks


@settings(max_examples=6, phases=[Phase.explicit, Phase.generate])
@example(Walk(topics=("front", "rear"), namespace="/robot1"), "holdtrack", 0.7)
@example(Walk(kind="poses", topics=("both", "both"), pose="odom"), "holdtrack", 0.5)
@example(Walk(pose="odom", namespace="/robot1", reset_at=7.6), "pedreftrack", 0.3)
@given(
    walk=st.builds(
        Walk,
        seed=st.integers(0, 1000),
        kind=st.sampled_from(["boxes", "poses"]),
        topics=st.sampled_from([("detections",), ("front", "rear"), ("both", "both")]),
        pose=st.sampled_from(["tf", "odom"]),
        namespace=st.sampled_from(["", "/robot1"]),
        reset_at=st.sampled_from([math.inf, 7.6]),
    ),
    tracker=st.sampled_from(["pedreftrack", "holdtrack"]),
    min_score=st.sampled_from([0.3, 0.5, 0.7]),
)
def test_a_bag_and_a_live_node_give_the_same_tracks(
    staged, tmp_path_factory, walk, tracker, min_score
):
    """Both are set up by one file, as tuning writes it."""
    # Each type on its own topics: on Cyclone DDS, a process goes on listing its old publishers.
    walk = replace(walk, topics=tuple(f"{topic}_{walk.kind}" for topic in walk.topics))
    folder = tmp_path_factory.mktemp("walk")
    text = parameter_file(tracker, {"fps": FPS, "min_score": min_score})
    (folder / "it.yaml").write_text(text)
    bag = walk.tape().write(folder / "bag")
    topics = ",".join(walk.detection_topics)
    trackers = {"it": str(folder / "it.yaml")}
    pedeval.evaluate(bag, trackers, detection_topic=topics, out=folder / "run", report=False)
    run = Run.open(folder / "run")
    sequence = run.sequence(run.sequence_names[0])
    expected = run.tracks("it", sequence)
    with staged() as stage:
        live = track_live(stage, walk, **yaml.safe_load(text)["/**"]["ros__parameters"])
    assert list(map(stamp_of, live)) == sequence.stamps.tolist()
    assert len(expected) > walk.frames
    for frame, message in enumerate(live):
        rows = expected.rows(frame)
        assert list(places(message)) == expected.ids[rows].tolist()
        # After a reset the node publishes in the new frame, whose place it can only estimate.
        found = [compose(walk.origin(frame), planar(*at, 0))[:2] for at in places(message).values()]
        tolerance = 0.05 if frame > walk.reset_at else 1e-6
        np.testing.assert_allclose(
            np.reshape(found, (-1, 2)), expected.boxes[rows, :2], atol=tolerance
        )


def test_tracks_survive_an_odometry_reset_and_reach_the_planner(stage, built):
    from sensor_msgs.msg import PointCloud2

    walk = Walk(reset_at=7.6, noisy=False)
    clouds = stage.listen(PointCloud2, "it/obstacles")
    rings = stage.listen(PointCloud2, "it/clearing")
    people = stage.listen(built.People, "it/people")
    tracks = track_live(stage, walk)
    stage.until(
        lambda: all(stamp_of(each[-1]) == walk.stamp(11) for each in (clouds, rings, people))
    )

    def seen_from(pose):
        return np.array([compose(invert(pose), planar(*at[:2], 0))[:2] for at in walk.people(11)])

    assert list(places(tracks[-1])) == list(places(tracks[6]))
    found = list(places(tracks[-1]).values())
    np.testing.assert_allclose(found, seen_from(walk.origin(11)), atol=0.1)
    assert {int(p.name): (p.position.x, p.position.y) for p in people[-1].people} == places(
        tracks[-1]
    )
    assert clouds[-1].header.frame_id == rings[-1].header.frame_id == "base_link"
    points = np.frombuffer(clouds[-1].data, np.float32).reshape(-1, 1, 3)[..., :2]
    apart = np.linalg.norm(points - seen_from(robot_at(11 / FPS)), axis=2)
    assert apart.min(axis=0).max() < 0.1
    assert apart.min(axis=1).max() < 0.4


class Monitor:
    def __init__(self, stage, **parameters):
        from diagnostic_msgs.msg import DiagnosticArray

        from tracker_eval_ros.ros import evaluator_node

        self._stage = stage
        self._heard = stage.listen(DiagnosticArray, "/diagnostics")
        self.stop = stage.start("second", evaluator_node._run, score=False, **parameters)

    def says(self, name, level, words=""):
        statuses = {each.name: each for each in self._heard[-1].status} if self._heard else {}
        status = statuses.get(f"pedeval second: {name}")
        return status is not None and status.level[0] == level and words in status.message


def play_until(stage, walk, tape, condition, first=0):
    """At five times the speed. Returns the next frame."""
    for frame in range(first, walk.frames):
        walk.play(stage, tape, frame)
        stage.bench.wait(0.2 / FPS)
        if condition():
            return frame + 1
    stage.until(condition)
    return walk.frames


def test_dropping_everyone_is_an_error_and_loses_nothing(stage, tmp_path):
    walk = Walk(frames=40, noisy=False, score=0.45)
    stage.advertise_tape(tape := walk.tape())
    stage.tracker(**PATIENT)
    monitor = Monitor(stage, trackers="it", out=str(tmp_path / "live"), min_rate_hz=0.1)
    walk.connect(stage, count=2)
    play_until(stage, walk, tape, lambda: monitor.says("it: output", ERROR, "min_score"))
    stage.until(lambda: monitor.says("input: boxes", ERROR, "min_score"))
    monitor.stop()
    run = Run.open(tmp_path / "live")
    assert run.count_detections() == 0
    (sequence,) = pedeval.load(run.path, min_score=0.4).sequences
    assert set(sequence.detections.counts) == {6}
    (incident,) = [each for each in read_incidents(run) if each.check == "boxes"]
    assert (incident.level, incident.sequence) == (ERROR, sequence.name)
    assert "min_score" in incident.cause


@pytest.mark.parametrize(
    ("label", "scale", "words"), [("walker", 1.0, "'walker'"), ("person", 100.0, "metres")]
)
def test_another_class_or_another_unit_is_an_error(stage, label, scale, words):
    from diagnostic_msgs.msg import DiagnosticArray
    from sensor_msgs.msg import PointCloud2

    walk = Walk(frames=40, noisy=False)
    stage.advertise_tape(tape := walk.tape())
    for _, _, message in tape.entries:
        for each in getattr(message, "detections", ()):
            each.results[0].hypothesis.class_id = label
            for vector in (each.bbox.center.position, each.bbox.size):
                vector.x *= scale
                vector.y *= scale
    steps = stage.listen(DiagnosticArray, "it/step")
    clouds = stage.listen(PointCloud2, "it/obstacles")
    stage.tracker(**PATIENT)
    walk.connect(stage)
    end = play_until(stage, walk, tape, lambda: steps and steps[-1].status[0].level[0] == ERROR)
    assert words in steps[-1].status[0].message
    # Other classes alone may be an empty room. Boxes that are not in metres say nothing of it.
    walk.play(stage, tape, end)
    stage.until(lambda: stamp_of(steps[-1]) == walk.stamp(end))
    stage.bench.wait(0.2)
    assert (walk.stamp(end) in map(stamp_of, clouds)) == (scale == 1.0)


def test_a_node_without_fps_takes_the_detectors_rate_and_uses_no_id_twice(stage):
    from std_msgs.msg import String

    from ped_tracker_ros.ros.subscriptions import qos

    walk = Walk(frames=60, noisy=False)
    stage.advertise_tape(tape := walk.tape())
    tracks = stage.tracker(tracker="ab3dmot", pose_wait_s=60)
    infos = stage.listen(String, "it/info", qos(latched=True))
    walk.connect(stage)
    end = play_until(stage, walk, tape, lambda: infos and f'"fps":{FPS}.0' in infos[-1].data)
    walk.play(stage, tape, end)
    stage.until(lambda: stamp_of(tracks[-1]) == walk.stamp(end))
    assert len(places(tracks[-1])) == 6
    assert min(places(tracks[-1])) > max(places(tracks[0]))


def test_the_monitor_takes_the_trackers_own_parameter_file(stage):
    walk = Walk(topics=("front",), frames=60, noisy=False, score=0.45)
    stage.advertise_tape(tape := walk.tape())
    text = parameter_file("cbmot", {"fps": FPS, "min_score": 0.4, "detection_topic": "front"})
    values = yaml.safe_load(text)["/**"]["ros__parameters"]
    stage.tracker(**values, pose_wait_s=60)
    monitor = Monitor(stage, **values, label="it", min_rate_hz=0.1)
    walk.connect(stage, count=2)
    play_until(stage, walk, tape, lambda: monitor.says("it: coasting", OK, "0% of tracks"))
    assert monitor.says("input: boxes", OK, "none is dropped")


def test_a_recording_stays_continuous_through_an_odometry_reset(stage, tmp_path):
    walk = Walk(frames=16, reset_at=7.6, noisy=False)
    stage.advertise_tape(tape := walk.tape())
    stage.tracker(**PATIENT)
    out = tmp_path / "live"
    monitor = Monitor(stage, trackers="it", out=str(out), pose_wait_s=60, sensor_wait_s=60)
    walk.connect(stage, count=2)
    steps = out / "steps/it/part-000001.arrows"
    play_until(stage, walk, tape, lambda: 15 in read_columns(steps).get("frame", ()))
    monitor.stop()
    run = Run.open(out)
    tracks = run.tracks("it", run.sequence("part-000001"))
    rows = tracks.rows(15)
    velocities = (walk.people(15) - walk.people(14))[:, :2] * FPS
    np.testing.assert_allclose(tracks.boxes[rows, :2], walk.people(15)[:, :2], atol=0.1)
    np.testing.assert_allclose(tracks.velocities[rows], velocities, atol=0.05)
    assert any("jumps" in note for note in run.manifest.notes)


def test_a_silent_sensor_is_named_and_holds_up_nobody(stage):
    walk = Walk(topics=("front", "rear"), frames=80, noisy=False)
    stage.advertise_tape(tape := walk.tape())
    tape.entries = [each for each in tape.entries if each[0] != "/rear" or each[1] < walk.stamp(5)]
    tracks = stage.tracker(detection_topic="front,rear", fps=FPS, pose_wait_s=60)
    monitor = Monitor(stage, trackers="it", detection_topic="front,rear")
    walk.connect(stage, count=2)
    end = play_until(stage, walk, tape, lambda: monitor.says("input: sensors", ERROR, "rear"))
    stage.until(lambda: stamp_of(tracks[-1]) == walk.stamp(end - 1))
    assert len(tracks[-1].detections) >= 3


def test_two_sources_of_one_link_are_an_error(stage):
    from diagnostic_msgs.msg import DiagnosticArray

    walk = Walk(frames=60, noisy=False)
    tape = walk.tape()
    frames = np.arange(0.1, walk.frames, 0.25)
    rivals = [compose(planar(0.5, 0.5, 0.0), robot_at(frame / FPS)) for frame in frames]
    stage.advertise_tape(tape.add_tf(list(map(walk.stamp, frames)), rivals))
    steps = stage.listen(DiagnosticArray, "it/step")
    stage.tracker(**PATIENT)
    walk.connect(stage)
    play_until(stage, walk, tape, lambda: steps and steps[-1].status[0].level[0] == ERROR)
    assert "base_link" in steps[-1].status[0].message


OWN_TYPE = """
types:
  people_msgs/Sightings:
    objects: found
    position: millimetres
    unit: mm
    score: percent
    score_scale: percent
    label: kind
    id: number
"""


def test_a_users_own_type_is_refused_by_name_until_it_is_described(stage, built, tmp_path):
    """It serves as the detections, and as the tracks of the tracker that the user has today."""
    publisher = stage.advertise("found", built.Sightings)
    inputs = {"detection_topic": "found", "pose_source": "none"}
    monitor = Monitor(stage, **inputs)
    stage.until(lambda: monitor.says("input: sensors", ERROR, "people_msgs/msg/Sightings"))
    assert publisher.get_subscription_count() == 0
    monitor.stop()

    (tmp_path / "own.yaml").write_text(OWN_TYPE)
    inputs["detector_config"] = str(tmp_path / "own.yaml")
    tracks = stage.tracker(fps=FPS, **inputs)
    monitor = Monitor(stage, trackers="mine=found", out=str(tmp_path / "live"), **inputs)
    stage.await_subscribers("found", count=3)
    person = built.Sighting(percent=90, kind="person", millimetres=[2000, -1500, 850], number=7)
    chair = built.Sighting(percent=90, kind="chair", millimetres=[4000, 0, 400], number=8)
    message = built.Sightings(flags=[True], found=[chair, person])
    message.header.frame_id = "camera"

    def publish():
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(time.time_ns(), 10**9)
        publisher.publish(message)

    timer = stage.bench.node.create_timer(0.05, publish)
    stage.until(lambda: monitor.says("mine: output", OK, "1 tracks") and len(tracks) > 10)
    timer.cancel()
    monitor.stop()
    assert list(places(tracks[-1]).values()) == [pytest.approx((2.0, -1.5))]
    run = Run.open(tmp_path / "live")
    theirs = run.tracks("mine", run.sequence(run.sequence_names[0]))
    assert set(theirs.ids) == {7}
    np.testing.assert_allclose(theirs.boxes[-1, :2], [2.0, -1.5])
    assert (
        len(pedeval.load(run.path, classes="person,chair").sequences[0].detections)
        == 2 * run.count_detections()
    )
