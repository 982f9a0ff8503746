"""A package's public names, loaded on first use."""

from collections.abc import Callable
from importlib import import_module


def loader(package: str, **modules: str) -> Callable[[str], object]:
    """The package's `__getattr__`. `modules` gives the submodule that holds each name."""

    def load(name: str) -> object:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{modules[name]}"), name)

    return load
