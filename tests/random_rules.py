"""Seeded random format 1 files, and records that test their boundaries. See also `random_format2`.

    ruleset = generate_random_ruleset(seed)  # Keywords such as `fuzzy=False` narrow it.
    engine = loads(format_ruleset(ruleset))
    records = generate_random_records(ruleset, seed)

A record holds None, a float, a date, a declared value, or an unseen value of the declared type.
"""

import math
from dataclasses import dataclass, replace
from datetime import date, timedelta
from random import Random
from typing import get_args

from rulewright.ruleset import ast as m

HIT_POLICIES = ("first", "best", "vote", "vote on conclusions", "score")
KINDS = ("number", "integer", "date", "boolean", "category", "ordered")
# No two of these are alike once case and outer spaces are ignored.
PLAIN_NAMES = [
    "age",
    "income",
    "colour",
    "low",
    "high",
    "red",
    "green",
    "blue",
    "x1",
    "size",
    "left",
]
EDGE_CASE_NAMES = [
    *["if", "missing", "true", "otherwise", "inf", "support", "term", "gives", "by", "yes", "no"],
    *["a,b", "x:y", "O'Neil", "#1", "<=5", 'say "hi"', "back\\slash", "two\nlines", " padded "],
    *["12", "1e5", "2024-03-01", "a-b.c", "größe", "年齢", "🙂", "{0}", "%s", "\u202eevil", "NA"],
    *["x0", "record", "select", "'); DROP TABLE t; --", "</script>", "=1+1", "*/", "${x}"],
]
CUTS = [-2.5, -1.0, 0.0, 0.1, 1.0, 1.89999998, 3.0, 7.5]
EXTREME_CUTS = [5e-324, 1e-7, 0.1 + 0.2, 1e16, -1.7976931348623157e308, 1.7976931348623157e308]
DAYS = [date(1969, 12, 31), date(2000, 2, 29), date(2024, 3, 1), date(2024, 3, 2)]
COMMENTS = [" why", "", '# "quoted" # twice', " rule R: if x then y", " naïve"]


def generate_random_ruleset(seed, **features):
    """A valid rule set. `features` are fields of `RulesetGenerator`, and narrow what it holds."""
    return RulesetGenerator(Random(seed), **features).generate_ruleset()


