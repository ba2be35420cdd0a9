from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ped_tracker_ros.core.assignment import UNMATCHED, assign
from ped_tracker_ros.core.second_best import second_best


@settings(max_examples=300)
@given(st.integers(0, 2**32 - 1), st.integers(0, 5), st.integers(0, 5), st.booleans())
def test_agrees_with_listing_every_assignment(seed, height, width, with_ties):
    rng = np.random.default_rng(seed)
    rows, columns = map(np.ascontiguousarray, np.nonzero(rng.random((height, width)) < 0.7))
    starts, costs = np.searchsorted(rows, np.arange(height + 1)), rng.normal(-2, 2, len(rows))
    if with_ties:
        costs = np.round(costs) / 10

    def total(chosen):
        pairs = [pair for pair in chosen if pair != UNMATCHED]
        return costs[pairs].sum() if len(set(columns[pairs])) == len(pairs) else np.inf

    options = [[UNMATCHED, *range(starts[row], starts[row + 1])] for row in range(height)]
    lowest, next_lowest, *_ = sorted([*map(total, product(*options)), np.inf])
    best = assign(starts, columns, costs, width, 0.0)
    extra, second = second_best(starts, columns, costs, width, best)
    assert lowest + extra == pytest.approx(next_lowest)
    if extra < np.inf:
        assert total(second) == pytest.approx(next_lowest)
        assert all(pair in allowed for pair, allowed in zip(second, options, strict=True))
        assert (second != best).any()
