"""Which fields of the data a template uses, read from its logic without running it."""

import tomllib
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from jinja2 import nodes

from engross.documents.content import MANIFEST
from engross.documents.template.syntax import parse, tag_of
from engross.documents.template.wording import Wording

EACH = "[]"
"""In a path, every item of a list."""
PAGE_NAMES = ("page", "pages")
"""What a header or footer is given beside the data."""
RUNNING = ("header", "footer", "first_header", "first_footer")
"""Their keys under `[page]`."""
Path = tuple[str, ...]
_Scope = dict[str, list[Path]]
"""The names that the template itself binds, each with the fields that it may stand for."""

_LISTED, _GROUPED = "[listed]", "[grouped]"
"""These end the path of a value that a filter has put in a list, or in one of `groupby`'s groups."""

_MAX_MEANINGS = 64
"""Of one expression. Each `set` could otherwise double them."""

_KEEP_ROWS = {"list", "reverse", "sort", "unique", "select", "reject", "selectattr", "rejectattr"}
_PICK_ROW = {"first", "last", "min", "max"}
_ATTRIBUTE_AT = {"selectattr": 0, "rejectattr": 0, "groupby": 0, "sum": 0, "join": 1, "sort": 2}
_ABSENCE_TESTS = ("defined", "undefined", "none")
_GUARDS = (*_ABSENCE_TESTS, "default", "d")
_SEEN_THROUGH = {
    *("condition", "optional", "member", "loop", "lookup", "set", "attribute", "arithmetic"),
    *("in", "length", "count", "sum", "join", "map", "groupby", *_KEEP_ROWS, *_PICK_ROW),
}


class Use(NamedTuple):
    path: Path
    line: int
    role: str
    """`print`, `condition`, `optional`, `loop`, `set`, `arithmetic`, the name of the filter that takes it,
    `lookup` if it is searched or compared, `attribute` if a filter names it,
    or `member` for the `a.b` of `"b" in a`, which may be no field."""

    @property
    def is_guarded(self) -> bool:
        """Whether the document carries on without the field."""
        return self.role in ("optional", "member")

    @property
    def takes_whole(self) -> bool:
        """Whether fields inside the value may be read by names that the template does not spell out."""
        return self.role not in _SEEN_THROUGH


def uses_in(logic: nodes.Template, given: Iterable[str] = ()) -> list[Use]:
    """`given` are the names that do not come from the data."""
    reader = _Reader()
    reader.statements(logic.body, {name: [] for name in given})
    return reader.uses