@dataclass
class RulesetGenerator:
    rng: Random
    ways: tuple = HIT_POLICIES
    kinds: tuple = KINDS  # Of inputs.
    max_blocks: int = 3
    max_rules: int = 6
    fuzzy: bool = True  # Terms, and shares such as `or missing 0.6`.
    linear: bool = True
    fallbacks: bool = True
    policies: bool = True
    regression: bool = True
    awkward: bool = True  # Names, values and thresholds that are hard to print.

    def generate_ruleset(self):
        count = self.rng.randint(1, 5)
        names = self.generate_words(count + self.rng.randint(1, self.max_blocks))
        inputs = tuple(map(self.generate_input, names[:count]))
        self.known = list(inputs)
        self.ids = iter([w for w in self.generate_words(5) if w != "otherwise"])
        self.rule_count = 0
        blocks = tuple(map(self.generate_block, names[count:]))
        settings = zip(self.generate_words(5), ["cart", 3, 2.0, True, DAYS[0]], strict=True)
        return m.RuleSet(
            self.generate_words(1)[0],
            inputs,
            blocks,
            examples=self.generate_several(1, lambda: self.generate_example(inputs, blocks)),
            compiled=tuple(settings) if self.flip_coin(0.3) else (),
            dropped=self.generate_several(
                2, lambda: m.Dropped(*self.generate_words(2), self.generate_comments())
            ),
            comments=self.generate_comments(),
            closing_comments=self.generate_comments().above,
        )

    def flip_coin(self, probability):
        return self.rng.random() < probability

    def choose_or_default(self, probability, *choices, default=None):
        return self.rng.choice(choices) if self.flip_coin(probability) else default

    def generate_several(self, max_count, generate, min_count=0):
        return tuple(generate() for _ in range(self.rng.randint(min_count, max_count)))

    def generate_subset(self, values, min_count=0):
        return tuple(self.rng.sample(values, self.rng.randint(min_count, len(values))))

    def generate_words(self, count):
        return self.rng.sample(PLAIN_NAMES + EDGE_CASE_NAMES * self.awkward, count)

    def generate_comments(self):
        if self.flip_coin(0.8):
            return m.NO_COMMENTS
        return m.Comments(self.generate_subset(COMMENTS), self.choose_or_default(0.5, *COMMENTS))

    def generate_type(self, kind):
        if kind not in ("category", "ordered"):
            return m.BOOLEAN if kind == "boolean" else m.Type(kind)
        others = [[7, 2, -1, 0], [0.5, 2.0, -1e-7], DAYS, [True, False]]
        pool = self.choose_or_default(0.3, *others, default=self.generate_words(5))
        return m.Type(kind, self.generate_subset(pool, min_count=1 if self.flip_coin(0.1) else 2))

    def generate_input(self, name):
        value_type = self.generate_type(self.rng.choice([*self.kinds, self.kinds[0]]))
        graded = self.fuzzy and value_type.kind in ("number", "integer")
        terms = tuple(map(self.generate_term, self.generate_words(self.rng.randint(0, 3) * graded)))
        return m.Input(name, value_type, self.flip_coin(0.2), terms, self.generate_comments())

    def generate_term(self, name):
        shape = self.rng.choice(get_args(m.TermShape))
        points = sorted(self.rng.choices(CUTS, k=4 if shape == "trapezoid" else 3))
        if shape == "sigmoid":
            points = [self.rng.choice([-3.0, 0.5, 400.0]), points[1]]
        elif shape == "band":
            points = [self.rng.choice([0.5, 3.0]), points[0], points[2]]
        elif self.flip_coin(0.2):
            points[:2] = -math.inf, self.rng.choice([-math.inf, points[1]])
            points[1] = CUTS[0] if shape == "triangle" else points[1]
        elif self.flip_coin(0.2):
            points[-1] = math.inf
            points[-2] = math.inf if shape == "trapezoid" else points[-2]
        return m.Term(name, shape, tuple(points), self.generate_comments())

    def generate_value(self, value_type):
        if value_type.values:
            return self.rng.choice(value_type.values)
        if value_type.kind == "date":
            return self.rng.choice(DAYS)
        return self.rng.choice(EXTREME_CUTS if self.awkward and self.flip_coin(0.1) else CUTS)

    def generate_amounts(self, value_type, choices):
        return tuple(
            (value, self.rng.choice(choices)) for value in self.generate_subset(value_type.values)
        )

    def generate_test(self, terms):
        subject, negated = self.rng.choice(self.known), self.flip_coin(0.3)
        name, value_type = subject.name, subject.type
        summable = [i for i in self.known if i.type.kind != "date"]
        if self.linear and summable and self.flip_coin(0.12):
            summands = self.generate_several(
                3, lambda: self.generate_summand(self.rng.choice(summable)), min_count=1
            )
            operator = self.rng.choice(get_args(m.ComparisonOperator))
            return m.Linear(summands, operator, self.rng.choice(CUTS))
        if terms and subject.terms and self.flip_coin(0.7):
            return m.IsTerm(name, self.rng.choice(subject.terms).name, negated)
        values = [self.generate_value(value_type), self.generate_value(value_type)]
        if value_type.kind in ("category", "boolean") or self.flip_coin(0.2):
            return m.OneOf(name, tuple(dict.fromkeys(values[: self.rng.randint(1, 2)])), negated)
        if self.flip_coin(0.9):  # Otherwise the interval may be empty.
            values.sort(key=value_type.values.index if value_type.values else None)
        low, high = self.rng.choice([values, (values[0], None), (None, values[1])])
        closed = [end is not None and self.flip_coin(0.5) for end in (low, high)]
        return m.Range(name, low, high, *closed)

    def generate_summand(self, subject):
        factors = [-2.0, -0.5, 0.0, 0.1, 1.0, 3.0]
        if subject.type.values:
            return subject.name, self.generate_amounts(subject.type, factors)
        return subject.name, self.rng.choice(factors)

    def generate_condition(self, terms, shares):
        if self.flip_coin(0.1):
            return m.Condition(m.IsMissing(self.rng.choice(self.known).name, self.flip_coin(0.5)))
        max_fallbacks = 2 * (self.fallbacks and self.flip_coin(0.25))
        return m.Condition(
            self.generate_test(terms),
            self.choose_or_default(0.35, 1.0, 1.0, *[0.62, 0.0005] * shares, default=0.0),
            self.generate_several(max_fallbacks, lambda: self.generate_test(terms)),
        )

    def generate_rule(self, block, keyword):
        value_type, is_policy = block.type, keyword == "policy"
        rule_id, conditions = keyword, ()
        if keyword in ("rule", "policy"):
            self.rule_count += 1
            rule_id = next(self.ids, f"R{self.rule_count}")
            graded = self.fuzzy and not is_policy
            terms = graded and block.by != "first"
            conditions = self.generate_several(
                3, lambda: self.generate_condition(terms, graded), min_count=1
            )
        points = block.by == "score" and not is_policy
        then = self.generate_value(value_type) if value_type.values else self.rng.choice(CUTS)
        support = self.choose_or_default(0.5, 0.0, 12.0, 7.25)
        votes = keyword == "rule" and block.by.startswith("vote")
        return m.Rule(
            rule_id,
            conditions,
            self.generate_amounts(value_type, [-15.0, 0.0, 2.5, 15.0])
            if points and value_type.values
            else then,
            confidence=None
            if points
            else self.choose_or_default(0.6, 0.0, 0.3, 0.5, 0.8, 0.8, 1.0),
            support=support,
            counts=()
            if support is None
            else self.generate_amounts(value_type, [0.0, 1.0, 5.5, 113.0]),
            spread=None if value_type.values else self.choose_or_default(0.3, 0.0, 1.5),
            weight=self.choose_or_default(0.4 * votes, 0.0, 0.5, 3.0, default=1.0),
            because=self.choose_or_default(0.2, *self.generate_words(1)),
            code=self.choose_or_default(0.1, *self.generate_words(1)),
            comments=self.generate_comments(),
        )

    def generate_block(self, name):
        by = self.rng.choice(self.ways)
        numeric = self.regression and by != "vote on conclusions"
        kinds = ["category", "category", "ordered", "boolean", *["number"] * numeric]
        block = m.Block(name, self.generate_type(self.rng.choice(kinds)), by)
        classes = block.type.values
        pairs = self.generate_subset([(a, b) for a in classes for b in classes])[
            : 3 * self.flip_coin(0.3)
        ]
        default = self.generate_rule(block, "base" if by == "score" else "otherwise")
        policies = 2 * (self.policies and self.flip_coin(0.4))
        block = replace(
            block,
            rules=self.generate_several(self.max_rules, lambda: self.generate_rule(block, "rule")),
            default=self.choose_or_default(0.7, default),
            policies=self.generate_several(policies, lambda: self.generate_rule(block, "policy")),
            costs=tuple(
                m.Cost(*pair, self.rng.choice([0.0, 0.5, 5.0]), self.generate_comments())
                for pair in pairs
            ),
            tnorm=self.rng.choice(get_args(m.TNorm)),
            floor=self.choose_or_default(0.3, 0.01, 0.37, default=m.DEFAULT_FLOOR),
            scale=self.choose_or_default(
                0.7 * (by == "score" and bool(classes)), 0.5, 20.0, default=1.0
            ),
            counted=self.choose_or_default(0.2, "00000000", "1e234567"),
            comments=self.generate_comments(),
        )
        # The last bit of a sum of degrees may differ between platforms, so nothing tests one.
        summed = not classes and by in ("vote", "score")
        if not (summed and any(not c.is_crisp for rule in block.rules for c in rule.conditions)):
            self.known.append(m.Input(name, block.type))
        return block

    def generate_example(self, inputs, blocks):
        record, gives = (
            tuple(
                (named.name, self.choose_or_default(0.8, self.generate_value(named.type)))
                for named in group
            )
            for group in (self.generate_subset(inputs), self.generate_subset(blocks, min_count=1))
        )
        return m.Example(self.generate_words(1)[0], record, gives, self.generate_comments())


