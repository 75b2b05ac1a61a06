"""Lint the public API: ``python -m tools.check_docstrings``.

Ruff checks an ``Args`` section only where there is one. This demands one of every name in a module's ``__all__``, and
of each public method of such a class, and demands that each such module is in the reference.
"""

import importlib
import inspect
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
_PROTOCOLS = {"attach", "forward", "inverse"}  # MONAI, torch and ignite say what these take


def public_modules() -> list[str]:
    """The modules that have an ``__all__``."""
    paths = sorted(path for path in (ROOT / "monai_vessel").rglob("*.py") if "\n__all__ =" in path.read_text("utf-8"))
    return [".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__") for path in paths]


def undocumented(thing: Any) -> list[str]:
    """The parameters of a class or a function that its own docstring does not describe."""
    text = inspect.cleandoc(thing.__doc__ or "")
    section = re.search(r"^Args:\n((?:    .*\n?)+)", text, re.MULTILINE)
    described = re.findall(r"^    \**(\w+): \S", section[1], re.MULTILINE) if section else []
    is_builtin = inspect.isclass(thing) and issubclass(thing, BaseException) and "__init__" not in vars(thing)
    names = [] if is_builtin else [name for name in inspect.signature(thing).parameters if name not in ("self", "cls")]
    return [name for name in names if name not in described] + ["a docstring"] * (not text)


def _own_methods(cls: type) -> Iterator[tuple[str, Any]]:
    """The public methods that a class adds to those of its bases."""
    for name, member in vars(cls).items():
        is_new = not (name.startswith("_") or name in _PROTOCOLS or any(hasattr(base, name) for base in cls.__bases__))
        if is_new and inspect.isfunction(function := getattr(member, "__func__", member)):
            yield name, function


def problems() -> Iterator[str]:
    """A line for each thing that is missing."""
    reference = (ROOT / "docs" / "reference.rst").read_text("utf-8")
    for module in map(importlib.import_module, public_modules()):
        if f"automodule:: {module.__name__}\n" not in reference:
            yield f"docs/reference.rst lacks {module.__name__}"
        for name in module.__all__:
            if callable(thing := getattr(module, name)):
                methods = _own_methods(thing) if inspect.isclass(thing) else ()
                for label, each in [(name, thing), *((f"{name}.{method}", code) for method, code in methods)]:
                    if missing := undocumented(each):
                        yield f"{module.__name__}.{label} does not document: {', '.join(missing)}"


if __name__ == "__main__":
    sys.exit("\n".join(problems()) or None)
