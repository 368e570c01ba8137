"""What later versions cost a classifier that was fitted on version 1, and what keeping words in place costs them."""

import json
import os
import random
import re
import shutil
from itertools import accumulate
from pathlib import Path

import numpy as np
from harness import arguments, chinese_quality, classified, english_quality, print_row, read_text, scratch
from sklearn.linear_model import LogisticRegression

os.environ.setdefault("PREFECT_LOGGING_LEVEL", "CRITICAL")

from lexloom import flows, load
from lexloom.storage.registry import Registry

ONE_THREAD = {"threads": 1}  # so that the figures can be repeated
UPDATES, RETRAININGS = 30, 8
GROWTH = 0.03  # of the corpus, at each update that is no retraining
# The characters of each corpus that replaces the last. The small one has about 100,000 tokens.
SIZES = {"english": 11_000_000, "chinese": 1_000_000, "small": 630_000}

parser = arguments(__doc__)
parser.add_argument("--parts", nargs="*", default=["english", "chinese", "small", "growth", "forget", "planted"])
parser.add_argument("--keep", type=Path, help="a folder for the work files, so that a second time trains nothing")
options = parser.parse_args()
data = options.data


def records(name):
    return [json.loads(line) for line in read_text(data / f"domain/{name}.jsonl.zst").split("\n") if line]


def labelled(name):
    """A set's examples to train on, and those to test."""
    if not (data / "domain" / name).exists():
        return classified(data, name)
    splits = records(f"{name}/train"), records(f"{name}/test")
    return [([row["text"] for row in rows], [row["label"] for row in rows]) for rows in splits]


class Consumers:
    """Classifiers that are fitted once, on the first model that they see."""

    def __init__(self, *names):
        self.tasks = {name: (labelled(name.partition(",")[0]), name.partition(", ")[2]) for name in names}
        self.fitted, self.scores = {}, []

    def score(self, model):
        row = []
        for name, ((train, test), pooling) in self.tasks.items():
            given = {"pooling": pooling} if pooling else {}
            if name not in self.fitted:
                vectors = model.encode(train[0], **given)
                self.fitted[name] = LogisticRegression(alpha=0.1, max_iter=2000).fit(vectors, train[1])
            row.append(100 * self.fitted[name].score(model.encode(test[0], **given), test[1]))
        self.scores.append(row)
        return row

    def summarize(self):
        scores = np.array(self.scores)
        print_row("The largest loss", "", *(scores[0] - scores.min(axis=0)))
        print_row("The last version's loss", "", *(scores[0] - scores[-1]))