def generate_random_tree(seed, leaves=100, edits=0):
    """The leaves of one tree as a `first` list, after `edits` such as a person might make."""
    rng = Random(seed)
    colours = ("red", "green", "blue", "a,b", "if")
    inputs = (
        *(m.Input(f"x{n}", m.NUMBER) for n in range(3)),
        m.Input("colour", m.Type("category", colours)),
        m.Input("size", m.Type("ordered", (1, 2, 3, 4))),
    )

    def generate_split():
        name, cut = rng.choice(inputs).name, round(rng.uniform(-3, 8), 1)
        if rng.random() < 0.08:
            return m.Condition(m.IsMissing(name)), m.Condition(m.IsMissing(name, True))
        cut, closed = rng.randint(1, 4) if name == "size" else cut, rng.random() < 0.7
        sides = m.Range(name, None, cut, False, closed), m.Range(name, cut, None, not closed)
        if name == "colour":
            chosen = tuple(rng.sample(colours, rng.randint(1, 3)))
            sides = m.OneOf(name, chosen), m.OneOf(name, chosen, True)
        missing_degrees = rng.choice([(1.0, 0.0), (0.0, 1.0), (0.0, 1.0), (0.0, 0.0)])
        return tuple(map(m.Condition, sides, missing_degrees, strict=True))

    paths = [()]
    while len(paths) < leaves:
        index = rng.randrange(len(paths))
        paths[index : index + 1] = [(*paths[index], side) for side in generate_split()]
    for _ in range(edits):
        path = paths.pop(rng.randrange(len(paths)))
        edited = rng.choice([path, path[:-1], (*path[:-1], generate_split()[0]), ()])
        if edited:
            paths.insert(rng.randrange(len(paths)), edited)
    rules = tuple(m.Rule(f"R{n}", path, rng.choice("abc")) for n, path in enumerate(paths, 1))
    default = rng.choice([None, m.Rule("otherwise", (), "a")])
    block = m.Block("y", m.Type("category", tuple("abc")), "first", rules, default)
    return m.RuleSet("tree", inputs, (block,))


