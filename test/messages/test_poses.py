"""The pose tree against tf2's rules, and the mending of jumps and of unlevel worlds."""

import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from bag_writing import compose, invert
from messages.feeding import feed, link, people, pose, stamp
from ped_tracker_ros import Tracks
from ped_tracker_ros.core.poses import IDENTITY
from ped_tracker_ros.errors import InputError
from ped_tracker_ros.messages.joiner import FrameJoiner, GivenUp
from ped_tracker_ros.messages.jumps import first_jump
from ped_tracker_ros.messages.pose_tree import NoPoseError, PoseTree
from ped_tracker_ros.messages.settings import LiveSettings
from ped_tracker_ros.messages.transforms import Source, Transform

STATIC = Source.STATIC


def driving(seconds):
    return pose(6 * math.sin(0.1 * seconds), 6 - 6 * math.cos(0.1 * seconds), yaw=0.1 * seconds)


def tree_of(live=False, **options):
    return PoseTree(LiveSettings(**options), live)


def x_of(tree, frame, seconds, world="odom"):
    return pytest.approx(tree.lookup(world, frame, stamp(seconds))[0])


def test_tf_wins_over_odometry_unless_that_is_named():
    for options, x in (({}, 1.0), ({"odometry_topic": "/odom"}, 5.0)):
        tree = tree_of(**options)
        link(tree, 0, "base_footprint", "base_link", pose(z=0.1), STATIC)
        link(tree, 0, "odom", "base_footprint", pose(1.0))
        link(tree, 0, "odom", "base_link", pose(5.0), Source.ODOMETRY)
        assert x_of(tree, "base_link", 0) == x


def test_a_bare_pose_serves_only_where_tf_has_no_world():
    tree = tree_of(mount="base_link:laser:0.3,0,0,0,0,1.57")
    link(tree, 0, "map", "", pose(2.0), Source.POSE)
    assert (tree.world_of("laser"), x_of(tree, "laser", 0, "map")) == ("map", 2.3)
    link(tree, 0, "map", "odom", pose(1.0))
    link(tree, 0, "odom", "base_link", pose(0.5))
    link(tree, 0, "base_link", "laser", pose(9.0), STATIC)
    assert (tree.world_of("laser"), x_of(tree, "laser", 0)) == ("odom", 0.8)


def test_a_mount_has_the_angles_of_a_urdf():
    (mount,) = LiveSettings(mount="a:b:1,2,3,0.1,0.2,0.3").mounts
    assert mount.pose == pytest.approx(
        [1, 2, 3, *Rotation.from_euler("xyz", [0.1, 0.2, 0.3]).as_quat()]
    )
    with pytest.raises(InputError, match="PARENT:CHILD"):
        LiveSettings(mount="a b 1 2 3")


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("sent_with_stamp", [False, True])
def test_a_static_link_and_its_parent_hold_from_when_they_are_sent(live, sent_with_stamp):
    tree = tree_of(live)
    link(tree, 0, "base_link", "mast", pose(2.0), STATIC)
    link(tree, 0, "base_link", "lidar", pose(1.0), STATIC)
    for tenth in range(60):
        link(tree, tenth / 10, "odom", "base_link", pose())
        if tenth == 30:
            tree.add(STATIC, Transform(stamp(3.05) * sent_with_stamp, "mast", "lidar", pose(0.5)))
    assert [x_of(tree, "lidar", seconds) for seconds in (0, 3.0, 3.1)] == [1.0, 1.0, 2.5]


def test_slow_links_are_interpolated_within_the_cache_and_never_extrapolated():
    tree = tree_of()
    for second in (0, 4, 20):
        link(tree, second, "odom", "base_link", pose(second))
    assert x_of(tree, "base_link", 1) == 1.0
    for seconds in (-0.1, 10, 20.1):
        with pytest.raises(NoPoseError):
            tree.lookup("odom", "base_link", stamp(seconds))


def test_a_frame_does_not_wait_for_a_mount_that_is_repeated_slowly():
    tree = tree_of(live=True)
    for second in (0, 1):
        link(tree, second, "odom", "lidar", pose(1.0))
    assert x_of(tree, "lidar", 1.9) == 1.0


def test_a_live_tree_follows_a_loop_and_stays_small():
    tree = tree_of(live=True)
    for number in range(5000):
        link(tree, number / 50, "odom", "base_link", pose(1.0))
        link(tree, number / 50, "odom", f"object_{number}", pose())
    assert len(tree.frames) <= 2002
    with pytest.raises(NoPoseError):
        tree.lookup("odom", "base_link", stamp(50))
    link(tree, 0, "odom", "base_link", pose(7.0))
    assert x_of(tree, "base_link", 0) == 7.0


