"""The helpers on which tokenising rests, against plain Python."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexloom._utils.arrays import offsets_of
from lexloom.corpus import columns


@pytest.mark.parametrize("has_pyarrow", [True, False])
@given(st.lists(st.text("a中\0", max_size=2)))
def test_strings_are_numbered_in_order_of_appearance(has_pyarrow, strings):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(columns, "is_installed", lambda module: has_pyarrow)
        distinct, ids = columns.numbered(pl.Series(strings, dtype=pl.String))
    assert distinct.to_list() == list(dict.fromkeys(strings)) and distinct.gather(ids).to_list() == strings
    assert (distinct.name, distinct.dtype, ids.dtype) == ("word", pl.String, np.int32)


@given(st.lists(st.lists(st.integers(0, 255), max_size=9), min_size=1), st.data())
def test_runs_are_taken_across_blocks(runs, data):
    chosen = data.draw(st.lists(st.integers(0, len(runs) - 1)))
    values, offsets = np.array([value for run in runs for value in run], np.uint8), offsets_of(list(map(len, runs)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(columns, "TAKEN_AT_ONCE", 4)
        taken, ends = columns.take_runs(values, offsets, np.array(chosen, np.int32))
    assert [run.tolist() for run in np.split(taken, ends)[1:-1]] == [runs[index] for index in chosen]
    assert taken.dtype == np.uint8
