"""Compiles a template's logic in Jinja's sandbox, narrowed to what is exact and can be paid for."""

from contextlib import suppress
from inspect import signature
from typing import Any

from jinja2 import Template, TemplateSyntaxError, nodes
from jinja2.compiler import CodeGenerator, Frame
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

from engross.documents.data_schema import number_in
from engross.documents.template import languages, values, work
from engross.documents.template.builder import Builder
from engross.documents.template.comparisons import COMPARISONS, is_true
from engross.documents.template.faults import Mistake, TooMuch, UnfitValue, suggestion
from engross.documents.template.filters import TESTS, Function
from engross.documents.template.outline import Body
from engross.documents.template.script import BUILDER, call
from engross.documents.template.words import NoWords
from engross.documents.tree import Span

_FUNCTIONS: dict[str, Function] = {"range": values.count_up, "namespace": values.namespace}
_INSTANT = "2027-03-31T19:00:00Z"
_ON_DATES = ("date", "time", "add_days", "add_months", "days_until", "months_until", "years_until")
_TRIAL_VALUES = {"money": 1, "words": 1, "number": 1, "round": 1, **dict.fromkeys(_ON_DATES, _INSTANT)}


def compile_logic(body: Body, filters: dict[str, Function]) -> tuple[Template, list[Mistake]]:
    """The mistakes are words that cannot be written. A stored version may have them, and must load."""
    environment, narrowing = _Sandbox(filters), _Narrowing(filters)
    metering = work.meter.set(work.Meter({}))
    languages.spoken.set(None)
    try:
        tree = narrowing.visit(nodes.Template(body, lineno=1))
        return environment.from_string(tree.set_lineno(1).set_environment(environment)), narrowing.unwritable
    except TemplateSyntaxError as error:
        raise Mistake(str(error.message), error.lineno) from None
    except SyntaxError:  # Python's own limit on nested loops and brackets.
        raise TooMuch("the logic is nested too deeply; use at most 16 loops inside each other") from None
    finally:
        work.meter.reset(metering)


class _Generator(CodeGenerator):
    environment: _Sandbox

    def visit_Const(self, node: nodes.Const, frame: Frame) -> None:  # noqa: N802
        if node.value is None or type(node.value) in (bool, int, str):
            self.write(repr(node.value))
        else:
            self.write(f"environment.constants[{len(self.environment.constants)}]")
            self.environment.constants.append(node.value)

    def visit_Call(self, node: nodes.Call, frame: Frame, forward_caller: bool = False) -> None:  # noqa: N802
        """`_Narrowing` has left only calls of our own functions."""
        self.visit(node.node, frame)
        self.write("(")
        for argument in node.args:
            self.visit(argument, frame)
            self.write(", ")
        for keyword in node.kwargs:
            self.write(f"**{{{keyword.key!r}: ")
            self.visit(keyword.value, frame)
            self.write("}, ")
        self.write(")")

    def visit_Compare(self, node: nodes.Compare, frame: Frame) -> None:  # noqa: N802
        """`a < b < c` is `lt(a, t := b) and lt(t, c)`."""
        left = None
        self.write("(")
        for operand in node.ops:
            if left:
                self.write(f" and environment.comparisons[{operand.op!r}]({left}")
            else:
                self.write(f"environment.comparisons[{operand.op!r}](")
                self.visit(node.expr, frame)
            left = self.temporary_identifier()
            self.write(f", {left} := ")
            self.visit(operand.expr, frame)
            self.write(")")
        self.write(")")

    def visit_And(self, node: nodes.BinExpr, frame: Frame) -> None:  # noqa: N802
        self._left_or_right(node, frame, "not environment.is_true")

    def visit_Or(self, node: nodes.BinExpr, frame: Frame) -> None:  # noqa: N802
        self._left_or_right(node, frame, "environment.is_true")

    def _left_or_right(self, node: nodes.BinExpr, frame: Frame, settles: str) -> None:
        left = self.temporary_identifier()
        self.write(f"({left} if {settles}({left} := ")
        self.visit(node.left, frame)
        self.write(") else ")
        self.visit(node.right, frame)
        self.write(")")


class _Sandbox(ImmutableSandboxedEnvironment):
    code_generator_class = _Generator
    intercepted_binops = frozenset(values.BINARY)
    intercepted_unops = frozenset(values.UNARY)
    default_binop_table = values.BINARY
    default_unop_table = values.UNARY
    getattr = getitem = staticmethod(values.look_up)  # type: ignore[assignment]
    comparisons = COMPARISONS
    is_true = staticmethod(is_true)

    def __init__(self, filters: dict[str, Function]) -> None:
        # Folding constants would run a template's arithmetic at load, off the meter.
        super().__init__(undefined=values.Missing, optimized=False)
        self.filters, self.tests, self.globals = {**filters}, {**TESTS}, {}
        self.constants: list[object] = []


