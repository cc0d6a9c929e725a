import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from touchline.operators.formation.assignment import solve_assignment


@given(st.integers(0, 10**6), st.integers(1, 11), st.integers(0, 4), st.sampled_from([0, 6]))
def test_assignment_cost_matches_scipy_with_and_without_ties(
    seed, row_count, extra_column_count, decimals
):
    costs = (
        np.random.default_rng(seed)
        .uniform(-3, 3, (row_count, row_count + extra_column_count))
        .round(decimals)
    )
    columns = solve_assignment(costs)
    assert len(set(columns)) == row_count
    expected_cost = costs[linear_sum_assignment(costs)].sum()
    assert costs[np.arange(row_count), columns].sum() == pytest.approx(expected_cost)
