"""The cost-complexity pruning path of CART and QUEST."""

from typing import Any

import pandas as pd

from rulewright.api.train.config import merge_config_file
from rulewright.api.train.job import TrainingJob
from rulewright.core.errors import OptionError
from rulewright.induce.pipeline import reduce_dataset
from rulewright.induce.tree.cart import CostComplexityLearner


def pruning_path(data: Any, target: str | None = None, **options: Any) -> pd.DataFrame:
    """Return one row per subtree, smallest first. Compiling with a row's `cp` gives that subtree.

    Risks are relative to the root's. `options` are those of `compile`; the default method is CART.
    """
    job = TrainingJob.from_options(data, target, **{"method": "cart"} | merge_config_file(options))
    config = job.config
    if not isinstance(learner := config.build_learner(), CostComplexityLearner):
        message = f"{config.method} has no cost-complexity pruning path"
        raise OptionError(message, "choose cart or quest.", code="unsupported-pruning-path")
    table, _ = reduce_dataset(config.encode_dataset(job.prepared_data.dataset), config)
    steps = pd.DataFrame(learner.compute_pruning_steps(table, config.seed)[::-1]).set_index(
        "leaves"
    )
    return (steps / (steps.risk.iloc[0] or 1.0)).rename(columns={"alpha": "cp"}).reset_index()
