"""A body, header or footer, compiled. Running it turns every fault into an error with its place."""

import decimal
import html
from collections.abc import Callable, Collection
from contextlib import suppress
from itertools import islice
from traceback import walk_tb

from jinja2 import TemplateSyntaxError, nodes

from engross.documents import tree
from engross.documents.template import languages, work
from engross.documents.template.builder import Builder
from engross.documents.template.faults import (
    MissingValue,
    Mistake,
    TooMuch,
    UnfitValue,
    fields_of,
    invalid,
)
from engross.documents.template.filters import Function
from engross.documents.template.leftovers import broken_tags
from engross.documents.template.outline import Outline
from engross.documents.template.sandbox import compile_logic
from engross.documents.template.script import BUILDER
from engross.documents.template.syntax import parse
from engross.documents.template.uses import uses_in
from engross.documents.template.values import ARITHMETIC, Missing, Null, look_up
from engross.documents.text.bidi import is_one_way
from engross.schemas.data import Data, field_path
from engross.schemas.errors import EngrossError, InvalidRequest, LimitExceeded


class Program:
    def __init__(
        self,
        place: Callable[[int | None], str],
        source: str,
        write: Callable[[Outline], list[Mistake]],
        filters: dict[str, Function],
        fields: Collection[str],
        given: Collection[str] = (),
    ) -> None:
        """`place` names the file and line where a line of `source` was written.

        `fields` are the names that the schema declares, and `given` those that are not of the data.
        """
        self.place, self._source = place, source
        self._has_rtl = not is_one_way(html.unescape(source))
        try:
            logic = _parsed(source)
            self.uses = uses_in(logic, given)
            names = {*fields, *given, *(name.name for name in logic.find_all(nodes.Name))}
            outline = Outline(logic)
            leftovers = [*broken_tags(source, names), *write(outline)]
            with decimal.localcontext(ARITHMETIC):
                self._compiled, unwritable = compile_logic(outline.body, filters)
            leftovers += unwritable
        except Mistake as mistake:
            raise self._refusal(mistake, None) from None
        except RecursionError:
            raise self._refusal(TooMuch("is nested too deeply; flatten it"), None) from None
        leftovers.sort(key=lambda mistake: mistake.line or 0)
        self.leftovers = [(self.place(mistake.line), mistake.fault) for mistake in leftovers]
        """The place and fault of markup that would be printed as it stands, and of words that cannot be."""

    def run(self, data: Data, meter: work.Meter, rtl: bool) -> list[tree.Block]:
        builder = Builder(rtl or self._has_rtl)
        names = {name: Null(name=name) if value is None else value for name, value in data.items()}
        names[BUILDER.name] = builder
        metering = work.meter.set(meter)
        languages.spoken.set(None)
        try:
            with decimal.localcontext(ARITHMETIC):
                # It only calls the builder, so this one step runs it to its end.
                next(self._compiled.root_render_func(self._compiled.new_context(names, shared=True)), None)
            return builder.finish()
        except MemoryError:
            raise
        except Exception as fault:
            error = self._explain(fault, data)
        finally:
            work.meter.reset(metering)
        raise error  # Outside the handler, so that it does not carry the fault, which may hold data.

    def _explain(self, fault: Exception, data: Data) -> EngrossError:
        compiled = self._compiled
        lines = [
            compiled.get_corresponding_lineno(number)
            for frame, number in walk_tb(fault.__traceback__)
            if frame.f_code.co_filename == compiled.filename
        ]
        line = lines[-1] if lines else None
        where = self.place(line)
        if isinstance(fault, UnfitValue) and isinstance(fault.value, Missing):
            fault = fault.value.as_fault()
        match fault:
            case MissingValue():
                return _missing(fault, data, where, self._source)
            case UnfitValue():
                return _unfit(fault, data, where)
            case Mistake():
                return self._refusal(fault, line)
            case RecursionError() | decimal.Overflow() | OverflowError():
                return self._refusal(TooMuch("makes a number too large, or a value nested too deeply"), line)
            case ZeroDivisionError() | decimal.InvalidOperation():
                problem = (where, "divides by zero, or calculates something else that has no result")
                return InvalidRequest("The template cannot calculate with this data:", [problem])
        # Python's own message may quote a value.
        return invalid((where, "a filter, loop or comparison is given the wrong kind or number of values"))

    def _refusal(self, mistake: Mistake, line: int | None) -> EngrossError:
        problem = (self.place(mistake.line or line), mistake.fault)
        if isinstance(mistake, TooMuch):
            return LimitExceeded("The template is past a limit:", [problem])
        return invalid(problem)


def _parsed(source: str) -> nodes.Template:
    """A mistyped tag is text to Jinja, which would blame the tag that is left without its partner."""
    try:
        return parse(source)
    except Mistake as mistake:
        with suppress(TemplateSyntaxError):
            raise next(broken_tags(source, ()), mistake) from None
        raise


def _missing(fault: MissingValue, data: Data, where: str, source: str) -> EngrossError:
    path, name = _path_of(fault.holder, data) or [], fault.name
    # In `fees[student]` the name is a value of the data, and must not be shown.
    if name is not None and (
        name in (0, -1) or str(name) in source or isinstance(look_up(fault.holder, name), Null)
    ):
        path.append(name)
    elif name is not None:
        path.append("(the entry looked up)")
    remedy = "send it, or have the template test it with `is defined`"
    problem = (field_path(path) if path else "a value", f"is missing or null, and {where} uses it; {remedy}")
    return InvalidRequest("The data lacks a value that the template needs:", [problem])


def _unfit(fault: UnfitValue, data: Data, where: str) -> EngrossError:
    if path := _path_of(fault.value, data):
        problem = (field_path(path), f"must be {fault.needed}, for {where}")
    else:
        problem = (where, f"needs {fault.needed}, and is given something else")
    return InvalidRequest("A value is of the wrong kind for the template:", [problem])


def _path_of(value: object, data: Data) -> list[str | int] | None:
    """Found by identity. `True` and short strings are shared, so two finds name no field."""
    paths = list(islice((path for path, found in fields_of(data) if found is value), 2))
    return paths[0] if len(paths) == 1 and value is not None else None
