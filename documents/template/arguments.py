"""What may follow the name of each of our tags."""

from decimal import Decimal

from jinja2 import nodes

from engross.documents.template.builder import SIGNATURE_NAME
from engross.documents.template.faults import Mistake
from engross.documents.template.syntax import Tag
from engross.documents.tree import Align


def label(tag: Tag) -> str:
    match tag.args:
        case [nodes.Const(value=str(value))] if value:
            return value
    raise Mistake(f'{tag.name} takes a name in quotes, as in {{% {tag.name} "fees" %}}', tag.line)


def alignment(tag: Tag) -> Align:
    match tag.args:
        case [nodes.Const(value="left")]:
            return "left"
        case [nodes.Const(value="center" | "centre")]:
            return "center"
        case [nodes.Const(value="right")]:
            return "right"
    raise Mistake('align takes "left", "center" or "right"', tag.line)


def signature_name(tag: Tag) -> nodes.Expr:
    """It may be computed, so that a loop can give each guardian a field."""
    match tag.args:
        case [nodes.Const(value=str(value)) as name] if SIGNATURE_NAME.fullmatch(value):
            return name
        case [name] if not isinstance(name, nodes.Const):
            return name
    raise Mistake(
        'signature takes a name of letters, digits, - and _, as in {% signature "school" %}', tag.line
    )


def widths(tag: Tag, count: int) -> list[float]:
    values = [arg.value if isinstance(arg, nodes.Const) else None for arg in tag.args]
    shares = [float(value) for value in values if isinstance(value, int | Decimal) and value > 0]
    if not len(shares) == len(values) == count:
        raise Mistake(
            f"{tag.name} needs a number above 0 for each of {count} columns, as in {{% {tag.name} 1, 3 %}}",
            tag.line,
        )
    return shares
