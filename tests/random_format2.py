"""Seeded random format 2 files, and records that probe their edges.

    ruleset = generate_format2_ruleset(seed)  # Or narrower: (seed, ways=["collect"], fuzzy=False)
    engine = Engine(ruleset)
    records = generate_format2_records(ruleset, seed)
    expected = reference.compute_outputs(ruleset, records[0])

Files are generated as text, so each rule set is in the form that the parser gives.
"""

import json
import math
from dataclasses import dataclass
from datetime import date, datetime, time
from random import Random
from typing import get_args

from random_rules import EDGE_CASE_NAMES, PLAIN_NAMES

from rulewright.ruleset import ast as m
from rulewright.ruleset.syntax.parser import parse
from rulewright.ruleset.syntax.printer import format_text

NUMBERS = [-2.5, -1.0, 0.0, 0.1, 0.2, 0.3, 1.0, 1.1, 2.0, 2.2, 2.675, 3.0, 3.3, 7.5, 19.99, 1250.0]
DATES = ["1969-12-31", "2000-02-29", "2023-02-28", "2024-01-31", "2024-02-29", "2024-03-01"]
TIMES = ["00:00", "09:30", "09:30:59", "12:00", "17:45:30.5", "23:59:59"]
DATETIMES = ["1969-12-31T23:59:59", "2024-02-29T09:30", "2024-03-01T00:00", "2024-03-01T09:29:30"]
CONSTANTS = {
    "number": NUMBERS,
    "integer": [-1.0, 0.0, 1.0, 2.0, 3.0, 12.0],
    "date": [*map(date.fromisoformat, DATES)],
    "time": [*map(time.fromisoformat, TIMES)],
    "datetime": [*map(datetime.fromisoformat, DATETIMES)],
    "text": ["A", "AB", "ab", "B", "ABAB", "B A"],
}
AWKWARD_TEXTS = ["A'B", "é%", "_", 'A"\\', "😀"]
TERMS = {"small": "trapezoid(-inf, -inf, 0, 2.5)", "mid": "triangle(-1, 1, 7.5)"}
TERMS |= {"large": "sigmoid(0.01, 3)"}
# The kinds of each function's arguments, by the kind of its result.
CALLS = {
    "number": [
        *[(f"({{}} {symbol} {{}})", "number number") for symbol in "+-*/+-*/"],
        ("{} - {} * {}", "number number number"),
        ("{} / {} + {}", "number number number"),
        *[(f"({{}}) ^ {exponent}", "number") for exponent in ("2", "0.5", "-1")],
        ("({}) ^ min(3, {})", "number integer"),
        ("-({})", "number"),
        *[(f"{name}({{}})", "number") for name in ("abs", "floor", "ceil", "round")],
        # Platforms differ in the last bit of these.
        *[(f"round({name}({{}}), 6)", "number") for name in ("sqrt", "log")],
        ("round(exp(min({}, 9)), 6)", "number"),
        ("round({}, 2)", "number"),
        ("round({}, {})", "number integer"),
        ("min({}, {})", "number number"),
        ("max({}, {}, {})", "number number number"),
    ],
    "integer": [
        *[(f"{unit}_between({{}}, {{}})", "date date") for unit in ("days", "months", "years")],
        *[("days_between({}, {})", f"datetime {kind}") for kind in ("date", "datetime")],
        *[("minutes_between({}, {})", f"{kind} {kind}") for kind in ("time", "datetime")],
        *[(f"{n}({{}})", k) for n in ("year", "month", "weekday") for k in ("date", "datetime")],
        *[("hour({})", kind) for kind in ("time", "datetime")],
        ("floor({})", "number"),
    ],
    "text": [("{} + {}", "text text")],
    **{
        kind: [(f"{name}({{}}, {{}})", f"{kind} {kind}") for name in ("min", "max")]
        for kind in ("date", "time", "datetime")
    },
}


def generate_format2_ruleset(seed, **features):
    """A valid rule set. `features` are fields of `Format2Generator`, and narrow what it holds."""
    return parse(generate_format2_text(seed, **features))


def generate_format2_text(seed, **features):
    return Format2Generator(Random(seed), **features).generate_file()


