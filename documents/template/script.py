"""Writes calls of the builder into the branches of a template's logic, in reading order."""

from collections.abc import Callable

from jinja2 import nodes

from engross.documents.template.faults import Mistake
from engross.documents.template.outline import Mark, Outline, Switch

BUILDER = nodes.Name("__builder__", "load")


def call(function: Callable[..., object], *args: object) -> nodes.Call:
    """No author can write a call of a constant, so these alone reach Python."""
    given = [arg if isinstance(arg, nodes.Expr) else nodes.Const(arg) for arg in args]
    return nodes.Call(nodes.Const(function), given, [], None, None)


class Script:
    def __init__(self, outline: Outline) -> None:
        self.line = 1
        self._marks = outline.marks
        self._body = outline.body
        self._taken = 0

    def write(self, method: Callable[..., None], *args: object) -> None:
        self._body.append(nodes.ExprStmt(call(method, BUILDER, *args), lineno=self.line))

    def take(self, number: int) -> Mark:
        """The next mark. If it is logic, later calls go where it leads."""
        if number != self._taken:
            raise self._lost()
        self._taken += 1
        mark = self._marks[number]
        if isinstance(mark, Switch):
            if mark.statement:
                self._body.append(mark.statement)
            self._body = mark.body
        return mark

    def peek(self, number: int) -> Mark:
        return self._marks[number]

    def finish(self) -> None:
        if self._taken < len(self._marks):
            raise self._lost()

    def _lost(self) -> Mistake:
        return Mistake("a value or tag near here stands where Markdown prints nothing; move it", self.line)
