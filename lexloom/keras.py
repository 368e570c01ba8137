"""Start a Keras 3 model from lexloom's vectors. It holds only Keras's own layers, so it loads without lexloom."""

import warnings
from typing import Any, Literal, get_args

import keras
import numpy as np

from lexloom._utils.arrays import Floats, filled_rows, unit_rows
from lexloom.errors import InputError
from lexloom.model.matrix import Matrix

__all__ = ["Forgetting", "ForgettingWarning", "embedding_layer", "fit"]

Mode = Literal["frozen", "tuned", "two-stage"]
RATE, FINE_RATE = 1e-3, 1e-4
_STAGES = {"frozen": [(False, RATE)], "tuned": [(True, RATE)], "two-stage": [(False, RATE), (True, FINE_RATE)]}


def embedding_layer(matrix: Matrix, trainable: bool = False, **options: Any) -> Any:
    """Build a `keras.layers.Embedding` with the matrix's rows. `options` are that layer's, such as `mask_zero`."""
    if options.get("mask_zero") and matrix.weights[0].any():
        raise InputError("mask_zero would hide the word at index 0. Keep that index for padding.")
    layer = keras.layers.Embedding(
        *matrix.weights.shape, embeddings_initializer="zeros", trainable=trainable, **options
    )
    layer.build()
    layer.set_weights([matrix.weights])
    return layer


def _embeddings_in(model: Any) -> list[Any]:
    found = [model] if isinstance(model, keras.layers.Embedding) else []
    return found + [layer for part in getattr(model, "layers", []) for layer in _embeddings_in(part)]


def _the_embedding(model: Any) -> Any:
    if len(layers := _embeddings_in(model)) != 1:
        raise InputError(f"The model has {len(layers)} Embedding layers. Give the one to use as layer=.")
    return layers[0]


class ForgettingWarning(UserWarning):
    """Training has moved the words far from where they started, and from the words that it never saw."""


class Forgetting(keras.callbacks.Callback):  # type: ignore[misc]
    """This callback logs `embedding_cosine` each epoch: the mean cosine of the changed rows to their start."""

    def __init__(self, layer: Any = None, threshold: float = 0.8) -> None:
        super().__init__()
        self.layer, self.threshold, self.cosines = layer, threshold, list[float]()
        self._start: Floats | None = None

    def on_train_begin(self, logs: Any = None) -> None:
        self.layer = self.layer or _the_embedding(self.model)
        if self._start is None:  # a second stage still compares with the first's start
            self._start = self.layer.get_weights()[0]

    def on_epoch_end(self, epoch: int, logs: dict[str, float] | None = None) -> None:
        assert self._start is not None
        now = self.layer.get_weights()[0]
        moved = filled_rows(self._start) & filled_rows(now - self._start)
        cosine = (
            float((unit_rows(now[moved]) * unit_rows(self._start[moved])).sum(axis=1).mean()) if moved.any() else 1.0
        )
        if cosine < self.threshold <= min(self.cosines, default=1):
            message = (
                f"The embedding's cosine to its start is down to {cosine:.2f}. Freeze it, or lower the learning rate."
            )
            warnings.warn(message, ForgettingWarning, stacklevel=2)
        self.cosines.append(cosine)
        if logs is not None:
            logs["embedding_cosine"] = cosine


def _lengths(data: Any) -> set[int | None]:
    """How many rows each array in `data` has, with None for anything else. Sparse and ragged ones have no `len`."""
    shapes = (list(getattr(part, "shape", [])) for part in keras.tree.flatten(data) if part is not None)
    return {int(shape[0]) if shape else None for shape in shapes}


def _strings_as_objects(part: Any) -> Any:
    """Keras refuses NumPy's and pandas's own types of string."""
    if getattr(getattr(part, "dtype", None), "kind", None) not in ("U", "O"):
        return part
    array = np.asarray(part)
    return array.astype(object) if array.dtype.kind == "U" else array