def generate_format2_records(ruleset, seed, count=30, *, missing=True, unseen=True, infinite=False):
    """Records within the inputs' ranges, on and beside its constants. A third lack no value."""
    rng = Random(seed)
    pools = {i.name: _list_probe_values(i.type, unseen, infinite) for i in ruleset.inputs}
    missing_rates = [rng.choice([0.0, 0.1, 0.3]) * missing for _ in range(count)]
    return [
        {name: None if rng.random() < rate else rng.choice(pool) for name, pool in pools.items()}
        for rate in missing_rates
    ]


def _list_probe_values(value_type, unseen, infinite):
    if values := value_type.values:
        return [*values * 3, *{str: ["never seen"], int: [99]}.get(type(values[0]), []) * unseen]
    pool = CONSTANTS[value_type.kind] * 2
    if value_type.kind == "text":
        pool += AWKWARD_TEXTS
    elif value_type.kind == "number":
        pool += [-0.5, 0.55, 1.005, 2.5, 99.95, *[math.inf, -math.inf] * infinite]
    if value_type.low is None:
        return pool
    low, high = value_type.low, value_type.high
    return [value for value in pool if low <= value <= high] or [low, high]


def format_literal(value):
    return value.isoformat() if isinstance(value, date | time) else json.dumps(value)


def format_set(values):
    return f"{{{', '.join(map(format_literal, values))}}}"


