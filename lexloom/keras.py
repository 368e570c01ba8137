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


def _split(x: Any, y: Any, share: float, seed: int) -> list[Any]:
    """Split off validation data at random. Keras would take the last rows, and files are often sorted by label."""
    if y is None:
        raise InputError("Give validation_data with a dataset, to stop early by.")
    inputs = [x] if isinstance(x, list) and np.ndim(x[0]) < 2 else keras.tree.flatten(x)
    if {len(part) for part in inputs} != {len(y)}:
        raise InputError(f"x and y must have a row for each example, and y has {len(y):,}.")
    order = np.random.default_rng(seed).permutation(len(y))

    def rows(data: Any, chosen: Any) -> Any:
        is_several = isinstance(data, dict) or (isinstance(data, list | tuple) and len(data) != len(y))
        return keras.tree.map_structure(lambda part: part[chosen], data) if is_several else np.asarray(data)[chosen]

    return [(rows(x, chosen), rows(y, chosen)) for chosen in np.split(order, [max(round(share * len(y)), 1)])]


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
    up to `epochs`. `options` go to `model.fit`.
    """
    if mode not in get_args(Mode):
        raise InputError(f"mode is one of {', '.join(get_args(Mode))}, not {mode!r}.")
    if validation_data is None:
        if "sample_weight" in options:
            raise InputError("Give validation_data with sample_weight, so that each weight stays with its row.")
        validation_data, (x, y) = _split(x, y, validation_split, seed)
    layer = layer or _the_embedding(model)
    watching = [] if any(isinstance(each, Forgetting) for each in callbacks) else [Forgetting(layer)]
    history, lowest, best = dict[str, list[float]](), np.inf, list[Any]()
    for trainable, rate in _STAGES[mode]:
        layer.trainable = trainable
        model.compile(
            keras.optimizers.Adam(rate), loss, metrics=[metrics] if isinstance(metrics, str) else list(metrics)
        )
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
