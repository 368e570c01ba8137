import os
import subprocess
import sys
import threading

import numba
import numpy as np
import pytest
from scipy.special import expit

from lexloom._utils.arrays import aligned_zeros, offsets_of
from lexloom.corpus.subsampling import keep_probabilities
from lexloom.corpus.tokens import Segments
from lexloom.errors import DivergedError
from lexloom.learn import cbow_kernel, skipgram_kernel, word2vec
from lexloom.learn.examples import BLOCK, Sampler
from lexloom.learn.simd import padded
from lexloom.learn.word2vec import Training, initial_weights, train_word2vec
from lexloom.settings import check_settings


def text_of(segments):
    return Segments(np.concatenate(segments).astype(np.int32), offsets_of([len(part) for part in segments]))


def numpy_steps(inputs, outputs, positions, examples, used, rate, learns_positions, decays):
    """Every gradient of a block is taken before any weight moves."""
    window = len(positions) // 2
    for block, radius in enumerate(examples.radii):
        old_inputs, old_outputs, old_positions = inputs.copy(), outputs.copy(), positions.copy()
        negatives = examples.negatives.reshape(len(examples.radii), -1)[block, :used]
        centres = {}
        for at in range(block * BLOCK, (block + 1) * BLOCK):
            segment = range(examples.segment_starts[at], examples.segment_ends[at])
            if around := [(examples.rows[j], window + j - at) for j in segment if 0 < abs(j - at) <= radius]:
                centres[at] = around
        words = examples.rows[list(centres)]
        hidden = np.array([np.mean([old_inputs[w] * old_positions[p] for w, p in c], 0) for c in centres.values()])
        copies = (words[:, None] == examples.rows[block * BLOCK : (block + 1) * BLOCK]).sum(axis=1)
        shares = np.minimum(1.5 / copies, 1)
        own = rate * shares * (1 - expit((hidden * old_outputs[words]).sum(axis=1)))
        wrong = expit(hidden @ old_outputs[negatives].T) * (words[:, None] != negatives) * shares[:, None]
        draws = (negatives[:, None] == negatives).sum(axis=1)
        wrong *= -rate / np.maximum(wrong.sum(axis=0) * draws * max(used, BLOCK) / cbow_kernel.MAX_NEGATIVE_ERROR, 1)
        np.add.at(outputs, words, own[:, None] * hidden)
        np.add.at(outputs, negatives, wrong.T @ hidden)
        changes = own[:, None] * old_outputs[words] + wrong @ old_outputs[negatives]
        steps = np.zeros_like(positions)
        for change, around in zip(changes, centres.values(), strict=True):
            for word, position in around:
                inputs[word] += change * old_positions[position]
                steps[position] += change * old_inputs[word]
        if learns_positions and block % cbow_kernel.POSITION_PERIOD == 0:
            limit = cbow_kernel.MAX_POSITION_STEP
            positions += np.clip(steps * cbow_kernel.POSITION_RATE, -limit, limit)
        for word in words if len(decays) else []:
            inputs[word] *= 1 - rate * decays[word, 0]
            outputs[word] *= 1 - rate * decays[word, 1]


