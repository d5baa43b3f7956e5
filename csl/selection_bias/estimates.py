"""What either way of fitting Heckman's model takes and gives."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from csl.selection_bias._linear import Floats


class Sample(NamedTuple):
    """The rows of a fit. The outcome and its terms are those of the rows that were seen."""

    selection: Floats  # [row, term]
    weights: Floats
    groups: NDArray[np.intp] | None
    seen: NDArray[np.bool_]
    outcome: Floats  # [seen row, term]
    y: Floats

    def clustered(self, influence: Floats) -> Floats:
        """The covariance of some estimates, from how far each row moves them [row, estimate].

        The rows of a group move them together, which is the sandwich of Liang and Zeger (1986).
        """
        assert self.groups is not None
        totals = sparse.csr_array((self.weights, (self.groups, np.arange(len(self.groups))))) @ influence
        n_groups = len(np.unique(self.groups[self.weights > 0]))
        return totals.T @ totals * n_groups / (n_groups - 1)


class Estimates(NamedTuple):
    """Each equation has its intercept first. The outcome's ends with the inverse Mills ratio."""

    selection: Floats
    selection_covariance: Floats
    outcome: Floats
    outcome_covariance: Floats
    sigma: float
    rho: float
    #: The standard errors of log(sigma) and of atanh(rho), on whose scales the likelihood is nearly normal.
    scale_errors: tuple[float, float] = (np.nan, np.nan)
    log_likelihood: float | None = None
