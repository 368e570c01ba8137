"""How the keys of an imported model are spelled, since its tokeniser is not known."""

from collections.abc import Sequence

from lexloom.corpus.chinese import HAN_RUN, simplify

SAMPLE = 20_000


def settings_for_keys(words: Sequence[str]) -> dict[str, object]:
    """Those under which text is spelled as these words are."""
    sample = words[:SAMPLE]
    han = [word for word in sample if HAN_RUN.fullmatch(word)][:2000]
    return {
        "text.lowercase": sum(word != word.lower() for word in sample) <= len(sample) / 100,
        "text.simplify": sum(word != simplify(word) for word in han) <= len(han) / 20,
        "text.chinese": "characters" if len(han) > 100 and all(len(word) == 1 for word in han) else "words",
    }
