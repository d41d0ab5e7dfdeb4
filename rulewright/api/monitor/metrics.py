"""Turn the histograms of a table, or of one period, into rates, PSI values and alerts."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from rulewright.api.evaluate.drift import compute_proportion_p_value
from rulewright.api.formatting import format_label, format_percent
from rulewright.api.monitor.baseline import Baseline, ExpectedRate, count_coverage
from rulewright.api.monitor.chunks import Status
from rulewright.api.monitor.counting import Histograms, describe_score
from rulewright.api.monitor.stability import Binning, compute_homogeneity_p_value, compute_psi
from rulewright.ruleset.ast import Input, Value
from rulewright.runtime import Engine

SIGNIFICANCE_LEVEL = 0.005  # The family-wise error rate of one run (Bonferroni).


@dataclass(frozen=True)
class Alert:
    kind: str  # "psi", "coverage", "outcome", "undecided", "malformed", or a field of InputRates.
    name: str
    period: str | None
    message: str

    def __str__(self) -> str:
        return self.message if self.period is None else f"{self.period}: {self.message}"


@dataclass(frozen=True)
class InputRates:
    name: str
    missing: float
    unseen: float
    out_of_range: float
    unparsable: float


@dataclass(frozen=True)
class BinShares:
    label: str
    share: float
    reference_share: float


@dataclass(frozen=True)
class Stability:
    name: str
    is_score: bool
    psi: float
    p_value: float
    drifted: bool
    bins: tuple[BinShares, ...]


@dataclass(frozen=True)
class Share:
    """The coverage of a rule, or the share of a class among the decisions."""

    name: Value
    rows: float
    share: float | None
    expected: float | None
    drifted: bool


@dataclass(frozen=True)
class Metrics:
    period: str | None
    rows: int
    rejected: int  # Rows with an unparsable or out-of-range value, which are not decided.
    undecided: int
    outcomes: tuple[Share, ...]
    rules: tuple[Share, ...]
    inputs: tuple[InputRates, ...]
    stability: tuple[Stability, ...]  # By descending PSI.


@dataclass
class MetricsCalculator:
    """`alerts` collects those of each call of `compute`. There are `group_count` such calls."""

    engine: Engine
    baseline: Baseline
    binnings: Sequence[Binning]
    max_psi: float
    max_invalid: float
    group_count: int
    alerts: list[Alert] = field(default_factory=list)
    _period: str | None = None

    def __post_init__(self) -> None:
        ruleset = self.engine.ruleset
        test_count = ruleset.size.rules + len(self.engine.classes) + 5 * len(ruleset.inputs) + 2
        self._alpha = SIGNIFICANCE_LEVEL / (test_count * self.group_count)
        self._bin_labels = [binning.list_labels() for binning in self.binnings]

    def compute(self, period: str | None, histograms: Histograms) -> Metrics:
        self._period, ruleset = period, self.engine.ruleset
        accepted, rejected = histograms["rows", 0].tolist()
        *decided, undecided = histograms["labels", 0].tolist() if accepted else [0]
        stability = self._compute_stability(histograms)
        inputs = [self._compute_rates(n, i, histograms) for n, i in enumerate(ruleset.inputs)]
        if (
            accepted
            and (reference := (self.baseline.reference or {}).get(("labels", 0))) is not None
        ):
            expected = ExpectedRate(reference[-1] / reference.sum(), reference.sum())
            self._check_rate("undecided", ruleset.answer.name, undecided, accepted, expected)
        # Categories that training happened to lack take their rows from one rule to another.
        tolerance = sum(
            min(rates.unseen, self._bound_rate(declaration, Status.UNSEEN).rate)
            for declaration, rates in zip(ruleset.inputs, inputs, strict=True)
        )
        compare_share = partial(self._compare_share, tolerance)
        expected_mix = dict(zip(self.engine.classes, self.baseline.outcomes, strict=False))
        outcomes = [
            compare_share("outcome", label, count, sum(decided), expected_mix.get(label))
            for label, count in zip(self.engine.classes, decided, strict=False)
        ]
        rules = [
            compare_share("coverage", rule_id, *counts, self.baseline.coverage.get(rule_id))
            for index, block in enumerate(ruleset.blocks)
            for rule_id, counts in count_coverage(block, index, histograms).items()
        ]
        return Metrics(
            period,
            accepted + rejected,
            rejected,
            undecided,
            tuple(outcomes),
            tuple(rules),
            tuple(inputs),
            stability,
        )

    def _compute_stability(self, histograms: Histograms) -> tuple[Stability, ...]:
        names = [*self.engine.record_evaluator.input_names, describe_score(self.engine)]
        results, reference = [], self.baseline.reference or {}
        for index, name in enumerate(names):
            expected, actual = reference.get(("bins", index)), histograms.get(("bins", index))
            if expected is None or actual is None or not actual.any():
                continue
            psi, p_value = (
                compute_psi(expected, actual),
                compute_homogeneity_p_value(expected, actual),
            )
            shares = ((counts / counts.sum()).tolist() for counts in (actual, expected))
            rows = zip(self._bin_labels[index], *shares, strict=True)
            bins = tuple(BinShares(*row) for row in rows if any(row[1:]))
            drifted = psi > self.max_psi and p_value < self._alpha
            results.append(Stability(name, index == len(names) - 1, psi, p_value, drifted, bins))
        results.sort(key=lambda result: -result.psi)
        for result in results:
            if result.drifted:
                message = f"{format_label(result.name)} has a PSI of {result.psi:.3f}"
                self.alerts.append(Alert("psi", result.name, self._period, message))
        return tuple(results)

    def _compute_rates(self, index: int, declaration: Input, histograms: Histograms) -> InputRates:
        counts, rates = histograms["statuses", index].tolist(), []
        for status in list(Status)[1:]:
            rates.append(counts[status] / sum(counts))
            expected = self._bound_rate(declaration, status)
            if reference := self.baseline.reference:
                total = reference["statuses", index].sum()
                # The reference may be the training table, in which no value is unseen.
                rate = max(expected.rate, reference["statuses", index][status] / total)
                expected = ExpectedRate(rate, total)
            elif status == Status.MISSING:
                continue  # The file does not record how many values were missing.
            name = declaration.name
            self._check_rate(status.name.lower(), name, counts[status], sum(counts), expected)
        return InputRates(declaration.name, *rates)

    def _bound_rate(self, declaration: Input, status: Status) -> ExpectedRate:
        """By Good-Turing, the unseen rate is at most the training table's categories per row."""
        row_count = dict(self.engine.ruleset.compiled).get("rows")
        if status == Status.UNSEEN and isinstance(row_count, int | float) and row_count > 0:
            return ExpectedRate(min(1.0, len(declaration.type.values) / row_count), row_count)
        return ExpectedRate(0.0, 0)

    def _check_rate(
        self, kind: str, name: str, count: float, total: float, expected: ExpectedRate
    ) -> None:
        if count / total > expected.rate + self.max_invalid and (
            not expected.row_count or self._is_significant(count, total, expected)
        ):
            problem = f"is {kind.replace('_', ' ')} in {format_percent(count / total)} of rows"
            self.alerts.append(Alert(kind, name, self._period, f"{format_label(name)} {problem}"))

    def _compare_share(
        self,
        tolerance: float,
        kind: str,
        name: Value,
        count: float,
        total: float,
        expected: ExpectedRate | None,
    ) -> Share:
        share, rate = count / total if total else None, expected.rate if expected else None
        low, high = count - tolerance * total, count + tolerance * total
        nearest_count = min(max((rate or 0) * total, low), high)
        if drifted := expected is not None and self._is_significant(nearest_count, total, expected):
            subject = "rule {} covers" if kind == "coverage" else "the outcome {} has"
            message = (
                f"{subject.format(format_label(name))} {format_percent(share)} of rows,"
                f" expected {format_percent(rate)}"
            )
            self.alerts.append(Alert(kind, str(name), self._period, message))
        return Share(name, count, share, rate, drifted)

    def _is_significant(self, count: float, total: float, expected: ExpectedRate) -> bool:
        return compute_proportion_p_value(count, total, *expected) < self._alpha
