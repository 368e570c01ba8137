"""A Hugging Face model behind the same interface, run by ONNX Runtime."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, cast

import numpy as np

from lexloom._utils.arrays import Floats, Integers, offsets_of, reduce_runs, unit_rows
from lexloom.corpus.columns import text_column
from lexloom.errors import InputError
from lexloom.model.embeddings import text_batches
from lexloom.model.sentences import Pooling

TOKENIZER, NETWORKS = "tokenizer.json", ("onnx/model.onnx", "model.onnx")
_CONFIGS = "tokenizer_config.json", "sentence_bert_config.json", "1_Pooling/config.json"
PASSAGE = 256  # pieces, if the model names no smaller limit
BATCH_PIECES, TEXTS_AT_ONCE = 2048, 256


def _download(name: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download

    wanted = [TOKENIZER, *_CONFIGS, *NETWORKS, *(f"{network}_data" for network in NETWORKS)]
    try:
        return Path(snapshot_download(name, revision=revision, allow_patterns=wanted))
    except Exception as error:  # of its HTTP client, or of its cache
        problem = str(error).strip().partition("\n")[0]
        raise InputError(f"{name} is no folder here, and Hugging Face does not give it ({problem}).") from None


def _config(file: Path) -> Any:
    return json.loads(file.read_bytes()) if file.exists() else {}


class Transformer:
    """A transformer is loaded by its name on Hugging Face, such as `Xenova/all-MiniLM-L6-v2`, or from a folder."""

    def __init__(self, name: str | Path, revision: str | None = None, threads: int = 0) -> None:
        try:
            import onnxruntime
            import tokenizers
        except ImportError:
            raise InputError(f'{name} would be a transformer. Install lexloom with its extra "transformer".') from None
        is_local = Path(name).is_dir()
        folder = Path(name).absolute() if is_local else _download(str(name), revision)
        network = next((folder / file for file in NETWORKS if (folder / file).exists()), None)
        if not (network and (folder / TOKENIZER).exists()):
            raise InputError(f"{name} must have {TOKENIZER} and {' or '.join(NETWORKS)}. Choose an ONNX export of it.")
        self.label, self._network = str(folder if is_local else name), network
        self.revision = None if is_local else folder.name
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        onnxruntime.disable_telemetry_events()
        try:
            self._session = onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
            self._tokenizer = tokenizers.Tokenizer.from_file(str(folder / TOKENIZER)).compile()
            own, sentences, pooling = (_config(folder / file) for file in _CONFIGS)
        except Exception as error:  # each library has its own
            raise InputError(f"Cannot load the transformer {name}: {error}") from None
        self._takes_first = bool(pooling.get("pooling_mode_cls_token"))
        marked, [bare] = self._tokenizer.encode("a", padding=None).ids, self._pieces(["a"])
        self._start, self._end = marked[: marked.index(bare[0])], marked[marked.index(bare[0]) + len(bare) :]
        longest = sentences.get("max_seq_length") or min(own.get("model_max_length", PASSAGE), PASSAGE)
        self._room = int(longest) - len(self._start) - len(self._end)
        if len(shape := next(self._states([bare]))[1].shape) != 2:
            raise InputError(f"{name} does not give a vector for each token. Choose a feature-extraction export of it.")
        self.dim: int = shape[1]

    def __repr__(self) -> str:
        return f"<Transformer {self.label}: {self.dim} dimensions>"

    @property
    def space(self) -> str:
        """This is a hash of the weights, since vectors compare only with those of the same weights."""
        import xxhash

        return xxhash.xxh3_64_hexdigest(np.memmap(self._network, mode="r").data)[:12]

    def _pieces(self, texts: list[str]) -> list[list[int]]:
        options: Any = {"add_special_tokens": False, "encode_special_tokens": True, "padding": None, "truncation": None}
        return [list(found.ids) for found in self._tokenizer.encode_batch(texts, **options)]

    def _states(self, passages: Sequence[list[int]]) -> Iterator[tuple[int, Floats]]:
        """Yield each passage's index and its tokens' vectors, markers included. Like lengths run together."""
        order = iter(sorted(range(len(passages)), key=lambda at: -len(passages[at])))
        for first in order:
            batch = [first, *islice(order, BATCH_PIECES // (len(passages[first]) + 2))]
            rows = [self._start + passages[at] + self._end for at in batch]
            mask = np.arange(len(rows[0])) < np.array(list(map(len, rows)))[:, None]
            ids = np.zeros(mask.shape, np.int64)
            ids[mask] = list(chain.from_iterable(rows))
            feed = {"input_ids": ids, "attention_mask": mask.astype(np.int64), "token_type_ids": np.zeros_like(ids)}
            states = self._session.run(None, {each.name: feed[each.name] for each in self._session.get_inputs()})[0]
            yield from ((at, vectors[: len(row)]) for at, vectors, row in zip(batch, states, rows, strict=True))

    def _passages(self, texts: Sequence[list[int]]) -> tuple[list[list[int]], Integers]:
        """Cut each text into equal passages that fit the model. Give them, and the offset of each text's first."""
        counts = [-(-len(pieces) // self._room) for pieces in texts]
        cut = (
            pieces[len(pieces) * at // count : len(pieces) * (at + 1) // count]
            for pieces, count in zip(texts, counts, strict=True)
            for at in range(count)
        )
        return list(cut), offsets_of(counts)

    def encode(self, texts: Iterable[str] | str, pooling: Pooling | None = None) -> Floats:
        """Give unit vectors by the model's own pooling, ignoring `pooling`. A long text is its passages' mean."""
        parts = []
        for batch in text_batches(texts):
            passages, offsets = self._passages(self._pieces(text_column(batch).to_list()))
            pooled = np.zeros((len(passages), self.dim), np.float32)
            for at, vectors in self._states(passages):
                pooled[at] = vectors[0] if self._takes_first else vectors.mean(axis=0)
            parts.append(unit_rows(reduce_runs(unit_rows(pooled), np.arange(len(pooled)), offsets, np.add)))
        return cast(Floats, parts[0][0]) if isinstance(texts, str) else np.concatenate(parts)

    def in_contexts(
        self, texts: Iterable[Sequence[str]], m: float | None = None, pooled: bool = False
    ) -> Iterator[Floats]:
        """Yield for each text a unit row per token, the mean of its pieces. `m` and `pooled` do not apply."""
        remaining = iter(texts)
        while batch := list(islice(remaining, TEXTS_AT_ONCE)):
            words = [self._pieces([f" {token}" for token in tokens]) for tokens in batch]
            passages, offsets = self._passages([list(chain.from_iterable(pieces)) for pieces in words])
            states, start = dict(self._states(passages)), len(self._start)
            for pieces, first, end in zip(words, offsets, offsets[1:], strict=False):
                inner = [states[at][start : start + len(passages[at])] for at in range(first, end)]
                rows = np.concatenate([np.zeros((0, self.dim), np.float32), *inner])
                yield unit_rows(reduce_runs(rows, np.arange(len(rows)), offsets_of(list(map(len, pieces))), np.add))

    def in_context(self, tokens: Sequence[str] | str, m: float | None = None, pooled: bool = False) -> Floats:
        """Give a unit row for each token of one text. A string is split at spaces."""
        return next(self.in_contexts([tokens.split() if isinstance(tokens, str) else tokens]))

    def known_tokens(self, texts: list[str]) -> tuple[int, int]:
        pieces = list(chain.from_iterable(self._pieces(texts)))
        unknown = {self._tokenizer.token_to_id(name) for name in ("[UNK]", "<unk>")}
        return sum(piece not in unknown for piece in pieces), len(pieces)
