"""The part that all the estimators of probabilities share."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin

from csl._estimator.tables import training_table
from csl._input.targets import label_array, training_labels
from csl._input.weights import row_weights


class ProbabilityClassifier(ClassifierMixin, BaseEstimator, ABC):
    """A classifier whose subject is ``predict_proba``."""

    @abstractmethod
    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The probability of each of ``classes_``."""

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class. To weigh costs, use :class:`~csl.DirectDecisionClassifier`."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _read_training(
        self, X: Any, y: Any, sample_weight: Any
    ) -> tuple[Any, NDArray[np.intp], NDArray[np.float64]]:
        """Set ``classes_``. Return the table, each row's index among the classes, and the weights."""
        X = training_table(self, X)
        weights = row_weights(sample_weight, X.shape[0])
        classes, codes = training_labels(y, weights)
        self.classes_ = label_array(classes)
        return X, codes, weights

    def _base_rates(self, codes: NDArray[np.intp], weights: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.bincount(codes, weights, len(self.classes_)) / weights.sum()
