from dataclasses import replace

import numpy as np
from rapidfuzz.distance import OSA

from lexloom.model.slips import FORM_WEIGHT, Slips, _forms

from support.corpora import WORDS

COMMON = ["the", "receive", "battery", "ovid", "between", "necessary", "physical", "model", *WORDS["river"]]


def best_guesses(words, shares=None):
    padded = [*COMMON, *(f"filler{'x' * (at % 9)}{chr(97 + at % 26)}" for at in range(5000))]
    frequencies = np.full(len(padded), 2e-5)
    frequencies[: len(shares or [0.05])] = shares or [0.05]
    guesses = Slips(padded, frequencies, 10**7).guesses(words)
    return {
        words[at]: padded[row] for at, chances in guesses.items() for row, chance in chances.items() if chance > 0.5
    }


def test_slips_are_corrected_and_new_words_and_codes_are_not():
    meant = {"teh": "the", "recieve": "receive", "batery": "battery", "neccesary": "necessary"}
    assert best_guesses([*meant, "covid", "bitcoin", "model3", "asdfgh", "电池", "", "x" * 50]) == meant


def test_every_word_within_one_edit_is_a_candidate():
    random, slips = np.random.default_rng(0), Slips(COMMON, np.full(len(COMMON), 1e-3), 10**6)
    typed = []
    for word in random.choice(COMMON, 300).tolist():
        at, letter = random.integers(len(word) - 1), chr(random.integers(97, 123))
        middle = random.choice([letter, "", word[at] + letter, None])
        typed.append(
            word[:at] + (word[at + 1] + word[at] + word[at + 2 :] if middle is None else middle + word[at + 1 :])
        )
    found = {(a, b) for a, candidates in slips.candidates(_forms(typed)).items() for b in candidates}
    slow = {(a, b) for a, one in enumerate(typed) for b, other in enumerate(COMMON) if OSA.distance(one, other) <= 1}
    assert len(slow) >= 300 and slow <= found


def test_a_space_corrects_or_does_not_and_says_how_sure_it_is(published):
    model, word = published.load(), WORDS["metal"][0]
    slip = word[:3] + word[2:]
    assert model.similarity(slip, word) > 0.99
    np.testing.assert_allclose(model.embed([slip, "qqq", "riverz"])[0], model.embed(slip), atol=1e-6)
    plain = model.with_manifest(replace(model.manifest, corrects_spelling=False))
    assert plain.similarity(slip, word) < model.similarity(slip, word)
    known, corrected, unknown, nothing = model.confidence([word, slip, "qwhjqx", "?!"])
    assert known == 1 > corrected > 0.5 > unknown >= nothing == 0
    # A topic's made-up words have nearly one vector, so only the exact mix shows which of them was meant.
    mix = FORM_WEIGHT * (1 - corrected) * plain.embed(slip) + corrected * model.embed(word)
    np.testing.assert_allclose(model.embed(slip), mix / np.linalg.norm(mix), atol=1e-5)


def test_many_slips_are_corrected_a_few_at_a_time(published, monkeypatch):
    model, slips = published.load(), ["qqq", *(word[:3] + word[2:] for word in WORDS["metal"][:4])]
    vectors, sure = model.embed(slips), model.confidence(slips)
    monkeypatch.setattr("lexloom.model.lookup.GUESSES_AT_ONCE", 2)
    np.testing.assert_allclose(model.embed(slips), vectors, atol=1e-6)
    np.testing.assert_allclose(model.confidence(slips), sure, atol=1e-6)


def test_a_known_word_with_a_common_affix_is_no_slip():
    words = ["base", "business", *WORDS["river"], *(word + "ness" for word in WORDS["river"])]

    def chance(known):
        guesses = Slips(known, np.full(len(known), 1e-2), 10**6).guesses(["baseness"])
        return max(guesses.get(0, {}).values(), default=0)

    assert chance(words) < 0.2 < chance(words[1:])
