"""A folder that model2vec and sentence-transformers load, and that encodes texts nearly as the version does."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from model2vec import StaticModel
from model2vec.persistence import save_pretrained

from lexloom._utils.arrays import Floats, filled_rows, unit_rows
from lexloom.errors import InputError
from lexloom.formats.portable_pieces import folds_case, other_cases, pieces_of, traditional_spellings
from lexloom.formats.portable_tokenizer import steps_of
from lexloom.model.embeddings import Embeddings
from lexloom.model.phrases import spelled

Precision = Literal["float32", "float16", "int8"]
CONFIG, CARD = "config.json", "README.md"
FILES = "model.safetensors", "tokenizer.json", "modules.json", CONFIG
LEAST_AGREEMENT = 0.98  # Below this mean cosine, a classifier that was fitted on our vectors may suffer.
MADE_UP_TEXTS, MADE_UP_WORDS, UNSEEN_SHARE = 1000, 12, 0.08


@dataclass(frozen=True)
class Agreement:
    """The cosines between the export's vectors of some texts and those of the version's `encode`."""

    mean: float
    fifth_percentile: float
    texts: int
    made_up: bool

    def __str__(self) -> str:
        texts = "texts made up of the model's words and some unseen ones" if self.made_up else "of your texts"
        return (
            f"On {self.texts:,} {texts}, its mean cosine to lexloom's encode is {self.mean:.3f}, "
            f"and 95% are above {self.fifth_percentile:.3f}."
        )


def _made_up_texts(model: Embeddings) -> list[str]:
    """A version holds none of its corpus, so draw its words by frequency, and splice a few into unseen ones."""
    random, counts = np.random.default_rng(0), model.vocabulary["count"].to_numpy() + 1.0
    drawn = random.choice(len(model), (MADE_UP_TEXTS, MADE_UP_WORDS), p=counts / counts.sum())

    def word(row: int) -> str:
        if random.random() >= UNSEEN_SHARE:
            return model.words[row]
        first, second = (model.words[int(other)] for other in random.integers(len(model), size=2))
        return first[: (len(first) + 1) // 2] + second[len(second) // 2 :]

    return [spelled([word(row) for row in rows]) for rows in drawn]


def _quantised(rows: Floats) -> tuple[Floats, Floats]:
    """Each row has a scale of its own, since their lengths differ a hundredfold."""
    scales = np.abs(rows).max(axis=1) / 127
    return np.rint(rows / np.where(scales, scales, 1)[:, None]).astype(np.int8), scales


def check_replaceable(folder: Path) -> None:
    """These files have common names, so only an earlier export may be overwritten."""
    if present := [name for name in (*FILES, CARD) if (folder / name).exists()]:
        config = folder / CONFIG
        if not (config.is_file() and b'"lexloom": {' in config.read_bytes()):
            raise InputError(f"{folder / present[0]} would be overwritten. Give -o a new folder.")


class Portable:
    def __init__(
        self, model: Embeddings, precision: Precision = "float32", top: int | None = None, dim: int | None = None
    ) -> None:
        self._model, self._projection = model, model.projection(dim) if dim not in (None, model.dim) else None
        is_folded = folds_case(model)
        steps = steps_of(model.tokenizer, set(model.words), is_folded)
        keys, scores, rows = pieces_of(model, steps.whole, is_folded, top)
        rows, others = self._projected(rows), traditional_spellings(model, keys) | other_cases(model, keys, is_folded)
        for key in others.keys() & keys:  # A spelling that is a piece itself keeps its own row.
            del others[key]
        mapping = np.array([*range(len(keys)), *others.values()], np.int32)
        table, scales = _quantised(rows) if precision == "int8" else (rows.astype(precision), None)
        if not np.isfinite(table).all():
            raise InputError(f"Some of {model.label}'s values are too large for {precision}.")
        self.left_out = steps.left_out
        self.static = StaticModel(
            table,
            steps.tokenizer(dict(zip([*keys, *others], scores[mapping].tolist(), strict=True))),
            {"model_type": "model2vec", "hidden_dim": table.shape[1]},
            normalize=True,
            weights=None if scales is None else scales[mapping],
            token_mapping=mapping if others else None,
            max_length=None,
        )

    def _projected(self, vectors: Floats) -> Floats:
        return vectors if self._projection is None else vectors @ self._projection

    def agreement(self, texts: list[str] | None = None) -> Agreement:
        """Measure on `texts`, or on made-up ones. Texts for which both give zeros are not counted."""
        sample = _made_up_texts(self._model) if texts is None else texts
        ours = unit_rows(self._projected(self._model.encode(sample)))
        theirs = unit_rows(self.static.encode(sample).astype(np.float32)) if sample else ours
        cosines = (ours * theirs).sum(axis=1)[filled_rows(ours) | filled_rows(theirs)]
        if not len(cosines) and texts is not None:
            raise InputError(f"None of those texts has a word that {self._model.label} can use.")
        mean, low = (cosines.mean(), np.percentile(cosines, 5)) if len(cosines) else (0, 0)
        return Agreement(float(mean), float(low), len(cosines), texts is None)

    def save(self, folder: Path, agreement: Agreement) -> list[Path]:
        """Write all but the card."""
        model, static = self._model, self.static
        # A version that is being published has no number yet, and its manifest lies beside these files.
        about = {"space": model.space, "agreement": vars(agreement), "left_out": self.left_out}
        save_pretrained(
            folder,
            static.embedding,
            static.tokenizer,
            {**static.config, "lexloom": about},
            create_model_card=False,
            weights=static.weights,
            mapping=static.token_mapping,
        )
        # safetensors makes its file private, whatever the umask allows.
        (folder / FILES[0]).chmod((folder / CONFIG).stat().st_mode)
        return [folder / name for name in FILES]

    def card(self, agreement: Agreement) -> str:
        model = self._model
        left_out = f" It lacks {', '.join(self.left_out)}." if self.left_out else ""
        return f"""---
library_name: model2vec
pipeline_tag: sentence-similarity
tags: {json.dumps(["model2vec", "sentence-transformers", "static-embeddings"])}
---

# {model.label}

These are static text embeddings of {self.static.dim} dimensions, exported from the lexloom version `{model.label}`.
Their space is `{model.space}`. A model that you fit on them also works on other exports of that space and size.

```python
from model2vec import StaticModel
from sentence_transformers import SentenceTransformer

StaticModel.from_pretrained("this-folder").encode(["some text"])
SentenceTransformer("this-folder").encode(["some text"])
```

The tokeniser here approximates lexloom's, and cuts an unseen word into pieces.{left_out}
{agreement}
"""
