"""Option groups that several commands share.

    @with_options(parse_column_flags, parse_read_flags)
    def run_command(data: DataFile, output: Output = None, **options: Any) -> None: ...

A group is a function that maps its flags to keyword options of the Python API. `options` holds
the provided flags, which override the config file.
"""

import csv
import inspect
import re
from collections.abc import Callable, Iterable
from functools import partial, wraps
from pathlib import Path
from typing import Annotated, Any

from rulewright.api.train.config import merge_config_file, parse_yaml
from rulewright.cli.parameters import RepeatedValues, declare_option
from rulewright.cli.paths import check_output_path
from rulewright.core.errors import OptionError, quote_value

CommandFunction = Callable[..., None]
OptionGroup = Callable[..., dict[str, Any]]

# Duplicates the registry, because importing it would slow down every --help.
TREE_METHODS = "id3, c45, cart, chaid, exhaustive-chaid, quest"
METHODS = (
    f"list, scorecard, fuzzy-scorecard, woe-scorecard, {TREE_METHODS}, c45-rules, "
    "fuzzy-tree, fuzzy-rules, fuzzy-blend"
)
REDUCE_HELP = "Feature selection: auto, pawlak, bdtrs, mpbrs, none. [default: auto]"


def with_options(*groups: OptionGroup) -> Callable[[CommandFunction], CommandFunction]:
    """Replace the `**options` in a command's signature with the flags of `groups`."""
    flags = {group: inspect.signature(group).parameters for group in groups}

    def decorate(command: CommandFunction) -> CommandFunction:
        @wraps(command)
        def run(**arguments: Any) -> None:
            options: dict[str, Any] = {}
            for group, names in flags.items():
                provided = group(**{name: arguments.pop(name) for name in names})
                options = _merge_options(options, provided)
            for key in options.keys() & arguments.keys() - {"data", "output"}:
                _merge_options(options, {key: arguments[key] or None})  # Raises on a conflict.
            check_output_path(arguments.get("output"), options.get("config"))
            options = merge_config_file(options)
            check_output_path(arguments.get("output"), options.get("test"))
            for key in arguments.keys() & options.keys():
                if key in ("data", "output"):
                    message, hint = (
                        f"unknown option {quote_value(key)}",
                        "give it on the command line.",
                    )
                    raise OptionError(message, hint, code="unknown-option")
                configured = options.pop(key)  # The command's flag takes precedence.
                arguments[key] = configured if arguments[key] is None else arguments[key]
            command(**arguments, **options)

        signature_flags = inspect.signature(command).parameters.values()
        command_flags = [p for p in signature_flags if p.kind != p.VAR_KEYWORD]
        group_flags = [flag for names in flags.values() for flag in names.values()]
        parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*group_flags, *command_flags)]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {p.name: p.annotation for p in parameters}
        return run

    return decorate


_column_flag = partial(declare_option, heading="Columns")
_learning_flag = partial(declare_option, heading="Learning")
_selection_flag = partial(declare_option, heading="Feature selection")
_holdout_flag = partial(declare_option, heading="Validation")
_read_flag = partial(declare_option, heading="Table parsing (detected by default)")


def parse_column_flags(
    target: Annotated[str | None, declare_option("COL", "The column to predict.")] = None,
    config: Annotated[
        Path | None, declare_option("FILE", "Options in YAML, which flags override.")
    ] = None,
    categorical: Annotated[
        RepeatedValues, _column_flag("COL,...", "Treat these as categorical.")
    ] = None,
    numeric: Annotated[RepeatedValues, _column_flag("COL,...", "Treat these as numeric.")] = None,
    ignore: Annotated[RepeatedValues, _column_flag("COL,...", "Exclude these columns.")] = None,
    ordered: Annotated[
        RepeatedValues, _column_flag("COL=A,B,C", "A column's values from low to high. Repeatable.")
    ] = None,
    derive: Annotated[
        RepeatedValues, _column_flag("NAME=EXPR", "An input computed from columns. Repeatable.")
    ] = None,
    target_bins: Annotated[
        str | None, _column_flag("N|CUTS", "Discretize the target: N bins, or cuts like 10,20.")
    ] = None,
    weight: Annotated[
        str | None, _column_flag("COL|balanced", "Sample weights, or balanced class weights.")
    ] = None,
) -> dict[str, Any]:
    orders = _parse_pairs(ordered, "--ordered", "size=S,M,L")
    expressions = _parse_pairs(derive, "--derive", '"debt_ratio=debt / income"')
    return {
        "target": target,
        "config": config,
        "categorical": split_names(categorical),
        "numeric": split_names(numeric),
        "ignore": split_names(ignore),
        "ordered": {name: _parse_order(values) for name, values in orders.items()} or None,
        "derive": {name.strip(): text for name, text in expressions.items()} or None,
        "target_bins": target_bins and _parse_bins(target_bins),
        "weight": weight,
    }