@pytest.mark.parametrize(
    ("rates", "other", "parent"),
    [
        ((47, 29), pose(0.2, 0.1), "odom"),
        ((50, 1), pose(yaw=0.3), "odom"),
        ((20, 20), pose(0.2), "odom"),
        ((20, 9), pose(), "map"),
    ],
)
def test_two_sources_of_one_link_are_a_conflict(rates, other, parent):
    tree = tree_of()
    for seconds in np.arange(0, 8, 1 / rates[0]):
        link(tree, seconds, "odom", "base_link", driving(seconds))
    tree.lookup("odom", "base_link", stamp(1))
    assert not tree.conflict()
    for seconds in np.arange(0, 8, 1 / rates[1]) + 0.003 * (rates[0] != rates[1]):
        link(tree, seconds, parent, "base_link", compose(driving(seconds), other))
    assert "odom -> base_link goes back and forth" in tree.conflict()


def drive(reported, frame="base_link", mount=IDENTITY, links=("odom", "base_link"), **options):
    """The frames of a robot that sees one standing person, and says that it is at `reported`."""
    settings = LiveSettings(**options)
    tree = PoseTree(settings, live=False)
    link(tree, 0, links[1], frame, mount, STATIC)
    for seconds in np.arange(-0.107, 6.2, 0.02):
        if (value := reported(seconds)) is not None:
            link(tree, seconds, *links, value)
    joiner = FrameJoiner(settings, tree, ["/d"])
    messages = [people(n / 10, frame, [(5, 2)], driving(n / 10)) for n in range(60)]
    return [frame for _, frame in feed(joiner, [(m.stamp_ns, "/d", m) for m in messages])], joiner


JUMPS = {
    "a reset": lambda t: compose(invert(driving(3.0)), driving(t)),
    "a turn of the world": lambda t: compose(pose(yaw=2.0), driving(t)),
    "a flip of the heading": lambda t: compose(driving(t), pose(yaw=0.8)),
}


@pytest.mark.parametrize("when", [3.0, 3.04])  # the first is between the two samples of a frame
@pytest.mark.parametrize("kind", JUMPS)
def test_people_stay_where_they_are_through_a_jump(kind, when):
    def reported(seconds):
        return driving(seconds) if seconds < when else JUMPS[kind](seconds)

    frames, joiner = drive(reported)
    assert joiner.jumps == 1
    assert np.abs([frame.boxes[0, :2] - [5, 2] for frame in frames]).max() < 0.02
    assert frames[0].origin is IDENTITY

    # A planner needs them in the world as it is now.
    as_given = drive(reported, allow_pose_jumps=True)[0][-1]
    published = frames[-1].published(Tracks.of([1], frames[-1].boxes, velocities=[[1.0, 0.0]]))
    assert published.boxes == pytest.approx(as_given.boxes[:, :7])
    yaw = as_given.boxes[0, 6]
    assert published.velocities[0] == pytest.approx([math.cos(yaw), math.sin(yaw)], abs=0.01)


def test_odometry_that_restarts_after_a_pause_is_not_interpolated():
    def reported(seconds):
        after = compose(invert(driving(4.5)), driving(seconds))
        return driving(seconds) if seconds < 3.05 else after if seconds > 4.48 else None

    frames, joiner = drive(reported)
    placed = [frame for frame in frames if not isinstance(frame, GivenUp)]
    assert (joiner.jumps, len(placed)) == (1, 46)
    assert np.abs([frame.boxes[0, :2] - [5, 2] for frame in placed]).max() < 0.1


def test_fast_driving_sudden_stops_and_lost_frames_are_no_jumps():
    seconds = np.r_[np.arange(0, 3, 0.1), np.arange(5, 8, 0.1)]
    poses = np.array([pose(15 * min(each, 6.0), yaw=0.2 * each) for each in seconds])
    stamps = np.array([stamp(each) for each in seconds])
    assert first_jump(stamps, poses) is None
    poses[50:, 1] += 0.8
    assert first_jump(stamps, poses)[:2] == (50, pytest.approx(0.8, abs=0.01))


@pytest.mark.parametrize("world", ["camera_init", "odom"])
@pytest.mark.parametrize("angles", [(90, 0, 90), (0, 15, 0), (180, 0, 0)])
def test_a_world_that_is_a_tilted_sensors_first_pose_is_levelled(world, angles):
    mount = np.r_[0, 0, 1, Rotation.from_euler("xyz", angles, True).as_quat()]

    def reported(seconds):
        return compose(invert(mount), compose(driving(seconds), mount))

    frames, joiner = drive(reported, "base_link", invert(mount), (world, "body"), world_frame=world)
    boxes = np.array([frame.boxes[0] for frame in frames])
    assert np.ptp(boxes[:, :3], axis=0).max() < 0.01
    assert boxes[:, 5] == pytest.approx(1.8)
    assert "z is not up" in joiner.notes[0]
    assert frames[0].frame_id == "base_link"


def test_a_robot_on_a_ramp_does_not_tilt_the_world():
    ramp = np.r_[0, 0, 0, Rotation.from_euler("y", -10, True).as_quat()]
    frames, _ = drive(lambda seconds: compose(driving(seconds), ramp))
    assert frames[0].origin is IDENTITY
