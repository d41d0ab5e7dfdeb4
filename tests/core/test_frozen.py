"""`frozen` is equivalent to `dataclass(frozen=True, slots=True)`."""

import copy
import pickle
from dataclasses import FrozenInstanceError, astuple, dataclass, replace

import pytest
from random_rules import generate_random_ruleset

from rulewright.core.frozen import frozen
from rulewright.ruleset.ast import IsMissing, Type


def define_pair_class(decorator):
    class Pair:
        left: int
        right: str = "r"

    Pair.__qualname__ = "Pair"
    return decorator(Pair)


def observe_behavior(pair_class):
    pair, equal, different = (
        pair_class(1),
        pair_class(right="r", left=1),
        replace(pair_class(1), right="s"),
    )
    for mutate in (lambda: setattr(pair, "left", 2), lambda: delattr(pair, "left")):
        with pytest.raises(FrozenInstanceError):
            mutate()
    with pytest.raises(TypeError, match="left"):
        pair_class()
    equalities = pair == equal, pair != equal, pair == different, pair == (1, "r")
    return equalities, hash(pair), repr(different), astuple(different), pair_class.__match_args__


def test_frozen_matches_standard_dataclass():
    standard = dataclass(frozen=True, slots=True)
    assert observe_behavior(define_pair_class(frozen)) == observe_behavior(
        define_pair_class(standard)
    )


def test_instances_of_different_classes_are_unequal():
    assert IsMissing("number", ()) != Type("number", ())


def test_ruleset_round_trips_through_pickle_and_deepcopy():
    ruleset = generate_random_ruleset(0)
    assert pickle.loads(pickle.dumps(ruleset)) == copy.deepcopy(ruleset) == ruleset