@dataclass
class Format2Generator:
    rng: Random
    ways: tuple = get_args(m.HitPolicyName)
    kinds: tuple = get_args(m.Kind)  # Of inputs, definitions and further results.
    max_inputs: int = 6
    max_blocks: int = 3
    max_rules: int = 5
    max_definitions: int = 2  # Before each block, and after the last.
    max_depth: int = 2  # Of expressions and compound conditions.
    fuzzy: bool = True  # Terms, and shares such as `or missing 0.6`.
    fallbacks: bool = True
    policies: bool = True
    regression: bool = True
    ranges: bool = True
    awkward: bool = True  # Names and values that are hard to print.

    def generate_file(self):
        words = PLAIN_NAMES + EDGE_CASE_NAMES * self.awkward
        words = self.rng.sample(words, len(words))
        self.labels, self.unused_names = words[:4], words[4:]
        self.types, self.names_with_terms, self.collections = {}, [], {}
        self.block_values, self.raw_block_values, self.serial = [], [], 0
        lines = ["ruleset random format 2"]
        lines += [self.generate_input() for _ in range(self.rng.randint(2, self.max_inputs))]
        for _ in range(self.rng.randint(1, self.max_blocks)):
            lines += self.generate_definitions()
            lines += self.generate_block()
        return "\n".join([*lines, *self.generate_definitions(), ""])

    def flip_coin(self, probability):
        return self.rng.random() < probability

    def generate_name(self, prefix):
        self.serial += 1
        is_word = self.unused_names and self.flip_coin(0.5)
        return format_text(self.unused_names.pop()) if is_word else f"{prefix}_{self.serial}"

    def generate_type(self, kinds):
        kind = self.rng.choice(kinds)
        if kind not in ("category", "ordered"):
            return m.BOOLEAN if kind == "boolean" else m.Type(kind)
        pool = [7, 2, -1, 0] if self.flip_coin(0.2) else self.labels
        return m.Type(kind, tuple(self.rng.sample(pool, self.rng.randint(2, 3))))

    def format_type(self, value_type):
        is_listed = value_type.kind in ("category", "ordered")
        return f"{value_type.kind} {format_set(value_type.values) * is_listed}"

    def generate_declaration_end(self, name, value_type, optional_probability):
        self.types[name] = value_type
        text = " optional" * self.flip_coin(optional_probability)
        if self.fuzzy and value_type.kind == "number" and self.flip_coin(0.5):
            self.names_with_terms.append(name)
            text += "".join(f"\n  term {term} = {shape}" for term, shape in TERMS.items())
        return text

    def generate_input(self):
        name, value_type = self.generate_name("x"), self.generate_type(self.weighted_kinds)
        text = f"input {name}: {self.format_type(value_type)}"
        if self.ranges and value_type.kind in CALLS.keys() - {"text"} and self.flip_coin(0.3):
            low, high = sorted(self.rng.sample(CONSTANTS[value_type.kind], 2))
            text += f" from {format_literal(low)} to {format_literal(high)}"
        return text + self.generate_declaration_end(name, value_type, 0.4)

    @property
    def weighted_kinds(self):
        return [*self.kinds, *self.kinds[:1] * 3]

    def generate_definitions(self):
        for _ in range(self.rng.randint(0, self.max_definitions)):
            name, value_type = self.generate_name("d"), self.choose_type()
            if self.raw_block_values and self.flip_coin(0.2):
                yield f"output {name} = {self.rng.choice(self.raw_block_values)}"
                continue
            expression = self.generate_expression(value_type, self.max_depth, is_subject=True)
            end = self.generate_declaration_end(name, value_type, 0.2)
            yield f"{self.rng.choice(['let', 'output'])} {name} = {expression}{end}"

    def choose_type(self):
        computed = [m.NUMBER, m.NUMBER, m.BOOLEAN]
        return self.rng.choice(
            [*self.types.values(), *(t for t in computed if t.kind in self.kinds)]
        )

    def list_names(self, value_type):
        return [name for name, own_type in self.types.items() if own_type == value_type]

    def generate_constant(self, value_type):
        if value_type.kind == "text" and self.awkward and self.flip_coin(0.2):
            return format_literal(self.rng.choice(AWKWARD_TEXTS))
        return format_literal(self.rng.choice(value_type.values or CONSTANTS[value_type.kind]))

    def generate_expression(self, value_type, depth, is_subject=False):
        """A subject is no lone constant, so it has a type without context."""
        kind, names = value_type.kind, self.list_names(value_type)
        if kind == "number":
            names += self.list_names(m.INTEGER) + self.block_values
        if names and depth and self.flip_coin(0.15):
            other = self.generate_expression(value_type, depth - 1)
            return f"coalesce({self.rng.choice(names)}, {other})"
        if kind == "boolean" and depth and self.flip_coin(0.6):
            return f"({self.generate_logic(depth - 1)})"
        if kind in CALLS and depth and self.flip_coin(0.7):
            available = {t.kind for t in self.types.values()} | {"number", "integer", kind}
            calls = CALLS[kind] + CALLS["integer"] * (kind == "number")
            template, kinds = self.rng.choice([c for c in calls if c[1].split()[0] in available])
            arguments = [self.generate_expression(m.Type(k), depth - 1) for k in kinds.split()]
            return template.format(*arguments)
        if names and (is_subject or self.flip_coin(0.7)):
            return self.rng.choice(names)
        constant = self.generate_constant(value_type)
        return f"coalesce({constant}, {constant})" if is_subject else constant

    def generate_test(self, depth, terms):
        rng, negation = self.rng, "not " * self.flip_coin(0.3)
        symbol = rng.choice(get_args(m.ComparisonOperator))
        if terms and self.names_with_terms and self.flip_coin(0.4):
            return f"{rng.choice(self.names_with_terms)} is {negation}{rng.choice([*TERMS])}"
        if self.collections and self.flip_coin(0.2):
            name = rng.choice([*self.collections])
            return f"{name} contains {self.generate_constant(self.collections[name])}"
        if self.raw_block_values and self.flip_coin(0.1):
            return f"{rng.choice(self.raw_block_values)} {symbol} 0.4137"
        if (names := self.list_names(m.NUMBER)) and self.flip_coin(0.08):
            summands = [f"{rng.choice(NUMBERS)} * {rng.choice(names)}" for _ in range(2)]
            return f"{' + '.join(summands)} {symbol} {rng.choice(NUMBERS)}"
        value_type = self.choose_type()
        left = self.generate_expression(value_type, rng.randint(0, depth), is_subject=True)
        right = self.generate_constant(value_type)
        if self.flip_coin(0.15):
            return f"{left} {negation}in {{{right}, {self.generate_constant(value_type)}}}"
        if self.flip_coin(0.4):
            right = self.generate_expression(value_type, rng.randint(0, depth))
        if value_type.kind == "text" and self.flip_coin(0.6):
            return f"{left} {rng.choice(['contains', 'starts with'])} {right}"
        if value_type.kind in ("text", "category", "boolean") or self.flip_coin(0.15):
            return f"{left} is {negation}{right}"
        return f"{left} {symbol} {right}"

    def generate_condition(self, depth, terms, shares):
        if depth and self.flip_coin(0.25):
            return f"({self.generate_logic(depth - 1, terms, shares)})"
        if self.flip_coin(0.08):
            subject = self.generate_expression(self.choose_type(), depth, is_subject=True)
            subject = self.rng.choice([subject, subject, *self.collections])
            return f"{subject} is {'not ' * self.flip_coin(0.5)}missing"
        if (names := self.list_names(m.BOOLEAN)) and self.flip_coin(0.1):
            return self.rng.choice(names)
        text = self.generate_test(depth, terms)
        if self.fallbacks and self.flip_coin(0.08):
            text += f" fallback {self.generate_test(0, terms)}"
        elif self.flip_coin(0.85):
            return text
        return f"({text}{self.rng.choice(['', ' or missing', *[' or missing 0.62'] * shares])})"

    def generate_logic(self, depth, terms=False, shares=False):
        parts = []
        for _ in range(self.rng.choice([1, 1, 2, 2, 3])):
            condition = "not " * self.flip_coin(0.15) + self.generate_condition(
                depth, terms, shares
            )
            parts += [self.rng.choice(["and", "and", "or"]), condition]
        return " ".join(parts[1:])

    def generate_conclusions(self, way, keyword, types):
        if way == "score" and types[0].values and keyword != "policy":
            labels = self.rng.sample(types[0].values, self.rng.randint(0, 2))
            pairs = [f"{format_literal(c)}: {self.rng.choice([-1.1, 0.2, 2.5])}" for c in labels]
            return f"{{{', '.join(pairs)}}}"
        values = []
        for index, value_type in enumerate(types):
            if index and self.flip_coin(0.1):
                values.append("missing")
            elif way != "collect" and (index or not value_type.values) and self.flip_coin(0.4):
                values.append(self.generate_expression(value_type, self.max_depth))
            else:
                values.append(self.generate_constant(value_type))
        text = ", ".join(values)
        if way != "score" and self.flip_coin(0.5):
            text += f" confidence {self.rng.choice([0.3, 0.8, 1])}"
        if way.startswith("vote") and keyword == "rule" and self.flip_coin(0.3):
            text += f" weight {self.rng.choice([0, 0.5, 3])}"
        return text + ' because "a reason" code "C1"' * self.flip_coin(0.2)

    def generate_block(self):
        rng, way = self.rng, self.rng.choice(self.ways)
        is_numeric = self.regression and way != "vote on conclusions"
        label_type = self.generate_type(
            ["category", "ordered", "boolean", *["number"] * is_numeric]
        )
        results = {self.generate_name("y"): label_type}
        if way in ("first", "best", "unique", "collect"):
            for _ in range(rng.choice([0, 0, 1, 2])):
                results[self.generate_name("y")] = self.generate_type(self.weighted_kinds)
        header = ", ".join(f"{name}: {self.format_type(t)}" for name, t in results.items())
        yield f"decide {header} by {way} using {rng.choice(get_args(m.TNorm))}"
        is_fuzzy = self.fuzzy and way not in ("unique", "collect") and self.flip_coin(0.5)
        has_policy = self.policies and way != "collect" and self.flip_coin(0.25)
        types = [*results.values()]
        for keyword in ["policy"] * has_policy + ["rule"] * rng.randint(1, self.max_rules):
            self.serial += 1
            shares = is_fuzzy and keyword == "rule"
            logic = self.generate_logic(self.max_depth, shares and way != "first", shares)
            conclusions = self.generate_conclusions(way, keyword, types)
            yield f"  {keyword} R{self.serial}: if {logic} then {conclusions}"
        if way != "collect" and self.flip_coin(0.8):
            keyword = "base" if way == "score" else "otherwise"
            yield f"  {keyword} {self.generate_conclusions(way, keyword, types)}"
        self.declare_results(way, results, is_fuzzy)

    def declare_results(self, way, results, is_fuzzy):
        name, value_type = next(iter(results.items()))
        if way == "collect":
            self.collections |= results
            self.block_values += [f"count({name})" for name in results]
            return
        values = []
        if value_type.values:
            values.append(f"probability({name}, {self.generate_constant(value_type)})")
        if way == "score":
            is_plain = not value_type.values or (
                len(value_type.values) == 2 and self.flip_coin(0.5)
            )
            label = "" if is_plain else f", {self.generate_constant(value_type)}"
            values.append(f"points({name}{label})")
        # The last bit of a sum of degrees may differ between platforms, so nothing depends on it.
        self.raw_block_values += values
        self.block_values += [f"round({value}, 6)" for value in values]
        if value_type.values or not (is_fuzzy and way in ("vote", "score")):
            self.types |= results
