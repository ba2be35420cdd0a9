"""Optimal one-to-one assignment over a sparse list of pairs."""

import numpy as np

from ped_tracker_ros.core.arrays import Floats, Ints
from ped_tracker_ros.core.jit import kernel, subkernel

UNMATCHED = -1
FORBIDDEN = np.inf


@kernel
def assign(starts: Ints, columns: Ints, costs: Floats, width: int, unmatched_cost: float) -> Ints:
    """Minimise the cost of the chosen pairs plus `unmatched_cost` for each row left over.

    Row i may take `columns[starts[i]:starts[i+1]]`, each below `width`. A pair that costs
    `unmatched_cost` or more is never chosen, so `FORBIDDEN` rules one out. Returns each row's
    chosen *pair* (an index into `columns` and `costs`), or `UNMATCHED`.

    This is the shortest augmenting path method. A search only follows listed pairs, so it stays
    inside one connected component, and a row whose best column is free costs one pass over it.
    """
    height = len(starts) - 1
    chosen = np.empty(height, np.int64)
    row_price = np.empty(height)
    owner, via_row, via_pair, reached, reached_by = np.empty((5, width), np.int64)
    price, path_cost = np.empty((2, width))
    for column in range(width):
        owner[column] = reached_by[column] = UNMATCHED
        price[column] = 0.0

    for root in range(height):
        # Most rows need no search, as their best column is free or they have none.
        least = unmatched_cost
        cheapest = UNMATCHED
        for pair in range(starts[root], starts[root + 1]):
            cost = costs[pair] - price[columns[pair]]
            cheapest = pair if cost < least else cheapest
            least = min(least, cost)
        if cheapest == UNMATCHED or owner[columns[cheapest]] == UNMATCHED:
            chosen[root] = cheapest
            row_price[root] = least
            if cheapest != UNMATCHED:
                owner[columns[cheapest]] = root
            continue

        # Dijkstra's search from the root, until a column is free or leaving a row out is cheaper.
        chosen[root] = sink = UNMATCHED
        row_price[root] = so_far = 0.0
        # reached[:settled] have their final path cost; reached[settled:count] are the frontier.
        settled = count = 0
        row = exit_row = root
        exit_cost = np.inf
        while True:
            base = so_far - row_price[row]
            if base + unmatched_cost < exit_cost:
                exit_cost = base + unmatched_cost
                exit_row = row
            for pair in range(starts[row], starts[row + 1]):
                if not costs[pair] < unmatched_cost:
                    continue
                column = columns[pair]
                cost = base + costs[pair] - price[column]
                if reached_by[column] != root:
                    reached_by[column] = root
                    reached[count] = column
                    count += 1
                elif cost >= path_cost[column] or (row != root and path_cost[column] <= so_far):
                    continue
                path_cost[column] = cost
                via_row[column] = row
                via_pair[column] = pair
            best = UNMATCHED
            best_cost = exit_cost
            for slot in range(settled, count):
                cost = path_cost[reached[slot]]
                if cost < best_cost or (
                    cost == best_cost
                    and best != UNMATCHED
                    and owner[reached[best]] != UNMATCHED
                    and owner[reached[slot]] == UNMATCHED
                ):
                    best = slot
                    best_cost = cost
            so_far = best_cost if row == root else max(so_far, best_cost)
            if best == UNMATCHED:
                break
            column = reached[best]
            if owner[column] == UNMATCHED:
                sink = column
                break
            reached[best] = reached[settled]
            reached[settled] = column
            settled += 1
            row = owner[column]

        # Update the prices, so that no reduced cost is negative.
        row_price[root] = so_far
        for slot in range(settled):
            column = reached[slot]
            price[column] -= so_far - path_cost[column]
            row_price[owner[column]] += so_far - path_cost[column]

        # Move each row on the path to its new column.
        if sink == UNMATCHED and exit_row != root:
            sink = columns[chosen[exit_row]]
            chosen[exit_row] = UNMATCHED
        while sink != UNMATCHED:
            row = via_row[sink]
            released = chosen[row]
            owner[sink] = row
            chosen[row] = via_pair[sink]
            sink = UNMATCHED if released == UNMATCHED else columns[released]
    return chosen


@kernel
def assign_most(starts: Ints, columns: Ints, costs: Floats, width: int, cost_limit: float) -> Ints:
    """As many pairs as possible, then the cheapest. Costs are in [0, cost_limit] or `FORBIDDEN`."""
    return assign(starts, columns, costs, width, (min(len(starts), width) + 2) * (cost_limit + 1.0))


@subkernel
def chosen_columns(chosen: Ints, columns: Ints) -> Ints:
    """The result of `assign`, turned in place from pairs into columns."""
    for row in range(len(chosen)):
        if chosen[row] != UNMATCHED:
            chosen[row] = columns[chosen[row]]
    return chosen


@subkernel
def unclaimed(matches: Ints, count: int) -> Ints:
    """Which of `count` columns are not among `matches`, in ascending order."""
    rows = np.empty(count, np.int64)
    kept = 0
    for row in range(count):
        rows[row] = row
    for row in matches:
        if row != UNMATCHED:
            rows[row] = UNMATCHED
    for row in range(count):
        if rows[row] != UNMATCHED:
            rows[kept] = row
            kept += 1
    return rows[:kept]