class _Narrowing(NodeTransformer):
    """Sends through `values` and `work` whatever Jinja would leave to Python."""

    def __init__(self, filters: dict[str, Function]) -> None:
        self._filters = filters
        self.unwritable: list[Mistake] = []

    def get_visitor(self, node: nodes.Node) -> Any:
        return self._narrow

    def _narrow(self, node: nodes.Node) -> nodes.Node:
        if isinstance(node, nodes.Call) and not _is_ours(node):
            node = self._authors_call(node)
        self.generic_visit(node)
        if getattr(node, "dyn_args", None) or getattr(node, "dyn_kwargs", None):
            raise Mistake("* and ** before an argument are not supported", node.lineno)
        if isinstance(node, nodes.If | nodes.CondExpr | nodes.For) and node.test:
            node.test = _condition(node.test)
        match node:
            case nodes.Name(name=BUILDER.name) if node is not BUILDER:
                raise Mistake(f"the name {node.name} is reserved", node.lineno)
            case nodes.Call(node=nodes.Const(value=Builder.speak), args=[_, nodes.Const(value=tag), _]):
                languages.spoken.set(tag)  # So that each filter is tried in the language that it will use.
            case nodes.Filter():
                self._check_filter(node)
            case nodes.Test(name=name) if name not in TESTS:
                raise Mistake(f"there is no test named {name}{suggestion(name, TESTS)}", node.lineno)
            case nodes.For():
                node.iter = call(values.each, node.iter, _steps(node))
            case nodes.Expr():
                return _metered(node)
        return node

    def _authors_call(self, node: nodes.Call) -> nodes.Expr:
        match node.node:
            case nodes.Name(name=name) if name in _FUNCTIONS:
                node.node = nodes.Const(_FUNCTIONS[name])
                return node
            case nodes.Getattr(node=value, attr=name) if name in self._filters:
                given = (node.args, node.kwargs, node.dyn_args, node.dyn_kwargs)
                return nodes.Filter(value, name, *given, lineno=node.lineno)
        raise Mistake(
            "only range() and namespace() can be called; use a filter, as in `name | upper`", node.lineno
        )

    def _check_filter(self, node: nodes.Filter) -> None:
        name, line = node.name, node.lineno
        if name not in self._filters:
            raise Mistake(f"there is no filter named {name}{suggestion(name, self._filters)}", line)
        if name not in _TRIAL_VALUES:
            return
        # A misspelt currency or format is found now, and not on the first document that reaches it.
        try:
            named = {str(keyword.key): keyword.value for keyword in node.kwargs}
            _, *options = signature(self._filters[name]).bind(None, *node.args, **named).arguments.items()
            if name == "words":  # Its language can be tried though the data chooses the currency.
                options = [(k, v) for k, v in options if k != "currency" or isinstance(v, nodes.Const)]
            with suppress(nodes.Impossible):
                self._filters[name](_TRIAL_VALUES[name], **{k: _constant(v) for k, v in options})
        except (TypeError, ValueError) as error:
            raise Mistake(f"{name}: {error}", line) from None
        except UnfitValue as unfit:
            raise Mistake(f"{name} needs {unfit.needed}", line) from None
        except NoWords as mistake:
            self.unwritable.append(Mistake(mistake.fault, line))
        except Mistake as mistake:
            raise Mistake(mistake.fault, line) from None


def _is_ours(node: nodes.Call) -> bool:
    return isinstance(node.node, nodes.Const) and callable(node.node.value)


def _constant(node: nodes.Expr) -> object:
    if not isinstance(node, nodes.Const):
        raise nodes.Impossible
    return node.value


def _metered(node: nodes.Expr) -> nodes.Expr:
    match node:
        case nodes.Concat():
            return call(values.concatenate, *node.nodes)
        # Only a literal makes these work on text: `fee * 2` must never repeat a fee that came as a string.
        case nodes.Add() if _is_quoted_number(node.left) or _is_quoted_number(node.right):
            return call(values.unless_numbers, values.concatenate, node.left, node.right)
        case nodes.Mul() if _is_quoted_number(node.left):
            return call(values.unless_numbers, values.repeat, node.left, node.right)
        case nodes.Add() if _is_text(node.left) or _is_text(node.right):
            return call(values.concatenate, node.left, node.right)
        case nodes.Mul() if _is_text(node.left):
            return call(values.repeat, node.left, node.right)
        case nodes.Getitem(arg=nodes.Slice() as part):
            return call(values.part_of, node.node, part.start, part.stop, part.step)
        case nodes.CondExpr(expr2=None):
            node.expr2 = nodes.Const("")
        case nodes.Not():
            node.node = _condition(node.node)
        # A tuple could be hashed, by a filter that takes it for a name, at a cost that nobody has paid.
        case nodes.Tuple(ctx="load"):
            return nodes.List(node.items, lineno=node.lineno)
        case nodes.Dict():
            for pair in node.items:
                pair.key = call(values.as_text, pair.key)
    return node


def _is_text(node: nodes.Expr) -> bool:
    match node:
        case (
            nodes.Const(value=str())
            | nodes.Call(node=nodes.Const(value=values.concatenate | values.repeat | values.unless_numbers))
        ):
            return True
    return False


def _is_quoted_number(node: nodes.Expr) -> bool:
    """Zeros alone are padding, as in `"00" + roll`."""
    match node:
        case nodes.Const(value=str(text)):
            return bool(text.strip("0")) and number_in(text) is not None
    return False


def _condition(node: nodes.Node) -> nodes.Expr:
    return node if isinstance(node, nodes.Test | nodes.Compare | nodes.Not) else call(is_true, node)


def _steps(loop: nodes.For) -> int:
    """The cost of one turn: its calls and lookups, and the text that it prints."""
    steps = 2
    for node in loop.find_all(nodes.Expr):
        if not isinstance(node, nodes.Const | nodes.Name):
            steps += 2
        elif isinstance(node, nodes.Const) and isinstance(node.value, Span | str):
            text = node.value.text if isinstance(node.value, Span) else node.value
            steps += len(text) // work.CHARACTERS_PER_STEP
    return steps
