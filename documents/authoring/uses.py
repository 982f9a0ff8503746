"""Which fields of the data a template uses, read from its logic without running it."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from jinja2 import nodes

from engross.documents.template.syntax import parse

EACH = "[]"
"""In a path, every item of a list."""
Path = tuple[str, ...]
_Scope = dict[str, Path | None]
"""The names that the template itself binds. None is a value that is no field of the data."""

_KEEP_ROWS = {
    "default",
    "d",
    "list",
    "reverse",
    "sort",
    "unique",
    "select",
    "reject",
    "selectattr",
    "rejectattr",
}
_PICK_ROW = {"first", "last", "min", "max"}
_ATTRIBUTE_FIRST = {"selectattr", "rejectattr", "groupby", "sum"}


class Use(NamedTuple):
    path: Path
    line: int
    role: str
    """`print`, `condition`, `optional`, `loop`, `arithmetic`, or the name of the filter that takes it."""


def uses_in(source: str, given: Iterable[str] = ()) -> list[Use]:
    """`given` are the names that do not come from the data. Raises `Mistake` for broken Jinja."""
    reader = _Reader()
    reader.statements(parse(source).body, dict.fromkeys(given))
    return reader.uses


def spelled(path: Path) -> str:
    """`courses[].fee`"""
    return ".".join(path).replace(f".{EACH}", EACH) or "(top level)"


class _Reader:
    def __init__(self) -> None:
        self.uses: list[Use] = []

    def statements(self, body: Iterable[nodes.Node], scope: _Scope) -> None:
        for statement in body:
            match statement:
                case nodes.For():
                    rows = self._use(statement.iter, scope, "loop")
                    inner = {**scope, "loop": None, **_bound(statement.target, rows and (*rows, EACH))}
                    if statement.test:
                        self._use(statement.test, inner, "condition")
                    self.statements(statement.body, inner)
                    self.statements(statement.else_, {**scope})
                case nodes.If():
                    self._use(statement.test, scope, "condition")
                    self.statements([*statement.body, *statement.elif_, *statement.else_], scope)
                case nodes.Assign():
                    scope |= _bound(statement.target, self._use(statement.node, scope, "print"))
                case nodes.With():
                    inner = {**scope}
                    for target, value in zip(statement.targets, statement.values, strict=True):
                        inner |= _bound(target, self._use(value, scope, "print"))
                    self.statements(statement.body, inner)
                case _:
                    self._use(statement, scope, "print")

    def _use(self, node: nodes.Node, scope: _Scope, role: str) -> Path | None:
        if path := self._follow(node, scope, role):
            self.uses.append(Use(path, node.lineno, role))
        return path

    def _follow(self, node: nodes.Node, scope: _Scope, role: str) -> Path | None:
        """The field that an expression stands for. Fields that it is only made from are noted on the way."""
        match node:
            case nodes.Name(name=name):
                return scope.get(name, (name,))
            case nodes.Getitem(arg=nodes.Const(value=int())):
                rows = self._follow(node.node, scope, role)
                return rows and (*rows, EACH)
            case nodes.Getattr(attr=name) | nodes.Getitem(arg=nodes.Const(value=str(name))):
                holder = self._follow(node.node, scope, role)
                return holder and (*holder, name)
            case nodes.Getitem(arg=nodes.Slice() as part):
                self._use(part, scope, "arithmetic")
                return self._follow(node.node, scope, role)
            case nodes.Filter(node=nodes.Expr() as value):
                return self._filter(node, value, scope)
        for child, its_role in _operands(node, role):
            self._use(child, scope, its_role)
        return None

    def _filter(self, node: nodes.Filter, value: nodes.Expr, scope: _Scope) -> Path | None:
        for argument in (*node.args, *node.kwargs):
            self._use(argument, scope, "print")
        name, written = node.name, _attribute(node)
        path = self._use(value, scope, "optional" if name in ("default", "d") else name)
        if path and written:
            for attribute in written.split(","):
                steps = (EACH if step.isdecimal() else step for step in attribute.split("."))
                role = "arithmetic" if name == "sum" else "print"
                self.uses.append(Use((*path, EACH, *steps), node.lineno, role))
        if name in _PICK_ROW:
            return path and (*path, EACH)
        return path if name in _KEEP_ROWS else None


def _operands(node: nodes.Node, role: str) -> Iterator[tuple[nodes.Node, str]]:
    for child in node.iter_child_nodes():
        match node:
            case nodes.Call() if child is node.node:
                # `range(…)` is no field, and in `fees.items()` only `fees` is.
                if isinstance(child, nodes.Getattr):
                    yield child.node, child.attr
            case nodes.Test(name="defined" | "undefined" | "none"):
                yield child, "optional"
            case nodes.CondExpr() if child is node.test:
                yield child, "condition"
            case nodes.Not() | nodes.And() | nodes.Or():
                yield child, role
            case nodes.BinExpr() | nodes.UnaryExpr():
                yield child, "arithmetic"
            case _:
                yield child, "print"


def _attribute(node: nodes.Filter) -> str | None:
    """The `fee` of `sum(attribute="fee")`."""
    given = [keyword.value for keyword in node.kwargs if keyword.key == "attribute"]
    match given or (node.args if node.name in _ATTRIBUTE_FIRST else []):
        case [nodes.Const(value=str(attribute)), *_]:
            return attribute
    return None


def _bound(target: nodes.Node, path: Path | None) -> _Scope:
    if isinstance(target, nodes.Name):
        return {target.name: path}
    return dict.fromkeys(name.name for name in target.find_all(nodes.Name))
