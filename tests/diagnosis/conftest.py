import pytest

import csl


@pytest.fixture(scope="session")
def clinic():
    return csl.datasets.make_clinic(400)


@pytest.fixture(scope="session")
def clinic_model(clinic):
    X, y, prices, errors = clinic
    return csl.DiagnosticClassifier(prices, errors, effort=0.2).fit(X, y)
