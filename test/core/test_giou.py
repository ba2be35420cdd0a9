import numpy as np
import pytest
import shapely
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from shapely import affinity

from ped_tracker_ros.core.assignment import UNMATCHED
from ped_tracker_ros.core.giou import (
    aligned_giou,
    aligned_giou_reach,
    giou,
    giou_ceiling,
    giou_reach,
    solids,
)
from ped_tracker_ros.core.giou_assignment import assign_by_giou

seeds = st.integers(0, 2**32 - 1)
spreads = st.sampled_from([0.3, 2.0, 20.0])
UTM = np.array([500_000.0, 5_400_000.0, 0, 0, 0, 0, 0])


def random_boxes(seed, count, spread, on_a_lattice=False):
    low, high = [-spread, -spread, -1, 0.1, 0.1, 0.5, -7], [spread, spread, 1, 2, 2, 2, 7]
    boxes = np.random.default_rng(seed).uniform(low, high, (count, 7))
    if on_a_lattice:  # many shared edges, corners and ties
        boxes[:, :6] = np.ceil(boxes[:, :6])
        boxes[:, 6] = np.round(boxes[:, 6]) * np.pi / 4
    return boxes


def matrix(affinity_of, a, b):
    first, second = solids(a), solids(b)
    values = [affinity_of(first, i, second, j) for i in range(len(a)) for j in range(len(b))]
    return np.reshape(values, (len(a), len(b)))


def outline(box):
    upright = shapely.box(-box[3] / 2, -box[4] / 2, box[3] / 2, box[4] / 2)
    return affinity.translate(affinity.rotate(upright, box[6], use_radians=True), *box[:2])


def shapely_giou(a, b):
    tops, bottoms = (a[2] + a[5] / 2, b[2] + b[5] / 2), (a[2] - a[5] / 2, b[2] - b[5] / 2)
    shared = outline(a).intersection(outline(b), grid_size=1e-12).area
    shared *= max(min(tops) - max(bottoms), 0)
    union = np.prod(a[3:6]) + np.prod(b[3:6]) - shared
    hull = shapely.MultiPolygon([outline(a), outline(b)]).convex_hull.area
    return shared / union + union / (hull * (max(tops) - min(bottoms))) - 1


def shapely_aligned_giou(a, b):
    first, second = outline(a).envelope, outline(b).envelope
    union = first.union(second)
    return first.intersection(second).area / union.area + union.area / union.envelope.area - 1


@given(seeds, spreads, st.booleans())
@example(seed=6916, spread=0.3, on_a_lattice=True)  # two edges in line, but for rounding
@pytest.mark.parametrize(
    ("ours", "oracle"), [(giou, shapely_giou), (aligned_giou, shapely_aligned_giou)]
)
def test_giou_agrees_with_shapely_also_in_utm(ours, oracle, seed, spread, on_a_lattice):
    boxes = random_boxes(seed, 3, spread, on_a_lattice)
    expected = np.array([[oracle(a, b) for b in boxes] for a in boxes])
    assert matrix(ours, boxes, boxes) == pytest.approx(expected, abs=1e-8)
    assert matrix(ours, boxes + UTM, boxes + UTM) == pytest.approx(expected, abs=1e-6)


@given(seeds, spreads, st.booleans())
def test_the_ceiling_is_never_below_the_giou(seed, spread, on_a_lattice):
    boxes = random_boxes(seed, 15, spread, on_a_lattice)
    assert (matrix(giou_ceiling, boxes, boxes) >= matrix(giou, boxes, boxes) - 1e-12).all()


@given(seeds, spreads)
@pytest.mark.parametrize(
    ("affinity_of", "reach"), [(giou, giou_reach), (aligned_giou, aligned_giou_reach)]
)
def test_every_pair_is_within_the_reach_of_its_own_giou(affinity_of, reach, seed, spread):
    for pair in random_boxes(seed, 40, spread).reshape(-1, 2, 7):
        a, b = solids(pair[:1]), solids(pair[1:])
        assert np.hypot(*(pair[0, :2] - pair[1, :2])) <= reach(a, b, affinity_of(a, 0, b, 0))


@given(seeds, st.integers(0, 30), st.integers(0, 30), spreads, st.booleans())
def test_the_assignment_has_scipys_total(seed, height, width, spread, on_a_lattice):
    a, b = np.split(random_boxes(seed, height + width, spread, on_a_lattice), [height])
    values, partners = matrix(giou, a, b), assign_by_giou(solids(a), solids(b))
    (rows,) = np.nonzero(partners != UNMATCHED)
    assert len(set(partners[rows])) == len(rows) == min(height, width)
    best = values[linear_sum_assignment(values, maximize=True)].sum()
    assert values[rows, partners[rows]].sum() == pytest.approx(best, abs=1e-9)
