import numpy as np

from lexloom.versions.stabilising import Pace, Past, plan_moves


def test_a_newcomer_that_is_still_near_its_form_has_not_changed_its_meaning():
    """The first three words are far from their new vectors: an old word, a settled newcomer and a recent one."""
    new = np.random.default_rng(0).normal(size=(50, 8))
    old, counts = np.vstack([-new[:3], new[3:]]), np.array([10, 500, *[10] * 48])
    past = Past(old, counts.astype(float), np.isin(np.arange(50), [1, 2]), first_coverage=0.8)
    assert plan_moves(past, new, counts, renewed=0).at(Pace(1, 1)).tolist() == [1, 1, *[0] * 48]
