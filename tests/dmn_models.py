"""Build small DMN models as XML text."""

from xml.sax.saxutils import escape

from rulewright import loads
from rulewright.ruleset.formats.dmn import parse_dmn
from rulewright.runtime.engine import Engine

NAMESPACE = "https://www.omg.org/spec/DMN/20191111/MODEL/"


def format_model(*elements, namespace=NAMESPACE):
    return f'<definitions xmlns="{namespace}" name="test">{"".join(elements)}</definitions>'


def load_model(*elements):
    """Also checks that the imported text reloads as the same text."""
    engine = Engine(parse_dmn(format_model(*elements).encode(), "test.dmn"))
    assert Engine(loads(engine.text).ruleset).text == engine.text
    return engine


def format_text(tag, text, attributes=""):
    return f"<{tag} {attributes}><text>{escape(text)}</text></{tag}>"


def format_input(name, type_name):
    variable = f'<variable name="{name}" typeRef="{type_name}"/>'
    return f'<inputData id="id {name}" name="{name}">{variable}</inputData>'


def format_type(name, definition, tag="itemDefinition"):
    """`definition` is a dict of components, or a type name with optional allowed values."""
    if isinstance(definition, dict):
        body = "".join(format_type(*item, "itemComponent") for item in definition.items())
    else:
        base, _, allowed = definition.partition(" ")
        body = f"<typeRef>{base}</typeRef>" + format_text("allowedValues", allowed) * bool(allowed)
    return f'<{tag} name="{name}">{body}</{tag}>'


def format_logic(logic):
    is_boxed = logic.startswith("<")
    return logic if is_boxed else format_text("literalExpression", logic)


def format_decision(name, logic, requires=()):
    requirements = "".join(
        f'<informationRequirement><requiredDecision href="#id {other}"/></informationRequirement>'
        for other in requires
    )
    return f'<decision id="id {name}" name="{name}">{requirements}{format_logic(logic)}</decision>'


def format_function(name, parameters, logic):
    body = "".join(f'<formalParameter name="{p}"/>' for p in parameters) + format_logic(logic)
    return (
        f'<businessKnowledgeModel id="id {name}" name="{name}">'
        f"<encapsulatedLogic>{body}</encapsulatedLogic></businessKnowledgeModel>"
    )


def format_context(entries):
    """The key `None` marks the result."""
    items = (
        f'<variable name="{key}"/>' * bool(key) + format_logic(logic)
        for key, logic in entries.items()
    )
    return f"<context>{''.join(f'<contextEntry>{item}</contextEntry>' for item in items)}</context>"


def format_invocation(name, arguments):
    bindings = "".join(
        f'<binding><parameter name="{key}"/>{format_logic(logic)}</binding>'
        for key, logic in arguments.items()
    )
    return f"<invocation>{format_logic(name)}{bindings}</invocation>"


def format_table(policy, inputs, rows, outputs=("result",), values=None, default=None):
    """`policy` may be `COLLECT:SUM`, and an input `name:type`. A row has `|` between cells."""
    policy, _, aggregation = policy.partition(":")
    xml = (
        f'<decisionTable hitPolicy="{policy}"'
        + f' aggregation="{aggregation}"' * bool(aggregation)
        + ">"
    )
    for text, _, type_name in (column.partition(":") for column in inputs):
        xml += f"<input>{format_text('inputExpression', text, f'typeRef="{type_name}"')}</input>"
    for name in outputs:
        texts = {"outputValues": values, "defaultOutputEntry": default}
        children = "".join(format_text(tag, text) for tag, text in texts.items() if text)
        xml += f'<output name="{name}">{children}</output>'
    tags = ["inputEntry"] * len(inputs) + ["outputEntry"] * len(outputs)
    for number, row in enumerate(rows, 1):
        cells = "".join(map(format_text, tags, row.split("|"), strict=True))
        xml += f'<rule id="rule{number}">{cells}</rule>'
    return xml + "</decisionTable>"