def parse_learning_flags(
    max_rules: Annotated[int | None, _learning_flag("N", "Maximum number of rules.")] = None,
    max_conditions: Annotated[int | None, _learning_flag("N", "Maximum rule length.")] = None,
    max_depth: Annotated[int | None, _learning_flag("N", "Maximum tree depth.")] = None,
    min_support: Annotated[
        float | None, _learning_flag("N", "Minimum rows per rule; below 1, a fraction of the rows.")
    ] = None,
    no_prune: Annotated[bool, _learning_flag("", "Do not prune the tree.", "--no-prune")] = False,
    no_auto_derive: Annotated[
        bool, _learning_flag("", "Learn no sums, differences or ratios.", "--no-auto-derive")
    ] = False,
    cost: Annotated[
        RepeatedValues, _learning_flag("ACTUAL:DECIDED=N", "Error cost, if not 1. Repeatable.")
    ] = None,
    cuts: Annotated[
        RepeatedValues, _learning_flag("COL=A,B,C", "A column's fixed cut points. Repeatable.")
    ] = None,
    category_group: Annotated[
        RepeatedValues, _learning_flag("COL=A,B", "Categories that form one group. Repeatable.")
    ] = None,
    seed: Annotated[int | None, _learning_flag("N", "Random seed. [default: 0]")] = None,
    assignments: Annotated[
        RepeatedValues, _learning_flag("NAME=VALUE", "Any other option. Repeatable.", "--set")
    ] = None,
) -> dict[str, Any]:
    flags = {
        "max_rules": max_rules,
        "max_conditions": max_conditions,
        "max_depth": max_depth,
        "min_support": int(min_support) if min_support and min_support % 1 == 0 else min_support,
        "prune": False if no_prune else None,
        "auto_derive": False if no_auto_derive else None,
        "costs": parse_costs(cost),
        "cuts": {
            name: _split_fields(text)
            for name, text in _parse_pairs(cuts, "--cuts", "age=25,40").items()
        }
        or None,
        "category_groups": _parse_groups(category_group) or None,
        "seed": seed,
    }
    pairs = (
        (name.replace("-", "_"), parse_yaml(value, f"--set {name}"))
        for name, value in _parse_pairs(assignments, "--set", "min_leaf=5").items()
    )
    return _merge_options(_build_mapping(pairs, "--set"), flags)


def parse_selection_flags(
    keep_column: Annotated[RepeatedValues, _selection_flag("COL,...", "Always keep these.")] = None,
    column_cost: Annotated[
        RepeatedValues,
        _selection_flag("COL=N", "A column's acquisition cost, if not 1. Repeatable."),
    ] = None,
    epsilon: Annotated[
        float | None, _selection_flag("FRACTION", "Find an approximate reduct, such as 0.05.")
    ] = None,
) -> dict[str, Any]:
    costs = _build_mapping(map(_parse_column_cost, column_cost or ()), "--column-cost") or None
    return {"keep_columns": split_names(keep_column), "column_costs": costs, "epsilon": epsilon}


def parse_holdout_flags(
    group: Annotated[
        str | None, _holdout_flag("COL", "Hold out whole groups, such as customers.")
    ] = None,
    time: Annotated[str | None, _holdout_flag("COL", "Hold out the later rows.")] = None,
    test: Annotated[Path | None, _holdout_flag("FILE", "Score on this table.")] = None,
) -> dict[str, Any]:
    return dict(locals())


