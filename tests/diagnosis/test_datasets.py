import numpy as np
import pytest

from csl.datasets import make_clinic, make_naive_bayes
from csl.exceptions import InputError


def test_naive_bayes_follows_the_paper():
    X, y, prices, errors = make_naive_bayes(20_000, n_tests=3, p=0.2, c=1.5)
    assert (y[:, None] == X).mean(axis=0) == pytest.approx([0.5, 0.2, 0.2], abs=0.01)
    assert y.mean() == pytest.approx(0.5, abs=0.01)
    assert (prices.costs, errors) == ({0: 0.1, 1: 1.5, 2: 1.5}, {(0, 1): 20, (1, 0): 20})


def test_the_clinic_prices_every_column_and_repeats_with_its_seed():
    X, y, prices, errors = make_clinic(300)
    assert list(X) == list(prices.costs)
    assert set(y) == {true for true, _ in errors}
    assert X.blood_pressure.isna().any()
    assert X.equals(make_clinic(300).X)
    assert not np.array_equal(y, make_clinic(300, random_state=1).y)


@pytest.mark.parametrize("arguments", [{"n_cases": 0}, {"n_tests": 0}, {"p": 1.5}, {"c": -1}])
def test_impossible_problems_are_refused(arguments):
    with pytest.raises(InputError, match=f"{next(iter(arguments))} is"):
        make_naive_bayes(**arguments)
