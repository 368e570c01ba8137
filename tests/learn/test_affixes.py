import numpy as np
import polars as pl

from lexloom._utils.arrays import unit_rows
from lexloom.learn import affixes, fusion, subwords

from support.corpora import WORDS

STEMS = [word for topic in WORDS.values() for word in topic]


def slow_pairs(words):
    found = set()
    for a, derived in enumerate(words):
        for b, source in enumerate(words):
            stem = next((at for at, pair in enumerate(zip(derived, source)) if len({*pair}) > 1), None)  # noqa: B905
            stem = min(len(derived), len(source)) if stem is None else stem
            is_derived = (len(derived), a) > (len(source), b)
            if is_derived and stem >= 3 and len(source) - stem <= 2 and 1 <= len(derived) - stem <= 7:
                found.add((a, b, f"{source[stem:]}>{derived[stem:]}"))
            if len(source) >= 3 and derived.endswith(source) and 1 <= len(derived) - len(source) <= 6:
                found.add((a, b, "<" + derived.removesuffix(source)))
    return sorted((a, b) for a, b, affix in found if sum(other == affix for *_, other in found) >= 3)


def test_pairs_match_comparing_every_two_words():
    words = [form for stem in STEMS[:12] for form in (stem + "e", stem + "ed", stem + "ing", f"un{stem}e", stem + "es")]
    pairs = affixes.find_pairs(pl.Series([*words, "a", "win95", "苹果公司"]))
    assert sorted(zip(pairs.derived.tolist(), pairs.source.tolist(), strict=True)) == slow_pairs(words) != []


def test_relatives_are_drawn_together_and_look_alikes_are_not():
    random = np.random.default_rng(0)
    stems, noise = (unit_rows(random.normal(size=(len(STEMS), 100)).astype("f4")) for _ in range(2))
    words, is_related = pl.Series([*STEMS, *(stem + "ness" for stem in STEMS)]), np.arange(len(STEMS)) % 6 > 0
    meaning = np.concatenate([stems, unit_rows(noise + 0.5 * is_related[:, None] * stems + 0.02).astype("f4")])
    moved = affixes.with_affixes(words, np.full(len(words), 10.0), meaning, meaning.copy(), 1)
    before, after = (np.einsum("ij,ij->i", *np.split(vectors, 2)) for vectors in (meaning, moved))
    assert np.median(after[is_related]) > np.median(before[is_related]) + 0.1
    assert np.median(np.abs(after - before)[~is_related]) < 0.01


def test_a_vocabulary_with_no_affixes_is_left_alone():
    vectors = np.eye(3, dtype="f4")
    assert affixes.with_affixes(pl.Series(["a", "river", "苹果"]), np.ones(3), vectors, vectors, 1) is vectors


def test_chinese_words_share_their_characters_but_not_with_their_negation():
    words = pl.DataFrame({"word": ["好", "好看", "好听", "不好", "河流", "河水"], "count": [5] * 6})
    fusion.add_character_view(fused := np.eye(6, dtype="f4"), words, np.eye(6, dtype="f4"), 1)
    cosines = unit_rows(fused) @ unit_rows(fused).T
    assert cosines[1, 2] > 0 > cosines[1, 4] and fused[3].tolist() == np.eye(6)[3].tolist()


def test_a_word_with_no_context_and_no_form_still_has_unit_length():
    vectors = unit_rows(np.random.default_rng(0).normal(size=(4, 8)) * [[1], [1], [0], [0]]).astype("f4")
    subwords.complete(pl.Series(["river", "rivers", "4a", "xq"]), vectors, 1)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-6)
    assert (vectors[2] != vectors[3]).any()
