"""Sentences and their topics, sorted by topic as files often are, and the downstream guide run on them."""

import re
from pathlib import Path

import numpy as np

from support.corpora import TOPIC_OF, TOPICS, sentences

TEXTS = sorted(sentences(300, 11), key=lambda text: max(TOPIC_OF.get(word, "") for word in text.lower()[:-1].split()))
LABELS = np.array([TOPICS.index(max(TOPIC_OF.get(word, "") for word in text.lower()[:-1].split())) for text in TEXTS])


def run_guide(until=None):
    """Run the guide's examples, as far as the heading `until`, and return the names that they define."""
    guide = "".join(
        (Path(__file__).parents[2] / f"docs/{page}.md").read_text("utf-8") for page in ("downstream", "frameworks")
    )
    names = {"texts": TEXTS, "labels": LABELS % 2}
    for example in re.findall(r"(?s)```python\n(.*?)```", guide[: guide.index(until)] if until else guide):
        exec(example.replace('"reviews"', '"model"'), names)
    return names
