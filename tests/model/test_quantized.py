import numpy as np
import pytest

from lexloom.model.quantized import BLOCK_ROWS, load_table, quantized, save_table

LARGEST = {8: 127, 4: 7}
every_shape = pytest.mark.parametrize(("bits", "dim"), [(8, 1), (8, 20), (4, 1), (4, 7), (4, 20)])


def table_of(dim, rows=BLOCK_ROWS + 5):
    random = np.random.default_rng(0)
    table = (random.standard_normal((rows, dim)) * 10 ** random.uniform(-9, 3, (rows, 1))).astype(np.float32)
    table[3] = 0
    return table


@every_shape
def test_each_value_is_within_half_a_step(bits, dim, tmp_path):
    save_table(tmp_path / "table.npy", table := table_of(dim), bits)
    stored = np.asarray(load_table(tmp_path / "table.npy", dim))
    steps = np.abs(table).max(axis=1, keepdims=True) / LARGEST[bits]
    assert stored.dtype == np.float32 and stored.shape == table.shape and not stored[3].any()
    assert (np.abs(stored - table) <= 0.501 * steps).all()


@every_shape
def test_rounding_again_changes_nothing(bits, dim):
    once = quantized(table_of(dim), bits)
    assert quantized(np.asarray(once), bits).records.tobytes() == once.records.tobytes()


@every_shape
def test_rows_are_chosen_as_from_an_array(bits, dim):
    plain = np.asarray(table := quantized(table_of(dim, 9), bits))
    for rows in 2, slice(2, 5), slice(0), np.array([8, 0, 8]), np.arange(9) % 2 == 0:
        np.testing.assert_array_equal(table[rows], plain[rows], strict=True)
    np.testing.assert_array_equal(table.take([-1, 4, 20], 0, mode="clip"), plain[[0, 4, 8]])
    assert table.take([], 0).shape == (0, dim)


def test_a_file_can_be_read_with_numpy_alone_as_the_docs_say(tmp_path):
    table = table_of(5, 9)
    for bits in 8, 4:
        save_table(tmp_path / f"{bits}.npy", table, bits)
    wide, narrow = np.load(tmp_path / "8.npy"), np.load(tmp_path / "4.npy")
    halves = np.stack([narrow["pairs"] % 16, narrow["pairs"] // 16], axis=2).reshape(9, -1)[:, :5]
    np.testing.assert_array_equal(wide["values"] * wide["scale"][:, None].astype(float), quantized(table))
    np.testing.assert_array_equal((halves - 8.0) * narrow["scale"][:, None], quantized(table, 4))
