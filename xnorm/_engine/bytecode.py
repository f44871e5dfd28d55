"""Read what a loaded function does, leaving out its docstring, comments, file name and line numbers."""

import dis
import hashlib
from functools import lru_cache
from itertools import pairwise
from types import CodeType
from typing import NamedTuple

# A class body stores these as ordinary constants.
DESCRIPTIVE_NAMES = ("__doc__", "__firstlineno__")


class Import(NamedTuple):
    """An import statement inside a function."""

    module: str
    level: int  # the number of leading dots
    names: tuple[str, ...] | None


class CodeSummary(NamedTuple):
    """A function's instructions as a checksum, and the names that they use."""

    checksum: str
    global_names: list[str]
    attributes: list[str]
    imports: list[Import]


@lru_cache(maxsize=4096)
def read_code(code: CodeType) -> CodeSummary:
    """Summarize a function's instructions, with those of the functions and comprehensions inside it."""
    instructions = [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
    global_names = set()
    attributes = set()
    imports = []
    for position, instruction in enumerate(instructions):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            global_names.add(instruction.argval)
        elif instruction.opname in ("LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM"):
            attributes.add(instruction.argval)
        elif instruction.opname == "IMPORT_NAME":
            level, names = instructions[position - 2 : position]
            imports.append(Import(instruction.argval, level.argval, names.argval))

    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            inner = read_code(constant)
            global_names.update(inner.global_names)
            attributes.update(inner.attributes)
            imports += inner.imports
    return CodeSummary(_checksum(code, instructions), sorted(global_names), sorted(attributes), imports)


def _checksum(code: CodeType, instructions: list[dis.Instruction]) -> str:
    """Hash the instructions. Constants count by value where they are used, and a docstring is never used."""
    descriptive_offsets = set()
    for instruction, following in pairwise(instructions):
        if following.opname == "STORE_NAME" and following.argval in DESCRIPTIVE_NAMES:
            descriptive_offsets.add(instruction.offset)

    steps: list[tuple[str, object]] = []
    for instruction in instructions:
        if instruction.offset in descriptive_offsets:
            continue
        if instruction.opcode in dis.hasconst and instruction.arg is not None:
            steps.append((instruction.opname, _constant_as_text(code.co_consts[instruction.arg])))
        else:
            steps.append((instruction.opname, instruction.arg))

    signature = (code.co_varnames, code.co_argcount, code.co_kwonlyargcount)
    text = repr((steps, code.co_exceptiontable, code.co_names, signature))
    return hashlib.sha256(text.encode()).hexdigest()


def _constant_as_text(constant: object) -> str:
    if isinstance(constant, CodeType):
        return read_code(constant).checksum
    if isinstance(constant, frozenset):  # its order differs between processes
        return repr(sorted(map(repr, constant)))
    return repr(constant)