def generate_random_records(ruleset, seed, count=30, *, missing=True, unseen=True, infinite=True):
    """Records whose values lie on, just beside and between the thresholds of `ruleset`."""
    rng = Random(seed)
    tests = [t for rule in ruleset.rules() for c in rule.conditions for t in c.tests]
    pools = {i.name: _list_probe_values(i, tests, unseen, infinite) for i in ruleset.inputs}
    return [
        {
            name: None if missing and rng.random() < 0.15 else rng.choice(pool)
            for name, pool in pools.items()
        }
        for _ in range(count)
    ]


def _list_probe_values(value_type, tests, unseen, infinite):
    if values := value_type.type.values:
        unseen_values = {str: ["never seen"], int: [99], float: [99.5], date: [date(1999, 9, 9)]}
        return [*values, *values, *unseen_values.get(type(values[0]), []) * unseen]
    if value_type.type.kind == "date":
        return [day + timedelta(step) for day in DAYS for step in (-1, 0, 1)]
    edges = []
    for test in tests:
        if isinstance(test, m.Range | m.OneOf) and test.name == value_type.name:
            edges += test.values if isinstance(test, m.OneOf) else (test.low, test.high)
    edges = [float(edge) for edge in edges if edge is not None]
    neighbors = [math.nextafter(edge, way) for edge in edges for way in (-math.inf, math.inf)]
    pool = [*edges, *edges, *neighbors, *CUTS, -1.75, -0.0, 0.55, 2.0, 5.25, math.inf, -math.inf]
    return [value for value in pool if infinite or math.isfinite(value)]