def uses_of(files: Mapping[str, bytes]) -> list[Use]:
    """In the body, header and footer of a version that is known to load."""
    page = tomllib.loads(files[MANIFEST].decode()).get("page", {})
    given = [page.get(key, "") for key in RUNNING]
    texts = (text for each in given for text in (each.values() if isinstance(each, dict) else [each]))
    running = (use for text in texts for use in uses_in(parse(text), PAGE_NAMES))
    return [*uses_in(parse(Wording(files).text)), *running]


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
                    rows = _inside(self._use(statement.iter, scope, "loop"), EACH)
                    around = {"loop": [], "loop.previtem": rows, "loop.nextitem": rows}
                    inner = scope | around | _bound(statement.target, rows)
                    if statement.test:
                        self._use(statement.test, inner, "condition")
                    self.statements(statement.body, inner)
                    self.statements(statement.else_, {**scope})
                case nodes.If():
                    self._branches(statement, scope)
                case nodes.Assign():
                    scope |= self._assigned(statement.target, statement.node, scope)
                case nodes.With():
                    inner = {**scope}
                    for target, value in zip(statement.targets, statement.values, strict=True):
                        inner |= self._assigned(target, value, scope)
                    self.statements(statement.body, inner)
                case _ if (tag := tag_of(statement)) and tag.options:
                    for argument in tag.args:
                        self._use(argument, scope, "print")
                    for option in tag.options:
                        self._use(option.value, scope, "optional" if option.key == "email" else "print")
                case _:
                    self._use(statement, scope, "print")

    def _branches(self, statement: nodes.If, scope: _Scope) -> None:
        """After them, a name stands for whatever any branch has set it to."""
        after: _Scope = {}
        for branch in (statement, *statement.elif_, None):
            if branch:
                self._use(branch.test, scope, "condition")
            inner = {**scope}
            self.statements(branch.body if branch else statement.else_, inner)
            for name, paths in inner.items():
                after[name] = list(dict.fromkeys([*after.get(name, ()), *paths]))
        scope |= after

    def _assigned(self, target: nodes.Node, value: nodes.Node, scope: _Scope) -> _Scope:
        return _bound(target, self._use(value, scope, "set" if isinstance(target, nodes.Name) else "print"))

    def _use(self, node: nodes.Node, scope: _Scope, role: str) -> list[Path]:
        return self._note(self._follow(node, scope, role), node.lineno, role)

    def _note(self, paths: list[Path], line: int, role: str) -> list[Path]:
        for path in paths:
            use = Use(tuple(step for step in path if step not in (_LISTED, _GROUPED)), line, role)
            if use.path != path:  # The role is that of the list around the field.
                use = use._replace(role="print" if use.takes_whole else "attribute")
            self.uses.append(use)
        return list(dict.fromkeys(paths))[:_MAX_MEANINGS]

    def _follow(self, node: nodes.Node, scope: _Scope, role: str) -> list[Path]:
        """The fields that an expression may stand for. Those that it is only made from are noted."""
        match node:
            case nodes.Name(name=name):
                return scope.get(name, [(name,)])
            case nodes.Getattr(node=nodes.Name(name="loop"), attr=name) if f"loop.{name}" in scope:
                return scope[f"loop.{name}"]
            case nodes.Getitem(arg=nodes.Const(value=int()) | nodes.Neg(node=nodes.Const())):
                return _inside(self._follow(node.node, scope, role), EACH)
            case nodes.Getattr(attr=name) | nodes.Getitem(arg=nodes.Const(value=str(name))):
                return _inside(self._follow(node.node, scope, role), name)
            case nodes.Getitem(arg=nodes.Slice() as part):
                self._use(part, scope, "arithmetic")
                return self._follow(node.node, scope, role)
            case nodes.Getitem():
                self._use(node.arg, scope, "print")
                return _inside(self._use(node.node, scope, "lookup"), EACH)
            case nodes.Filter(node=nodes.Expr() as value):
                return self._filter(node, node.name, value, scope)
            case nodes.Call(node=nodes.Getattr(node=value, attr=name)):
                return self._filter(node, name, value, scope)
        return self._combined(node, scope, role)

    def _combined(self, node: nodes.Node, scope: _Scope, role: str) -> list[Path]:
        match node:
            case nodes.CondExpr():
                self._use(node.test, scope, "condition")
                return [p for side in (node.expr1, node.expr2) if side for p in self._use(side, scope, role)]
            case nodes.And() | nodes.Or():
                return self._use(node.left, scope, role) + self._use(node.right, scope, role)
            case nodes.Add():  # It joins lists too.
                return self._use(node.left, scope, "arithmetic") + self._use(node.right, scope, "arithmetic")
            case nodes.List() | nodes.Tuple():
                return _listed(path for item in node.items for path in self._use(item, scope, "print"))
            case nodes.Compare(
                expr=nodes.Const(value=str(name)), ops=[nodes.Operand(op="in" | "notin", expr=holder)]
            ):
                self._note(_inside(self._use(holder, scope, "in"), name), node.lineno, "member")
                return []
        for child, its_role in _operands(node, role):
            self._use(child, scope, its_role)
        return []

    def _filter(
        self, node: nodes.Filter | nodes.Call, name: str, value: nodes.Expr, scope: _Scope
    ) -> list[Path]:
        given = [path for each in (*node.args, *node.kwargs) for path in self._use(each, scope, "print")]
        if name in ("default", "d"):
            return self._use(value, scope, "optional") + given
        paths = self._use(value, scope, name)
        rows = picked = _inside(paths, EACH)
        match _attribute(node, name):
            case nodes.Const(value=str(written)):
                for attribute in written.split(","):
                    steps = (EACH if step.isdecimal() else step for step in attribute.split("."))
                    picked = _inside(rows, *steps)
                    self._note(picked, node.lineno, "arithmetic" if name == "sum" else "attribute")
            case nodes.Expr():
                self._note(rows, node.lineno, "print")
                picked = []
            case None if name == "map" and not _is_guard(node):
                self._note(rows, node.lineno, "print")
                picked = []
        if _is_guard(node):
            self._note(picked, node.lineno, "optional")
        if name == "map":
            return _listed(picked)
        if name == "groupby":
            return _listed((*row, _GROUPED) for row in rows)
        return rows if name in _PICK_ROW else paths if name in _KEEP_ROWS else []


def _inside(paths: list[Path], *steps: str) -> list[Path]:
    for step in steps:
        paths = [inner for path in paths if (inner := _step(path, step))]
    return paths


def _step(path: Path, step: str) -> Path | None:
    if path[-1] == _LISTED:
        return path[:-1] if step == EACH else None
    if path[-1] == _GROUPED:
        return (*path[:-1], _LISTED) if step in ("list", EACH) else None
    return (*path, step)


def _listed(paths: Iterable[Path]) -> list[Path]:
    return [(*path, _LISTED) for path in paths]


def _operands(node: nodes.Node, role: str) -> Iterator[tuple[nodes.Node, str]]:
    for child in node.iter_child_nodes():
        match node:
            case nodes.Call() if child is node.node:
                pass  # `range(…)` is no field.
            case nodes.Test() if node.name in _ABSENCE_TESTS:
                yield child, "optional"
            case nodes.Operand() | nodes.Compare():
                yield child, "lookup"
            case nodes.Not():
                yield child, role
            case nodes.BinExpr() | nodes.UnaryExpr():
                yield child, "arithmetic"
            case _:
                yield child, "print"


def _attribute(node: nodes.Filter | nodes.Call, name: str) -> nodes.Expr | None:
    """The `"fee"` of `sum(attribute="fee")`."""
    given = [keyword.value for keyword in node.kwargs if keyword.key == "attribute"]
    return next(iter(given or node.args[_ATTRIBUTE_AT.get(name, len(node.args)) :]), None)


def _is_guard(node: nodes.Filter | nodes.Call) -> bool:
    """Such as `selectattr("fee", "defined")`, or `map(attribute="fee", default=0)`."""
    return any(keyword.key == "default" for keyword in node.kwargs) or any(
        isinstance(argument, nodes.Const) and argument.value in _GUARDS for argument in node.args
    )


def _bound(target: nodes.Node, paths: list[Path]) -> _Scope:
    if isinstance(target, nodes.Name):
        return {target.name: paths}
    names: _Scope = {name.name: [] for name in target.find_all(nodes.Name)}
    match target:
        case nodes.Tuple(items=[_, nodes.Name(name=rows)]):
            names[rows] = _inside([path for path in paths if path[-1] == _GROUPED], "list")
    return names