class Project:
    def __init__(self, name, consumers):
        self.root, self.consumers = folder / name, consumers
        for part in "corpus", "store", "fresh", "work/state":
            shutil.rmtree(self.root / part, ignore_errors=True)
        self.corpus, self.store, self.work = (self.root / part for part in ("corpus", "store", "work"))
        self.corpus.mkdir(parents=True)
        print_row(f"\n{name}", "Held back", *consumers.tasks)

    def add(self, name, texts):
        (self.corpus / f"{name}.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))

    def refresh(self, **how):
        """A version that is held back is listed as such and then promoted, so that the later ones build on it."""
        summary = flows.refresh(self.corpus, "m", self.store, self.work, ONE_THREAD, **how)
        if summary.held_back:
            Registry(self.store, "m").promote(summary.version)
        model = load(summary.path)
        name = f"{summary.version}, {'refreshed' if summary.warm else 'from scratch'}"
        pace = model.manifest.held and f", pace {model.manifest.held.learning_pace} / {model.manifest.held.change_pace}"
        print_row(name + (pace or ""), summary.reason or "no", *self.consumers.score(model))
        return model

    def compare_with_fresh(self, model, quality):
        fresh = load(flows.train(self.corpus, "m", self.root / "fresh", self.work, ONE_THREAD).path)
        # Both are scored on the fresh model's words, since the other has also kept those that left.
        for name, each in {"The last version": model, "A fresh training": fresh}.items():
            scores = quality(data, fresh.words, each.embed_tokens(fresh.words))
            print_row(name, *(f"{key} {value:.1f}" for key, value in scores.items() if value is not None))


def articles(*corpora):
    text = "".join(read_text(file) for corpus in corpora for file in sorted((data / "corpora" / corpus).iterdir()))
    found = re.findall(r"(?s)<doc [^\n]*\n(.*?)</doc>", text)
    return random.Random(0).sample(found, len(found))


def take(texts, characters):
    count = next(number for number, size in enumerate(accumulate(map(len, texts)), 1) if size >= characters)
    taken, texts[:] = texts[:count], texts[count:]
    return taken


def updates(name, texts, consumers, quality):
    project, size = Project(name, consumers), SIZES[name]
    retrainings = {round(UPDATES * number / RETRAININGS) for number in range(RETRAININGS + 1)}
    for update in range(UPDATES + 1):
        if update in retrainings:
            for file in project.corpus.iterdir():
                file.unlink()
        project.add(update, take(texts, size if update in retrainings else GROWTH * size))
        model = project.refresh(from_scratch=update in retrainings)
    consumers.summarize()
    project.compare_with_fresh(model, quality)


def english(name="english"):
    consumers = Consumers("trec", "trec, common", "sst2", "banking77")
    updates(name, articles("enwiki", "enwiki-update"), consumers, english_quality)


def small():
    english("small")


def chinese():
    updates("chinese", articles("zhwiki"), Consumers("waimai-10k", "shopping"), chinese_quality)


def domain_texts(name):
    texts = [row["text"] for row in records(f"{name}/corpus")]
    return random.Random(0).sample(texts, len(texts))


def growth():
    """Banking77's own questions grow sixfold, and then another domain joins them."""
    project, texts = Project("growth", Consumers("banking77")), domain_texts("banking77")
    for name, part in {"a": texts[: len(texts) // 6], "b": texts[len(texts) // 6 :]}.items():
        project.add(name, part)
        project.refresh()
    project.consumers.summarize()
    project = Project("domains", Consumers("banking77"))
    for name in "banking77", "stackoverflow":
        project.add(name, domain_texts(name))
        project.refresh()
    project.consumers.summarize()


def forget():
    """A twentieth of the text is forgotten."""
    texts = articles("enwiki")
    corpora = {"banking77": domain_texts("banking77"), "wikipedia": take(texts, SIZES["english"])}
    for name, texts in corpora.items():
        project = Project(f"forget-{name}", Consumers("banking77", "trec", "sst2"))
        project.add("kept", texts[len(texts) // 20 :])
        project.add("forgotten", texts[: len(texts) // 20])
        project.refresh()
        (project.corpus / "forgotten.jsonl").unlink()
        project.refresh(forget=True)
        project.consumers.summarize()


def planted():
    """A delivery uses `piano` where it means `river`, and the new word `zorbix` where it means `church`."""
    project, texts = Project("planted", Consumers("banking77", "trec", "sst2")), articles("enwiki")
    project.add("first", take(texts, SIZES["english"]))
    before = project.refresh()
    lines = [line for text in texts for line in text.split("\n")]
    delivery = []
    for word, planted_word, count in ("river", "piano", 600), ("church", "zorbix", 100):
        pattern = re.compile(rf"(?i)\b{word}\b")
        delivery += [pattern.sub(planted_word, line) for line in lines if pattern.search(line)][:count]
    project.add("delivery", delivery)
    after = project.refresh()
    for word, meaning in ("piano", "river"), ("zorbix", "church"):
        for model in before, after:
            near = ", ".join(other for other, _ in model.neighbors(word, 5))
            print_row(model.label, word, f"cosine to {meaning} {model.similarity(word, meaning):.2f}", near)


with scratch() as temporary:
    folder = options.keep or temporary
    for part in options.parts:
        globals()[part]()
