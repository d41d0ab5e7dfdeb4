import numpy as np
import pytest
from oracles import EXPECTED
from scipy import optimize, special, stats

from rulewright.induce.tree.significance import (
    ANOVA,
    CHI_SQUARE,
    ROW_EFFECTS,
    run_significance_test,
)


@pytest.mark.parametrize("shape", [(2, 2), (2, 3), (5, 4), (40, 9)])
@pytest.mark.parametrize("spread", [0.01, 0.2, 0.6])
def test_chi_square_matches_scipy_and_ignores_empty_rows_and_columns(shape, spread):
    table = np.random.default_rng(0).uniform(1 - spread, 1 + spread, shape) * 40
    reference = stats.chi2_contingency(table, correction=False)
    expected = (
        reference.statistic,
        reference.dof,
        stats.chi2.logsf(reference.statistic, reference.dof),
    )
    assert run_significance_test(np.pad(table, 1), CHI_SQUARE) == pytest.approx(expected)


def test_log_p_does_not_underflow():
    statistic, _, log_p = run_significance_test(np.array([[5e4, 10], [10, 5e4]]), CHI_SQUARE)
    assert log_p == pytest.approx(np.log(2) + special.log_ndtr(-np.sqrt(statistic)))


@pytest.mark.parametrize(("count", "size"), [(2, 3), (3, 50), (12, 2000)])
@pytest.mark.parametrize("shift", [0, 0.05, 0.1])
def test_anova_matches_scipy(count, size, shift):
    groups = np.random.default_rng(0).normal(size=(count, size)) + np.c_[:count] * shift / 2
    node_stats = np.array([(groups**power).sum(axis=1) for power in range(3)]).T.copy()
    reference = stats.f_oneway(*groups)
    expected = reference.statistic, count - 1, np.log(reference.pvalue)
    assert run_significance_test(node_stats, ANOVA) == pytest.approx(expected)


def test_row_effects_match_oracle():
    expected = EXPECTED["formulas"]["row_effects"]
    statistic, df, log_p = run_significance_test(np.array(expected["table"], float), ROW_EFFECTS)
    expected_values = [expected[key] for key in ("statistic", "df", "p")]
    assert [statistic, df, np.exp(log_p)] == pytest.approx(expected_values, rel=1e-5)


@pytest.mark.parametrize("slope", [0, 0.3, 1])
def test_row_effects_match_scipy_minimize(slope):
    rates = np.exp(slope * np.outer([-1, 0, 0.5, 1], np.arange(6) - 2.5))
    table = np.random.default_rng(0).poisson(8 * rates).astype(float)

    def compute_deviance(p):
        return -2 * (table * special.log_softmax(p[:6] + np.outer(p[6:], range(6)), axis=1)).sum()

    independent = np.append(np.log(table.sum(axis=0)), np.zeros(4))
    expected = compute_deviance(independent) - optimize.minimize(compute_deviance, independent).fun
    assert run_significance_test(table, ROW_EFFECTS)[0] == pytest.approx(expected, rel=1e-5)


def test_separated_groups_are_significant_and_equal_ones_are_not():
    assert -np.inf < run_significance_test(np.array([[9.0, 0, 0], [0, 0, 9]]), ROW_EFFECTS)[2] < -10
    assert -np.inf < run_significance_test(np.array([[5.0, 5, 5], [5, 10, 20]]), ANOVA)[2] < -10
    assert run_significance_test(np.array([[5.0, 5, 5], [3, 3, 3]]), ANOVA)[2] == 0