def _as_arrays(x: Any, y: Any = None, weights: Any = None) -> Any:
    """Make an array of each list of examples. Keras would take a list for several inputs, and some lists are."""
    examples = _lengths((x, y, weights))
    if len(examples) > 1:
        examples = {len(y)} if isinstance(y, list | tuple) else _lengths(y)

    def stacked(part: Any) -> Any:
        is_examples = isinstance(part, list | tuple) and (len(part) in examples or None in _lengths(part))
        return np.asarray(part) if is_examples else part

    return keras.tree.map_structure(_strings_as_objects, (stacked(x), stacked(y), stacked(weights)))


def _split(data: Any, share: float, seed: int) -> list[Any]:
    """Split off validation data at random. Keras would take the last rows, and files are often sorted by label."""
    # Keras has no public way to pick rows, and this is how its own `fit` does so for every kind of array.
    from keras.src.trainers.data_adapters.array_slicing import can_slice_array, convert_to_sliceable

    if not all(map(can_slice_array, keras.tree.flatten(data))):
        raise InputError("Only arrays and tensors can be split. Give validation_data with a dataset, to stop early by.")
    if len(lengths := _lengths(data)) != 1:
        found = " and ".join(sorted(map(str, lengths)))
        raise InputError(f"x, y and sample_weight must have a row for each example, but they have {found} rows.")
    examples = lengths.pop() or 0
    if not 0 < share < 1 or (held_out := max(round(share * examples), 1)) >= examples:
        raise InputError(f"A validation_split of {share} cannot divide {examples:,} examples into two parts.")
    sliceables = convert_to_sliceable(data)

    def rows(chosen: Any) -> Any:
        return keras.tree.map_structure(lambda part: None if part is None else part[chosen], sliceables)

    return [rows(chosen) for chosen in np.split(np.random.default_rng(seed).permutation(examples), [held_out])]


def fit(
    model: Any,
    x: Any,
    y: Any = None,
    mode: Mode = "two-stage",
    *,
    loss: Any = "sparse_categorical_crossentropy",
    metrics: Any = ("accuracy",),
    layer: Any = None,
    validation_data: Any = None,
    validation_split: float = 0.1,
    epochs: int = 30,
    patience: int = 3,
    seed: int = 0,
    callbacks: Any = (),
    **options: Any,
) -> dict[str, list[float]]:
    """Compile with Adam and train, leaving the model with its best weights by validation loss. Gives the history.

    `frozen` and `tuned` train at 1e-3. `two-stage` is `frozen`, and then goes on unfrozen at 1e-4. Each stage has
    up to `epochs`. `x` and `y` are whatever `model.fit` takes, or lists of examples. `options` go to `model.fit`.
    """
    if mode not in get_args(Mode):
        raise InputError(f"mode is one of {', '.join(get_args(Mode))}, not {mode!r}.")
    data = _as_arrays(x, y, options.pop("sample_weight", None))
    if validation_data is None:
        validation_data, data = _split(data, validation_split, seed)
    elif isinstance(validation_data, list | tuple):
        validation_data = _as_arrays(*validation_data)
    x, y, options["sample_weight"] = data
    if metrics is not None and not isinstance(metrics, dict):
        metrics = [metrics] if isinstance(metrics, str) else list(metrics)
    layer = layer or _the_embedding(model)
    watching = [] if any(isinstance(each, Forgetting) for each in callbacks) else [Forgetting(layer)]
    history, lowest, best = dict[str, list[float]](), np.inf, list[Any]()
    for trainable, rate in _STAGES[mode]:
        layer.trainable = trainable
        model.compile(keras.optimizers.Adam(rate), loss, metrics=metrics)
        stopping = keras.callbacks.EarlyStopping(patience=patience, restore_best_weights=True)
        everyone = [*watching, *callbacks, stopping]
        logs = model.fit(x, y, validation_data=validation_data, epochs=epochs, callbacks=everyone, **options).history
        for name, values in (logs | {"learning_rate": [rate] * len(logs["loss"])}).items():
            history.setdefault(name, []).extend(values)
        if min(logs["val_loss"]) < lowest:
            lowest, best = min(logs["val_loss"]), [(weight, weight.numpy()) for weight in model.weights]
    for weight, value in best:
        weight.assign(value)
    return history
