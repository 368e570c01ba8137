"""Whether phrases are found, and whether each lies near its abbreviation, beside gensim's `Phrases`."""

from pathlib import Path

import numpy as np
from gensim.models.phrases import ENGLISH_CONNECTOR_WORDS, Phrases
from harness import arguments, gensim_word2vec, lexloom, print_table, read_text, scratch

from lexloom import load

PEERS = {"gensim": {}, "gensim, NPMI": {"scoring": "npmi", "threshold": 0.35}}
PASSES = 3  # Each joins pairs, so three reach five tokens.

parser = arguments(__doc__)
parser.add_argument("--keep", type=Path, help="a folder for the store and the work folder, to reuse their cache")
options = parser.parse_args()
corpus = options.data / "domain/ohsumed/corpus.jsonl.zst"
pairs = [line.split("\t") for line in read_text(options.data / "phrases/ohsumed-abbreviations.tsv").splitlines()]


def scores(phrases, nearest_words):
    """A phrase that has no vector counts as a miss."""
    nearest = [nearest_words(phrase) for phrase, _ in pairs]
    return {
        "Phrases": len(phrases),
        "Listed phrases found, %": 100 * np.mean([phrase in phrases for phrase, _ in pairs]),
        **{
            f"Abbreviation among the {k} nearest words, %": 100
            * np.mean([short in near[:k] for (_, short), near in zip(pairs, nearest, strict=True)])
            for k in (1, 10)
        },
    }


def of_lexloom(model):
    return scores(set(model.phrases), lambda phrase: [word for word, _ in model.neighbors(phrase, phrases=False)])


def of_gensim(tokens, folder, settings):
    """Its phrases are those of any pass. Its vectors are skip-gram's, on the text with the phrases joined."""
    lines, found = [line.split() for line in read_text(tokens).splitlines()], set()
    for _ in range(PASSES):
        learned = Phrases(lines, connector_words=ENGLISH_CONNECTOR_WORDS, **settings).freeze()
        found |= {phrase.replace("_", " ") for phrase in learned.phrasegrams}
        lines = [learned[line] for line in lines]
    (joined := folder / "joined.txt").write_text("".join(" ".join(line) + "\n" for line in lines), encoding="utf-8")
    keyed, *_ = gensim_word2vec(joined, 1, sg=1, epochs=10, sample=1e-4)

    def nearest_words(phrase):
        key = phrase.replace(" ", "_")
        return [word for word, _ in keyed.most_similar(key, topn=1000) if "_" not in word] if key in keyed else []

    return scores(found, nearest_words)


with scratch() as temporary:
    folder, columns = options.keep or temporary, {}
    for name, settings in {"lexloom": {}, "lexloom, no phrases": {"phrases.max_size": 0}}.items():
        run = lexloom(["run", corpus, "--name", "phrases", "--new-space"], folder, {"threads": 1, **settings})
        columns[name] = of_lexloom(load(run.summary["path"]))
    lexloom(["tokenize", corpus, "-o", tokens := temporary / "tokens.txt"], folder)
    print_table("Ohsumed", columns | {name: of_gensim(tokens, temporary, given) for name, given in PEERS.items()})
