"""What may follow the name of each of our tags."""

from collections.abc import Callable
from decimal import Decimal

from jinja2 import nodes

from engross.documents.template.faults import Mistake, suggestion
from engross.documents.template.form import FIELD_NAME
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
        case [nodes.Const(value="justify")]:
            return "justify"
    raise Mistake('align takes "left", "center", "right" or "justify"', tag.line)


def field_name(tag: Tag, example: str) -> nodes.Expr:
    """It may be computed, so that a loop can give each guardian a field."""
    match tag.args:
        case [nodes.Const(value=str(value)) as name] if FIELD_NAME.fullmatch(value):
            return name
        case [name] if not isinstance(name, nodes.Const):
            return name
    raise Mistake(f"{tag.name} takes a name of letters, digits, - and _, as in {{% {example} %}}", tag.line)


def options(tag: Tag, *known: str) -> list[nodes.Expr | None]:
    """The value of each known option, or None where it is not given."""
    given: dict[str, nodes.Expr] = {}
    for option in tag.options:
        key = str(option.key)
        if key not in known:
            remedy = suggestion(key, known) or f"; it takes {' and '.join(f'{each}=' for each in known)}"
            raise Mistake(f"{tag.name} has no option {key}{remedy}", tag.line)
        if key in given:
            raise Mistake(f"{key}= is given twice; remove one", tag.line)
        given[key] = option.value
    return [given.get(key) for key in known]


def widths(tag: Tag, count: int) -> list[float]:
    values = [arg.value if isinstance(arg, nodes.Const) else None for arg in tag.args]
    shares = [float(value) for value in values if isinstance(value, int | Decimal) and value > 0]
    if not len(shares) == len(values) == count:
        raise Mistake(
            f"{tag.name} needs a number above 0 for each of {count} columns, as in {{% {tag.name} 1, 3 %}}",
            tag.line,
        )
    return shares


def written[T](node: nodes.Expr | None, read: Callable[[object], T], name: str, tag: Tag) -> T:
    """A value that the data cannot choose. `read` raises `ValueError` with the remedy."""
    if node is not None and not isinstance(node, nodes.Const):
        raise Mistake(f"{name} must be written out in the tag, and cannot be computed", tag.line)
    try:
        return read(node and node.value)
    except ValueError as error:
        raise Mistake(f"{name}: {error}", tag.line) from None


def sole[T](tag: Tag, read: Callable[[object], T]) -> T:
    """The tag's one value. `read` is given None if there is none."""
    if len(tag.args) > 1:
        raise Mistake(f"{{% {tag.name} %}} takes one value; remove the others", tag.line)
    return written(next(iter(tag.args), None), read, tag.name, tag)


def nothing(tag: Tag) -> None:
    if tag.args:
        raise Mistake(f"{{% {tag.name} %}} takes nothing more", tag.line)


def flag(value: object) -> bool:
    if value is not None and not isinstance(value, bool):
        raise ValueError("write true or false")
    return bool(value)


def count(value: object) -> int | None:
    if value is not None and not (type(value) is int and 0 < value < 10_000):
        raise ValueError("write a whole number from 1 to 9999")
    return value