@pytest.mark.parametrize("learns_positions", [False, True])
@pytest.mark.parametrize(("dim", "window", "negatives"), [(1, 1, 1), (7, 3, 5), (64, 20, 16), (100, 5, 13)])
def test_steps_match_numpy(dim, window, negatives, learns_positions):
    random = np.random.default_rng(dim)
    text = text_of([random.integers(0, 30, size) for size in (40, 2, 1, 9, 3, 70, 5, 21)])
    sampler = Sampler(np.bincount(text.tokens, minlength=30), 0, window, negatives)
    width = padded(dim)
    tables = [aligned_zeros(rows, width) for rows in (30, 30, 2 * window + 1)]
    for table in tables:
        table[:, :dim] = random.normal(0, 1.2 * dim**-0.25, (len(table), dim))
    tables[2][window] = 0
    expected = [table.astype(np.float64) for table in tables]

    def examples(width):
        return sampler.examples(text, np.arange(8), width, np.random.default_rng(1))

    steps = np.zeros(tables[2].size * learns_positions, np.float32)
    scratch = cbow_kernel.new_scratch(width, window, negatives, max_copies=1.5)
    decays = random.random((30 * learns_positions, 2), np.float32)
    flat = (array.ravel() for array in (*tables, steps, decays))
    cbow_kernel.train_blocks(*flat, examples(width), negatives, 0.05, scratch, width)

    numpy_steps(*expected, examples(1), negatives, 0.05, learns_positions, decays)
    for table, reference in zip(tables, expected, strict=True):
        np.testing.assert_allclose(table, reference, atol=2e-4)


@pytest.mark.parametrize(("dim", "window", "negatives"), [(3, 1, 1), (64, 20, 5), (100, 5, 13)])
def test_skipgram_steps_match_a_loop_over_pairs(dim, window, negatives):
    random = np.random.default_rng(dim)
    text = text_of([random.integers(0, 30, size) for size in (40, 2, 1, 9, 3, 70, 5, 21)])
    shared, width = skipgram_kernel.SHARED_NEGATIVES, padded(dim)
    sampler = Sampler(np.bincount(text.tokens, minlength=30), 0, window, shared)
    tables = [aligned_zeros(30, width) for _ in range(2)]
    for table in tables:
        table[:, :dim] = random.normal(0, dim**-0.25, (30, dim))
    inputs, outputs = (table.astype(np.float64) for table in tables)
    flat, examples = (sampler.examples(text, np.arange(8), size, np.random.default_rng(1)) for size in (width, 1))

    scratch = skipgram_kernel.new_scratch(width, window)
    skipgram_kernel.train_blocks(*(table.ravel() for table in tables), flat, negatives, 0.02, scratch, width)

    for block, radius in enumerate(examples.radii):
        old_inputs, old_outputs, places = inputs.copy(), outputs.copy(), range(block * BLOCK, (block + 1) * BLOCK)
        centres = examples.rows[places]
        pairs = [
            (examples.rows[at], examples.rows[other], 1 / (centres == examples.rows[at]).sum())
            for at in places
            for other in range(examples.segment_starts[at], examples.segment_ends[at])
            if 0 < abs(other - at) <= radius
        ]
        errors = [(a, b, weight * (1 - expit(old_inputs[a] @ old_outputs[b]))) for a, b, weight in pairs]
        for b in examples.negatives[block * shared : (block + 1) * shared]:
            wrong = [(a, w * negatives / shared * expit(old_inputs[a] @ old_outputs[b])) for a, _, w in pairs if a != b]
            excess = max(sum(error for _, error in wrong) / skipgram_kernel.MAX_NEGATIVE_ERROR, 1)
            errors += [(a, b, -error / excess) for a, error in wrong]
        for a, b, error in errors:
            inputs[a] += 0.02 * error * old_outputs[b]
            outputs[b] += 0.02 * error * old_inputs[a]
    np.testing.assert_allclose(tables, [inputs, outputs], atol=5e-4)


def test_steps_match_numpy_on_a_cpu_without_wide_registers(tmp_path):
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "pytest", "-q", f"{__file__}::test_steps_match_numpy"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_negatives_follow_the_three_quarters_power():
    counts = np.array([5000, 700, 90, 8, 0])
    draws = Sampler(counts, 0, 5, 5).draw_negatives(400_000, np.random.default_rng(0))
    np.testing.assert_allclose(np.bincount(draws, minlength=5) / 400_000, counts**0.75 / sum(counts**0.75), rtol=0.05)


