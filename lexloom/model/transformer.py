"""A Hugging Face model behind the same interface, run by sentence-transformers."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any, Self, cast

import numpy as np

from lexloom._utils.arrays import Floats, equal_pieces, offsets_of, reduce_runs, unit_rows
from lexloom.corpus.columns import text_column
from lexloom.errors import InputError, LexloomError
from lexloom.model.embeddings import text_batches
from lexloom.model.sentences import Pooling
from lexloom.model.transformer_files import NEEDS_EXTRA, ONNX_FILES, digest_of_files, find_transformer, read_config

PASSAGE = 256  # pieces, if the model names no limit of its own
BATCH_PIECES, TEXTS_AT_ONCE = 2048, 256
ONNX_SPACE_LENGTH = 12  # characters, by which an index shows that an ONNX file encoded it


def _load(folder: Path) -> Any:
    from sentence_transformers import SentenceTransformer
    from transformers.utils import logging

    logging.disable_progress_bar()
    return SentenceTransformer(
        str(folder), trust_remote_code=False, local_files_only=True, model_kwargs={"use_safetensors": True}
    )


def _sums(rows: Floats, lengths: Sequence[int]) -> Floats:
    return unit_rows(reduce_runs(rows, np.arange(len(rows)), offsets_of(lengths), np.add))


def _batches(lengths: Sequence[int]) -> Iterator[list[int]]:
    """Group the indices of like lengths, so that little of a batch is padding."""
    order = iter(sorted(range(len(lengths)), key=lambda at: -lengths[at]))
    return ([first, *islice(order, BATCH_PIECES // (lengths[first] + 2))] for first in order)


class Transformer:
    """A transformer is loaded by its name on Hugging Face, or from a folder."""

    def __init__(self, name: str | Path, revision: str | None = None, threads: int = 0) -> None:
        """`threads` limits PyTorch in the whole process."""
        try:
            import torch
            from tokenizers import Tokenizer
        except ImportError:
            raise InputError(NEEDS_EXTRA.format(name)) from None
        self._files = find_transformer(name, revision)
        self.label, self.revision = self._files.label, self._files.revision
        if threads:
            torch.set_num_threads(threads)
        try:
            self._model = _load(self._files.folder).eval()
            own = self._model.tokenizer
            self._tokenizer = Tokenizer.from_str(getattr(own, "backend_tokenizer", own).to_str())
        except Exception as error:  # Each library has its own.
            raise InputError(f"Cannot load the transformer {name}: {error}") from None
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        marked, [bare] = self._tokenizer.encode("a").ids, self._pieces(["a"])
        self._start, self._end = marked[: marked.index(bare[0])], marked[marked.index(bare[0]) + len(bare) :]
        names_limit = read_config(self._files.folder / "modules.json") and self._model.max_seq_length < np.inf
        longest = self._model.max_seq_length if names_limit else min(self._model.max_seq_length, PASSAGE)
        [prompt] = self._pieces([self._model.prompts.get(self._model.default_prompt_name) or ""])
        self._room = int(longest) - len(self._start) - len(self._end) - len(prompt)
        self._old_pooling: slice | None = None
        self.dim: int = len(self._model.encode("a", show_progress_bar=False))

    @classmethod
    def of_index(cls, name: str, revision: str | None, space: str) -> Self:
        """Load the transformer that built an index, which must still give the index's vectors."""
        model = cls(name, revision)
        if len(space) == ONNX_SPACE_LENGTH:
            named = model._files.named
            network = [named / file for file in ONNX_FILES if (named / file).exists()][:1]
            if revision or digest_of_files(network).startswith(space):
                # Queries must be pooled as the passages were, even where that was not the model's own way.
                takes_first = read_config(named / "1_Pooling/config.json").get("pooling_mode_cls_token")
                model.space, model._old_pooling = space, slice(1 if takes_first else None)
                model._tokenizer.encode_special_tokens = True  # A [SEP] in a text was plain text too.
        if model.space != space:
            raise LexloomError("its weights have changed since the index was built")
        return model

    def __repr__(self) -> str:
        return f"<Transformer {self.label}: {self.dim} dimensions>"

    @cached_property
    def space(self) -> str:
        """This is a hash of the weights, since vectors compare only with those of the same weights."""
        return self._files.digest

    @cached_property
    def whole_words(self) -> list[str]:
        """These are the words that it reads as one piece, in its own order, which is roughly by frequency."""
        numbers = sorted(self._tokenizer.get_vocab(with_added_tokens=False).values())
        spelled = (piece.strip() for piece in self._tokenizer.decode_batch([[number] for number in numbers]))
        words = list(dict.fromkeys(filter(str.isalpha, spelled)))
        # A mark for the space before a word may be a piece of its own, as it is in Chinese.
        blank = self._tokenizer.get_vocab().get("▁", -1)
        found = self._pieces([f" {word}" for word in words])
        return [word for word, pieces in zip(words, found, strict=True) if len(pieces) - pieces.count(blank) == 1]

    def with_bfloat16(self) -> Self:
        """Switch to 16-bit arithmetic if the CPU has it. That is three times as fast, at a cosine of 0.9999."""
        import torch

        if self._model.device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16"):
            self._model.to(torch.bfloat16)
        return self

    def _pieces(self, texts: list[str]) -> list[list[int]]:
        return [found.ids for found in self._tokenizer.encode_batch(texts, add_special_tokens=False)]

    def _edges(self, pieces: int) -> list[int]:
        """Cut a text into equal passages that fit the model."""
        edges: list[int] = equal_pieces(offsets_of([pieces]), self._room)[0].tolist() if pieces else [0]
        return edges

    def _states(self, passages: Sequence[list[int]]) -> list[Floats]:
        """Give the vectors of each passage's tokens, markers included."""
        import torch

        found: dict[int, Floats] = {}
        for batch in _batches(list(map(len, passages))):
            rows = [torch.tensor(self._start + passages[at] + self._end) for at in batch]
            features = {"input_ids": rows, "attention_mask": list(map(torch.ones_like, rows))}
            padded = {key: torch.nn.utils.rnn.pad_sequence(value, batch_first=True) for key, value in features.items()}
            with torch.inference_mode():
                states = self._model[0]({key: value.to(self._model.device) for key, value in padded.items()})
            vectors = states["token_embeddings"].float().cpu().numpy()
            found |= {at: own[: len(row)] for at, own, row in zip(batch, vectors, rows, strict=True)}
        return [found[at] for at in range(len(passages))]

    def _pooled(self, passages: list[str], lengths: list[int]) -> Floats:
        if self._old_pooling:
            rows = [states[self._old_pooling].mean(axis=0) for states in self._states(self._pieces(passages))]
            return np.array(rows) if rows else np.zeros((0, self.dim), np.float32)
        pooled = np.zeros((len(passages), self.dim), np.float32)
        for batch in _batches(lengths):
            texts = [passages[at] for at in batch]
            pooled[batch] = self._model.encode(texts, batch_size=len(batch), show_progress_bar=False)
        return pooled

    def _encode(self, texts: list[str]) -> Floats:
        passages, lengths, counts = [], [], []
        for text, found in zip(texts, self._tokenizer.encode_batch(texts, add_special_tokens=False), strict=True):
            edges, offsets = self._edges(len(found)), found.offsets
            cuts = [0, *(offsets[edge][0] for edge in edges[1:-1]), len(text)] if len(found) else []
            passages += [text[start:end] for start, end in pairwise(cuts)]
            lengths += np.diff(edges).tolist()
            counts.append(len(edges) - 1)
        return _sums(unit_rows(self._pooled(passages, lengths)), counts)

    def encode(self, texts: Iterable[str] | str, pooling: Pooling | None = None) -> Floats:
        """Give unit vectors by the model's own pooling, ignoring `pooling`. A long text is its passages' mean."""
        parts = [self._encode(text_column(batch).to_list()) for batch in text_batches(texts)]
        return cast(Floats, parts[0][0]) if isinstance(texts, str) else np.concatenate(parts)

    def in_contexts(
        self, texts: Iterable[Sequence[str]], m: float | None = None, pooled: bool = False
    ) -> Iterator[Floats]:
        """Yield for each text a unit row per token, the mean of its pieces. `m` and `pooled` do not apply."""
        if not hasattr(self._model[0], "auto_model"):
            raise InputError(f"{self.label} is a static model, so it has no vectors for words in context.")
        remaining = iter(texts)
        while batch := list(islice(remaining, TEXTS_AT_ONCE)):
            words = [self._pieces([f" {token}" for token in tokens]) for tokens in batch]
            joined = (list(chain.from_iterable(pieces)) for pieces in words)
            cut = [[pieces[start:end] for start, end in pairwise(self._edges(len(pieces)))] for pieces in joined]
            states = iter(self._states(list(chain.from_iterable(cut))))
            for pieces, passages in zip(words, cut, strict=True):
                inner = [next(states)[len(self._start) :][: len(passage)] for passage in passages]
                rows = np.concatenate(inner) if inner else self._states([[]])[0][:0]
                yield _sums(rows, list(map(len, pieces)))

    def in_context(self, tokens: Sequence[str] | str, m: float | None = None, pooled: bool = False) -> Floats:
        """Give a unit row for each token of one text. A string is split at spaces."""
        return next(self.in_contexts([tokens.split() if isinstance(tokens, str) else tokens]))

    def known_tokens(self, texts: list[str]) -> tuple[int, int]:
        pieces = list(chain.from_iterable(self._pieces(texts)))
        unknown = {self._tokenizer.token_to_id(name) for name in ("[UNK]", "<unk>")}
        return sum(piece not in unknown for piece in pieces), len(pieces)
