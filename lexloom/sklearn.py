"""Sentence vectors as a step of a scikit-learn pipeline."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from lexloom._utils.arrays import Floats
from lexloom.errors import InputError
from lexloom.loading import Embeddings, load
from lexloom.model.sentences import Pooling
from lexloom.storage.place import Address

__all__ = ["SentenceVectors"]


class SentenceVectors(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """`model` is a loaded model, or a name. A saved pipeline loads the name again, and refuses another space."""

    def __init__(
        self, model: Embeddings | Address, store: Address | None = None, pooling: Pooling | None = None
    ) -> None:
        self.model, self.store, self.pooling = model, store, pooling

    def _load(self, space: str | None) -> Embeddings:
        return self.model if isinstance(self.model, Embeddings) else load(self.model, self.store, space)

    def fit(self, X: Any, y: Any = None) -> Self:
        self._loaded: Embeddings | None = self._load(None)
        self.space_, self.dim_ = self._loaded.space, self._loaded.dim
        return self

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        if isinstance(X, str) or getattr(X, "shape", (0,))[1:] not in ((), (1,)):
            raise InputError("Give a list of texts, or one column of them.")
        self._loaded = self._loaded or self._load(self.space_)
        return self._loaded.encode(np.asarray(X, object).ravel() if hasattr(X, "shape") else X, self.pooling)

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        return np.array([f"lexloom{number}" for number in range(self.dim_)], object)

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_loaded": None}