def parse_read_flags(
    sheet: Annotated[str | None, _read_flag("NAME", "The sheet of a workbook.")] = None,
    header_row: Annotated[int | None, _read_flag("N", "The number of the header row.")] = None,
    no_header: Annotated[
        bool, _read_flag("", "The first row is data: name the columns by position.", "--no-header")
    ] = False,
    delimiter: Annotated[str | None, _read_flag("CHAR|tab|spaces", "The field delimiter.")] = None,
    encoding: Annotated[str | None, _read_flag("NAME", "The encoding, such as cp1251.")] = None,
    decimal: Annotated[str | None, _read_flag(".|,", "The decimal mark.")] = None,
    dates: Annotated[str | None, _read_flag("ORDER", "day-first or month-first.")] = None,
    missing: Annotated[
        RepeatedValues, _read_flag("TEXT", "A missing-value marker. Repeatable.")
    ] = None,
    rename_duplicates: Annotated[
        bool, _read_flag("", "Read a second column x as x_2.", "--rename-duplicates")
    ] = False,
) -> dict[str, Any]:
    return locals() | {
        "missing": missing or None,
        "rename_duplicates": rename_duplicates or None,
        "no_header": no_header or None,
    }


TRAINING_GROUPS = parse_column_flags, parse_learning_flags, parse_selection_flags, parse_read_flags


def _split_fields(text: str) -> list[str]:
    """Split `text` at commas outside double quotes, dropping empty fields."""
    fields = next(csv.reader([text.replace("\n", " ")], skipinitialspace=True), [])
    return list(filter(None, map(str.strip, fields)))


def split_names(args: RepeatedValues) -> list[str] | None:
    """Flatten the comma-separated values of a repeatable flag."""
    return [name for arg in args for name in _split_fields(arg)] if args else None


def parse_group_flags(args: RepeatedValues) -> dict[str, list[str] | None]:
    """`--by` takes comma-separated columns, or one column with cut points: `age=25,40,60`."""
    columns: dict[str, list[str] | None] = {}
    for arg in args or ():
        if match := re.fullmatch(r'([^"]+)=(\s*-?\.?[0-9].*)', arg):
            columns[match[1].strip()] = _split_fields(match[2])
        else:
            columns |= dict.fromkeys(_split_fields(arg))
    return columns


def parse_costs(args: RepeatedValues) -> dict[tuple[str, str], str] | None:
    return _build_mapping(map(_parse_cost, args or ()), "--cost") or None


def build_flag_error(flag: str, value: str, example: str) -> OptionError:
    message = f"invalid {flag} {quote_value(value)}"
    return OptionError(message, f"write it like {example}.", code="invalid-option")


def _parse_pairs(args: RepeatedValues, flag: str, example: str) -> dict[str, str]:
    for arg in args or ():
        if "=" not in arg:
            raise build_flag_error(flag, arg, example)
    return _build_mapping((arg.partition("=")[::2] for arg in args or ()), flag)


def _build_mapping[K, V](pairs: Iterable[tuple[K, V]], flag: str) -> dict[K, V]:
    """Like `dict(pairs)`, but a key with two different values is an error."""
    mapping: dict[K, V] = {}
    for key, value in pairs:
        if key in mapping and mapping[key] != value:
            name = ":".join(key) if isinstance(key, tuple) else key
            message = f"{flag} gives {quote_value(name)} two values"
            raise OptionError(message, "give it once.", code="conflicting-options")
        mapping[key] = value
    return mapping


def _merge_options(*groups: dict[str, Any]) -> dict[str, Any]:
    """Merge the values that are not `None`. `--set` can conflict with an option's own flag."""
    pairs = (pair for group in groups for pair in group.items() if pair[1] is not None)
    return _build_mapping(pairs, "the command line")


def _parse_groups(args: RepeatedValues) -> dict[str, list[list[str]]]:
    groups: dict[str, list[list[str]]] = {}
    for arg in args or ():
        for name, text in _parse_pairs([arg], "--category-group", "home=own,family").items():
            groups.setdefault(name, []).append(_split_fields(text))
    return groups


def _parse_order(text: str) -> list[Any]:
    values = _split_fields(text)
    are_integers = all(re.fullmatch(r"0|-?[1-9][0-9]*", value) for value in values)
    return [int(value) for value in values] if are_integers else values


def _parse_bins(text: str) -> int | list[str]:
    return int(text) if text.isdecimal() else _split_fields(text)


def _parse_cost(arg: str) -> tuple[tuple[str, str], str]:
    match = re.fullmatch(r"(.+?) as (.+)=(.+)", arg) or re.fullmatch(r"(.+?):(.+)=(.+)", arg)
    if not match:
        raise build_flag_error("--cost", arg, "bad:good=5, the cost of predicting good for bad")
    return (match[1], match[2]), match[3]


def _parse_column_cost(arg: str) -> tuple[str, float]:
    name, _, cost = arg.rpartition("=")
    try:
        return name, float(cost)
    except ValueError:
        raise build_flag_error("--column-cost", arg, "biopsy=20") from None
