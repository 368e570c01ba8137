"""Made-up corpora whose right answers are known."""

import bz2
import gzip
import io
import itertools
import json
import lzma
import random
import tarfile
import zipfile

from fsspec.compression import compr

TOPICS = ["fruit", "metal", "river", "sport", "music", "cloud"]
_SYLLABLES = [a + b for a in "bdgklmnprstvz" for b in "aeiou"]
_NAMES = random.Random(0).sample(["".join(parts) for parts in itertools.product(_SYLLABLES, repeat=3)], 180)
# A word's spelling says nothing of its topic, except in FAMILIES, where the stem does.
WORDS = {topic: _NAMES[number::6] for number, topic in enumerate(TOPICS)}
FAMILIES = {topic: [topic + ending for ending in ("", "s", "ing", "ed", "er")] for topic in TOPICS}
TOPIC_OF = {word: topic for topic in TOPICS for word in WORDS[topic] + FAMILIES[topic]}


def sentences(count, seed=0):
    """Each sentence keeps to one topic."""
    rng = random.Random(seed)
    made = []
    for _ in range(count):
        topic = rng.choice(TOPICS)
        words = rng.choices([*WORDS[topic], *FAMILIES[topic], "the", "the", "of", "and"], k=rng.randint(8, 24))
        made.append(" ".join(words).capitalize() + ".")
    return made


def write_corpus(folder, files=3, lines=600):
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(files):
        (folder / f"part-{number}.txt").write_text("\n".join(sentences(lines, number)) + "\n")
    return folder


def topic_purity(embeddings):
    """The share of words' five nearest neighbours that are of their topic."""
    same = [
        TOPIC_OF.get(near) == topic for word, topic in TOPIC_OF.items() for near, _ in embeddings.neighbors(word, 5)
    ]
    return sum(same) / len(same)


def zstd(data, path):
    with compr["zstd"](path, mode="wb") as file:
        file.write(data)
    return path.read_bytes()


PACKERS = {
    "": lambda data, path: data,
    ".gz": lambda data, path: gzip.compress(data),
    ".bz2": lambda data, path: bz2.compress(data),
    ".xz": lambda data, path: lzma.compress(data),
    ".zst": zstd,
}


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    data = content.encode() if isinstance(content, str) else content
    path.write_bytes(PACKERS.get(path.suffix.lower(), PACKERS[""])(data, path))
    return path


def save_records(path, texts):
    return save(path, "".join(json.dumps({"id": f"d{n}", "text": text}) + "\n" for n, text in enumerate(texts)))


def archive(kind, text="Some words\n" * 2000, member="a.txt"):
    packed, data = io.BytesIO(), text.encode()
    if kind == "zip":
        with zipfile.ZipFile(packed, "w") as out:
            out.writestr(member, data)
    else:
        entry = tarfile.TarInfo(member)
        entry.size = len(data)
        with tarfile.open(fileobj=packed, mode="w") as out:
            out.addfile(entry, io.BytesIO(data))
    return packed.getvalue()


def plant(folder, word, documents, topic="metal"):
    """Add a file in which `word` stands in so many sentences of one topic, among sentences of all topics."""
    lines = sentences(12 * documents, word)
    for at in [at for at, line in enumerate(lines) if topic in line.lower()][:documents]:
        lines[at] = lines[at].replace(" ", f" {word} ", 1)
    return save_records(folder / f"planted-{len(word)}.jsonl", lines)