def test_subsampling_keeps_word2vecs_share_of_a_long_segment():
    random = np.random.default_rng(0)
    text = text_of([random.choice(3, 320_000, p=[0.9, 0.09, 0.01])])
    counts = np.bincount(text.tokens)
    examples = Sampler(counts, 0.01, 5, 5).examples(text, np.array([0]), 1, random)
    np.testing.assert_allclose(keep_probabilities(counts, 0.01), [0.1165, 0.444, 1], rtol=0.02)
    np.testing.assert_allclose(np.bincount(examples.rows) / counts, [0.1165, 0.444, 1], rtol=0.03)


PLAIN = {"position_weights": False, "window": 5, "learning_rate": 0.025}


def fit(text, tmp_path, skipgram=False, threads=1, **settings):
    training = Training(
        text,
        np.bincount(text.tokens),
        check_settings({"train": {"epochs": 12} | settings}).schedule(1),
        1,
        threads,
        tmp_path,
        skipgram,
    )
    return train_word2vec(training, initial_weights(len(training.counts), 32, training.settings.window, 1), text)


@pytest.mark.parametrize(
    ("skipgram", "settings"), [(False, {}), (False, PLAIN), (True, {"negatives": 5, "learning_rate": 0.025})]
)
def test_templated_text_does_not_collapse(tmp_path, skipgram, settings):
    random = np.random.default_rng(0)
    templates = [np.array([0, 1, 0, 1, 2, 3, 0, 1, 4 + number % 40, 0, 1] * 3) for number in range(3000)]
    weights, losses = fit(
        text_of([*templates, *random.integers(44, 300, (300, 20))]), tmp_path, skipgram, sample=0, **settings
    )
    assert losses[-1] < (1.3 if skipgram else 0.3)
    assert np.linalg.norm(weights.outputs, axis=1).max() < 20


def test_position_weights_learn_as_much_on_many_threads_as_on_one(tmp_path, monkeypatch):
    threads, random = 32, np.random.default_rng(0)
    # Each word is one to three above the last, so a context's offset says much about the centre.
    text = text_of(list(random.integers(1, 4, (threads * 100, 20)).cumsum(axis=1) % 200))
    monkeypatch.setattr(word2vec, "CHUNK_TOKENS", len(text.tokens) // threads)

    def learned(threads):
        weights, _ = fit(text, tmp_path, threads=threads, sample=0, epochs=3)
        return weights.positions - initial_weights(200, 32, len(weights.positions) // 2, 1).positions

    alone = learned(1)
    train_blocks, barrier = cbow_kernel.train_blocks, threading.Barrier(threads, timeout=60)

    def train_together(*arguments):
        """Have all of an epoch's chunks in flight at once, however few cores there are."""
        barrier.wait()
        train_blocks(*arguments)

    monkeypatch.setattr(cbow_kernel, "train_blocks", train_together)
    assert np.linalg.norm(learned(threads)) == pytest.approx(np.linalg.norm(alone), rel=0.15)


def test_merging_position_weights_keeps_the_changes_of_every_thread():
    start, first_change, second_change = np.random.default_rng(0).normal(size=(3, 3 * padded(5))).astype(np.float32)
    shared, merge = start.copy(), numba.njit(lambda shared, scratch: cbow_kernel._merge_positions(shared, scratch))
    first, second = (cbow_kernel.new_scratch(padded(5), 1, 1) for _ in range(2))
    for scratch, change in [(first, first_change), (second, second_change)]:
        scratch.last_merged[:], scratch.positions[:] = start, start + change
    for scratch in (first, second, first):
        merge(shared, scratch)
    for positions in (shared, first.positions, second.positions):
        np.testing.assert_allclose(positions, start + first_change + second_change, atol=1e-5)


@pytest.mark.parametrize("engine", ["native", "gensim"])
def test_divergence_is_an_error(engine, tmp_path):
    text = text_of(list(np.random.default_rng(0).integers(0, 50, (400, 20))))
    with pytest.raises(DivergedError, match=r"Lower train\.learning_rate"):
        fit(text, tmp_path, engine=engine, learning_rate=50, sample=0, epochs=2)
