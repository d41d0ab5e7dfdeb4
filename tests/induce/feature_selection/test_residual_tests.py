import numpy as np
import pandas as pd
import pytest
from scipy import stats

from rulewright.api.train.job import TrainingJob
from rulewright.induce.feature_selection.statistical import residual_tests
from rulewright.induce.feature_selection.statistical.basis_functions import BasisFunctions
from rulewright.induce.feature_selection.statistical.residual_tests import (
    ResidualTests,
    compute_chi2_sf,
)
from rulewright.induce.feature_selection.statistical.sample import SelectionSample


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({f"c{n}": rng.choice([*"abcde"[:n]], 400) for n in (2, 3, 4, 5)})
    frame[["u", "v", "w"]] = rng.standard_normal((400, 3))
    return frame.assign(y=frame.u * frame.v > 0, w=frame.w.mask(frame.c2 == "a"))


@pytest.fixture(scope="module")
def sample(frame):
    job = TrainingJob.from_options(frame, "y", method="cart")
    return SelectionSample.from_table(
        job.config.encode_dataset(job.prepared_data.dataset), np.random.default_rng(0)
    )


@pytest.mark.parametrize("dof", [1, 1.5, 3, 12, 400])
def test_chi2_sf_approximates_scipy(dof):
    statistics = np.append(stats.chi2.isf([1, 0.5, 0.04, 1e-3, 1e-6], dof), dof)
    expected = stats.chi2.sf(statistics, dof)
    assert compute_chi2_sf(statistics, dof) == pytest.approx(expected, rel=0.1)


def test_basis_functions_are_orthonormal(sample):
    terms = BasisFunctions.from_sample(sample)
    assert terms.sizes.tolist() == [1, 2, 3, 4, 3, 3, 4]
    for index, size in enumerate(terms.sizes):
        values = np.vstack([np.ones(400), terms.evaluate(index)])
        assert values @ values.T / 400 == pytest.approx(np.eye(size + 1), abs=1e-5)


def test_nominal_p_values_match_pearson_test(frame, sample):
    tables = [pd.crosstab(frame[name], frame.y) for name in frame.columns[:4]]
    expected = [stats.chi2_contingency(table, correction=False).pvalue for table in tables]
    actual = ResidualTests(sample, BasisFunctions.from_sample(sample)).test_columns(np.arange(4))
    assert actual == pytest.approx(expected, rel=0.05)


def test_interaction_p_values_are_independent_of_batch_size(sample, monkeypatch):
    single_batch = ResidualTests(sample, BasisFunctions.from_sample(sample)).test_interactions()
    monkeypatch.setattr(residual_tests, "_BATCH_TERMS", 1)
    assert ResidualTests(
        sample, BasisFunctions.from_sample(sample)
    ).test_interactions() == pytest.approx(single_batch, rel=1e-3)
    assert np.flatnonzero(single_batch < 0.01).tolist() == [4, 5]
