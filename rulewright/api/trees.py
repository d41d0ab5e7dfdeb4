"""Inspect, print, draw and trace the decision tree behind a rule file; see docs/trees.md."""

from dataclasses import dataclass, field, replace
from html import escape
from typing import Any

from rulewright.api.train.config import merge_config_file
from rulewright.api.train.job import TrainingJob
from rulewright.core.errors import OptionError, quote_value
from rulewright.data.target_leakage import describe_leaks, find_leaking_inputs
from rulewright.induce.learner import Learner
from rulewright.induce.pipeline import TrainingConfig, reduce_dataset
from rulewright.induce.tree import rendering
from rulewright.induce.tree.grower import SplitContext, TraceableSplitter
from rulewright.induce.tree.histogram import HistogramBuilder
from rulewright.induce.tree.learner import TreeLearner
from rulewright.induce.tree.node_view import TreeNode, build_node_views
from rulewright.induce.tree.samples import NodeSamples, route_samples
from rulewright.induce.tree.svg import render_svg
from rulewright.induce.tree.tree import Node
from rulewright.ruleset.ast import Value
from rulewright.runtime import Engine
from rulewright.runtime.explain.outline import wrap_verbatim

_DEFAULT_METHOD = "cart"
_FUZZY_METHOD = "fuzzy-tree"


class Tree:
    """A fitted decision tree. It does not predict: `compile()` returns the engine that does."""

    def __init__(self, job: TrainingJob) -> None:
        learner: Any = job.config.build_learner()
        if not isinstance(learner, TreeLearner) and job.config.method != _FUZZY_METHOD:
            hint = "choose a method such as cart, c45, id3, chaid, quest or fuzzy-tree."
            message = f"{job.config.method} is not a decision tree method"
            raise OptionError(message, hint, code="not-a-tree-method")
        self._job, self._learner, dataset = job, learner, job.prepared_data.dataset
        self._table, eliminated = reduce_dataset(job.config.encode_dataset(dataset), job.config)
        if isinstance(learner, TreeLearner):
            self._root: Node = learner.tree(self._table, job.config.seed)
        else:
            self._root, self._table = learner.build_tree(self._table)
        self.nodes = tuple(build_node_views(self._root, self._table))
        self.dropped = {entry.column: entry.because for entry in dataset.dropped + eliminated}
        self.notes = (
            *job.prepared_data.notes,
            *describe_leaks(find_leaking_inputs(dataset), dataset.target.name),
        )

    @property
    def root(self) -> TreeNode:
        return self.nodes[0]

    @property
    def leaves(self) -> tuple[TreeNode, ...]:
        return tuple(node for node in self.nodes if not node.children)

    @property
    def depth(self) -> int:
        return max(node.depth for node in self.nodes)

    def node(self, number: int) -> TreeNode:
        if number not in range(1, len(self.nodes) + 1):
            hint = f"the nodes are numbered 1 to {len(self.nodes)}."
            raise OptionError(f"unknown node {quote_value(number)}", hint, code="unknown-node")
        return self.nodes[int(number) - 1]

    def trace(self, number: int = 1) -> dict[str, dict[str, Value]]:
        """Return the learner's split scores for each column that can split node `number`."""
        table, node = self._table, list(self._root.walk())[self.node(number).number - 1]
        learner = self._learner
        splitter = learner.grower(table).splitter if isinstance(learner, TreeLearner) else None
        if not isinstance(splitter, TraceableSplitter):
            message = f"the splitter of {self._job.config.method} has no trace method"
            raise OptionError(message, code="unsupported-trace")
        reached = route_samples(self._root, table, NodeSamples.from_table(table))
        samples = next((samples for visited, samples in reached if visited is node), None)
        if samples is None or not table.columns:
            return {}
        context, trace = (
            SplitContext(table, node, samples, HistogramBuilder(table).build(samples)),
            {},
        )
        for column_index, scores in splitter.trace(context).items():
            column = table.columns[column_index]
            trace[column.name] = {
                name: column.decode_threshold(score) if name == "threshold" else score
                for name, score in scores.items()
            }
        return trace

    def compile(self) -> Engine:
        return self._job.compile()

    def to_dot(self) -> str:
        return rendering.render_dot(self.nodes)

    def to_mermaid(self) -> str:
        return rendering.render_mermaid(self.nodes)

    def to_svg(self) -> str:
        return render_svg(self.nodes)

    def _repr_html_(self) -> str:
        notes = (
            f"Left out {quote_value(name)}: {reason}." for name, reason in self.dropped.items()
        )
        paragraphs = "".join(f"<p>{escape(note)}</p>" for note in notes)
        return wrap_verbatim(f'<div style="overflow:auto">{self.to_svg()}</div>{paragraphs}')

    def to_dict(self) -> dict[str, Any]:
        """Return the nodes as a flat list, with children referenced by number."""
        nodes = [
            vars(node)
            | {
                "columns": list(node.columns),
                "counts": [{"label": label, "rows": rows} for label, rows in node.counts.items()],
                "children": [child.number for child in node.children],
            }
            for node in self.nodes
        ]
        return {
            "target": self._table.target.name,
            "method": self._job.config.method,
            "nodes": nodes,
        }

    def __str__(self) -> str:
        return rendering.render_text(self.nodes)

    def __repr__(self) -> str:
        size = f"nodes={len(self.nodes)} leaves={len(self.leaves)} depth={self.depth}"
        return f"<Tree {self._job.config.method} {size}>"


def grow(
    data: Any, target: str | None = None, method: str | Learner | None = None, **options: Any
) -> Tree:
    """Grow the tree that `compile` would, from the same arguments. The default method is CART.

    `method` may also be a learner instance, such as `Hunt(impurity="error")`.
    """
    if not isinstance(method, Learner):
        merged_options = merge_config_file(options | {"target": target, "method": method})
        return Tree(TrainingJob.from_options(data, **{"method": _DEFAULT_METHOD} | merged_options))
    name = type(method).__name__
    learner_options = options.keys() & vars(method)
    if (
        learner_options
        or (
            job := TrainingJob.from_options(data, target, method=_DEFAULT_METHOD, **options)
        ).config.options
    ):
        hint = f"a composed method takes its own options, as in {name}(max_depth=3)."
        option = min(learner_options or job.config.options)
        message = f"the option {quote_value(option)} does not apply to a method instance"
        raise OptionError(message, hint, code="unsupported-option")
    config_fields: dict[str, Any] = vars(job.config) | {
        "method": name.lower(),
        "options": vars(method),
    }
    return Tree(replace(job, config=_CustomLearnerConfig(**config_fields, custom_learner=method)))


@dataclass(frozen=True)
class _CustomLearnerConfig(TrainingConfig):
    """A training config that holds a learner instance instead of a registered name."""

    custom_learner: Learner = field(kw_only=True)

    def build_learner(self) -> Learner:
        return self.custom_learner
