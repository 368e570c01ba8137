"""Sentences and their topics, sorted by topic as files often are."""

import numpy as np

from support.corpora import TOPIC_OF, TOPICS, sentences

TEXTS = sorted(sentences(300, 11), key=lambda text: max(TOPIC_OF.get(word, "") for word in text.lower()[:-1].split()))
LABELS = np.array([TOPICS.index(max(TOPIC_OF.get(word, "") for word in text.lower()[:-1].split())) for text in TEXTS])
