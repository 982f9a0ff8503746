"""What new data must pass beyond its schema: no field goes unheeded, and no text is damaged."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from engross.documents.schema_problems import place_of, unknown_field

if TYPE_CHECKING:
    from engross.documents.data_schema import Shape
    from engross.documents.template.fields import Reads

_DAMAGED = "holds U+FFFD, which stands for a character that was lost; send the text again, as UTF-8"

_Path = tuple[str | int, ...]


def problems_in(
    value: Any, shape: Shape | None, reads: Callable[[], Reads], path: _Path = ()
) -> Iterator[tuple[str, str]]:
    """Of an object or a list. Without a shape, any field is welcome.

    `reads` parses the template, so it is called only for a field that the schema does not declare.
    """
    is_object = type(value) is dict
    if shape and shape.is_opaque:
        shape = None
    if is_object and not (shape and value.keys() <= shape.properties.keys()):
        yield from _strange_names(value, shape, reads, path)
    for step, inner in value.items() if is_object else enumerate(value):
        if type(inner) is str:
            if "\ufffd" in inner:
                yield place_of([*path, step]), _DAMAGED
        elif type(inner) is dict or type(inner) is list:
            yield from problems_in(inner, shape and _shape_at(shape, step), reads, (*path, step))


def _strange_names(
    fields: dict[str, Any], shape: Shape | None, reads: Callable[[], Reads], path: _Path
) -> Iterator[tuple[str, str]]:
    if any("\ufffd" in name for name in fields):
        yield place_of([*path]), f"a field's name {_DAMAGED}"
    if shape is None or shape.is_open:
        return
    if not (undeclared := [name for name in fields if not shape.declares(name)]):
        return
    read: set[str] = set()
    if not shape.is_closed:
        from engross.documents.template.uses import EACH

        holder = tuple(step if isinstance(step, str) else EACH for step in path)
        if reads().takes_all_of(holder):
            return
        read = reads().names_in(holder)
    for name in undeclared:
        if name not in read:
            yield place_of([*path, name]), unknown_field(name, sorted({*shape.properties, *read}))


def _shape_at(shape: Shape, step: str | int) -> Shape | None:
    if isinstance(step, int):
        leading, rest = shape.items
        return leading[step] if step < len(leading) else rest
    inner = shape.field(step)
    is_left_free = step not in shape.properties and (shape.is_open or shape.declares(step))
    return None if is_left_free and not inner.parts else inner
