"""Turn the annotations in a notebook's ``parameters`` cell into types, without running any of its code."""

import ast
import os
from pathlib import Path
from typing import Annotated, Any, Literal, Optional

import pydantic


def locate(name: str, folder: Path | None) -> str:
    """Rewrite a path that is relative to ``folder`` so that it works from the current one. Names stay as they are."""
    path = (folder or Path()) / name
    if not (name and os.path.exists(path)):
        return name
    relative = os.path.relpath(path)
    if os.sep in relative:
        return relative
    return os.path.join(os.curdir, relative)


# A cohort's name, or a path to a file or folder.
Source = Annotated[str, pydantic.AfterValidator(lambda name, info: locate(name, info.context))]

TYPES: dict[str, Any] = {
    "str": str,
    "int": int,
    "float": float,
    "bool": bool,
    "list": list,
    "dict": dict,
    "Any": Any,
    "Optional": Optional,
    "Source": Source,
}


def as_type(annotation: str) -> Any:
    """Return the type that an annotation spells.

    Examples
    --------
    >>> as_type("dict[str, list[int]] | None")
    dict[str, list[int]] | None
    """
    return _as_type(ast.parse(annotation, mode="eval").body)


def _as_type(node: ast.expr) -> Any:
    match node:
        case ast.Constant(None):
            return type(None)
        case ast.Name(name) | ast.Attribute(attr=name) if name in TYPES:
            return TYPES[name]
        case ast.BinOp(left, ast.BitOr(), right):
            return _as_type(left) | _as_type(right)
        case ast.Subscript(ast.Name("Literal") | ast.Attribute(attr="Literal"), choices):
            return Literal[ast.literal_eval(choices)]
        case ast.Subscript(container, ast.Tuple(items)):
            return _as_type(container)[tuple(map(_as_type, items))]
        case ast.Subscript(container, item):
            return _as_type(container)[_as_type(item)]
    raise TypeError(f"{ast.unparse(node)} is none of {', '.join(TYPES)} and Literal")
