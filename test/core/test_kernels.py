import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation, Slerp
from shapely import affinity

from ped_tracker_ros.core import poses
from ped_tracker_ros.core.assignment import UNMATCHED, assign, assign_most
from ped_tracker_ros.core.gating import near_pairs
from ped_tracker_ros.core.overlap import iou_matrix

seeds = st.integers(0, 2**32 - 1)
UTM = np.array([500_000.0, 5_400_000.0, 0, 0, 0, 0, 0])


def shapely_iou(a, b):
    def outline(box):
        upright = shapely.box(-box[3] / 2, -box[4] / 2, box[3] / 2, box[4] / 2)
        return affinity.translate(affinity.rotate(upright, box[6], use_radians=True), *box[:2])

    height = min(a[2] + a[5] / 2, b[2] + b[5] / 2) - max(a[2] - a[5] / 2, b[2] - b[5] / 2)
    shared = outline(a).intersection(outline(b), grid_size=1e-12).area * max(height, 0)
    return shared / (np.prod(a[3:6]) + np.prod(b[3:6]) - shared)


def random_boxes(rng, count):
    return rng.uniform([-1, -1, -1, 0.1, 0.1, 0.5, -7], [1, 1, 1, 2, 2, 2, 7], (count, 7))


@given(seeds, st.booleans())
def test_overlap_agrees_with_shapely(seed, on_a_lattice):
    boxes = random_boxes(np.random.default_rng(seed), 5)
    if on_a_lattice:  # many shared edges and corners
        boxes[:, :6] = np.ceil(boxes[:, :6] * 2) / 2
        boxes[:, 6] = np.round(boxes[:, 6]) * np.pi / 4
    expected = [[shapely_iou(a, b) for b in boxes] for a in boxes]
    np.testing.assert_allclose(iou_matrix(boxes, boxes), expected, atol=1e-9)
    np.testing.assert_allclose(iou_matrix(boxes + UTM, boxes + UTM), expected, atol=1e-7)


@given(seeds)
def test_identical_boxes_overlap_fully_and_touching_ones_not_at_all(seed):
    box = random_boxes(np.random.default_rng(seed), 1)
    turned, touching = box.copy(), box.copy()
    turned[0, 6] += np.pi
    touching[0, :2] += box[0, 3] * np.array([np.cos(box[0, 6]), np.sin(box[0, 6])])
    ious = iou_matrix(box, np.vstack([box, turned, touching]))[0]
    np.testing.assert_allclose(ious, [1, 1, 0], atol=1e-12)


@pytest.mark.parametrize(
    ("offset", "iou"),
    [((0, 0, 0.3), 0.7), ((0.3, 0.2, 0.5), 0.172414), ((0, 0, 2), 0), ((0.5, 0.4, 0), 0.066667)],
)
def test_the_cases_that_the_jrdb_toolkit_gets_wrong(offset, iou):
    boxes = np.array([[0, 0, 0, 0.8, 0.6, 1.7, 0], [*offset, 0.8, 0.6, 1.7, 0]])
    assert iou_matrix(boxes, boxes)[0, 1] == pytest.approx(iou, abs=1e-6)


@given(seeds, st.floats(0.01, 20), st.sampled_from([0.0, 5e6]))
def test_gating_finds_exactly_the_near_pairs(seed, radius, origin):
    rng = np.random.default_rng(seed)
    a, b = (origin + rng.uniform(-9, 9, (rng.integers(60), 2)) for _ in range(2))
    starts, columns, distances = near_pairs(a, b, radius)
    rows, expected = np.nonzero(cdist(a, b) <= radius)
    assert columns.tolist() == expected.tolist()
    assert np.diff(starts).tolist() == np.bincount(rows, minlength=len(a)).tolist()
    np.testing.assert_allclose(distances, cdist(a, b)[rows, expected])


def sparse_problem(seed, tied):
    rng = np.random.default_rng(seed)
    costs = rng.uniform(0, 1, rng.integers(1, 25, 2))
    costs = np.round(costs * 4) / 4 if tied else costs
    costs[rng.random(costs.shape) > rng.uniform(0.05, 1)] = np.inf
    rows, columns = np.nonzero(np.isfinite(costs))
    starts = np.searchsorted(rows, np.arange(len(costs) + 1))
    return costs, (starts, columns.copy(), costs[rows, columns], costs.shape[1])


def scipy_total(costs, unmatched_cost):
    padded = np.hstack([costs, np.full((len(costs), len(costs)), unmatched_cost)])
    return padded[linear_sum_assignment(padded)].sum()


def total(chosen, sparse, unmatched_cost):
    starts, columns, costs, _ = sparse
    rows = np.flatnonzero(chosen != UNMATCHED)
    assert len(set(columns[chosen[rows]])) == len(rows)
    assert ((starts[rows] <= chosen[rows]) & (chosen[rows] < starts[rows + 1])).all()
    return costs[chosen[rows]].sum() + unmatched_cost * (len(chosen) - len(rows))


@given(seeds, st.booleans(), st.floats(0.1, 2), st.sampled_from([0.0, -1.0]))
def test_assignment_is_as_cheap_as_scipys(seed, tied, unmatched_cost, shift):
    costs, (starts, columns, listed, width) = sparse_problem(seed, tied)
    sparse, unmatched_cost = (starts, columns, listed + shift, width), unmatched_cost + shift
    found = total(assign(*sparse, unmatched_cost), sparse, unmatched_cost)
    assert found == pytest.approx(scipy_total(costs + shift, unmatched_cost))


@given(seeds, st.booleans())
def test_most_pairs_come_before_least_cost(seed, tied):
    costs, sparse = sparse_problem(seed, tied)
    found = total(assign_most(*sparse, 1.0), sparse, 1000.0)
    assert found == pytest.approx(scipy_total(costs, 1000.0), abs=1e-8)


@given(seeds, st.floats(0, 1))
def test_poses_agree_with_scipy(seed, fraction):
    rng = np.random.default_rng(seed)
    rotations = Rotation.from_quat(rng.normal(size=(2, 4)))
    a, b = np.hstack([rng.normal(size=(2, 3)), rotations.as_quat()])
    boxes = np.hstack([random_boxes(rng, 4), np.ones((4, 1))])
    moved = poses.transform_boxes(boxes, a, False)
    np.testing.assert_allclose(moved[:, :3], rotations[0].apply(boxes[:, :3]) + a[:3], atol=1e-12)
    heading = rotations[0].as_euler("ZYX")[0]
    np.testing.assert_allclose(np.cos(moved[:, 6] - boxes[:, 6] - heading), 1)
    back = poses.transform_boxes(moved, a, True)
    np.testing.assert_allclose(back[:, :6], boxes[:, :6], atol=1e-12)

    both = poses.compose(a, b)
    assert (Rotation.from_quat(both[3:]).inv() * rotations[0] * rotations[1]).magnitude() < 1e-9
    np.testing.assert_allclose(poses.compose(poses.invert(a), both), b, atol=1e-12)
    between = Rotation.from_quat(poses.interpolate(a, b, fraction)[3:])
    assert (between.inv() * Slerp([0, 1], rotations)(fraction)).magnitude() < 1e-9
