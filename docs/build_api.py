"""Write docs/api.md from the docstrings of the public names. Run it with ``make docs``."""

import inspect
import re
from pathlib import Path
from typing import Any

import xnorm

PAGE = Path(__file__).with_name("api.md")

# Each chapter takes the public names that are defined in these modules or folders.
CHAPTERS = {
    "Cohorts": ("cohort", "alignment", "expression", "gene_ids", "io"),
    "Normalizers": ("normalize",),
    "Gene selection": ("select",),
    "Classifiers": ("models",),
    "Evaluation": ("evaluate", "metrics", "splits"),
    "Plots": ("plot",),
}
SECTION_HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
LISTED_SECTIONS = ("Parameters", "Returns", "Yields", "Attributes", "Raises")


def public_objects() -> dict[str, Any]:
    """Return every public class and function, under the name that follows ``xnorm.``."""
    objects = {name: getattr(xnorm, name) for name in xnorm.__all__ if name != "plot"}
    return objects | {f"plot.{name}": getattr(xnorm.plot, name) for name in xnorm.plot.__all__}


def render_page() -> str:
    """Return the whole reference as Markdown."""
    chapters: dict[str, dict[str, Any]] = {title: {} for title in CHAPTERS}
    for name, item in sorted(public_objects().items(), key=lambda entry: entry[0].lower()):
        folder = item.__module__.split(".")[1]
        (title,) = (title for title, folders in CHAPTERS.items() if folder in folders)
        chapters[title][name] = item

    blocks = [
        "# API reference",
        "`make docs` writes this page from the docstrings. The examples assume `from xnorm import *`, "
        "`import numpy as np` and `import pandas as pd`. The [glossary](glossary.md) explains the terms.",
    ]
    anchors: set[str] = set()
    for title, items in chapters.items():
        links = []
        for name in items:
            anchor = name.lower().replace(".", "")
            if anchor in anchors:  # as for ComBat and combat
                anchor += "-1"
            anchors.add(anchor)
            links.append(f"[{name}](#{anchor})")
        blocks.append(f"**{title}:** {', '.join(links)}")
    for title, items in chapters.items():
        blocks.append(f"## {title}")
        blocks += [_entry(name, item) for name, item in items.items()]
    return "\n\n".join(blocks) + "\n"


def _entry(name: str, item: Any) -> str:
    blocks = [f"### {name}", f"`xnorm.{name}{_signature(item)}`", _markdown(inspect.getdoc(item) or "")]
    if inspect.isclass(item):
        blocks.append("\n".join(_members(item)))
    return "\n\n".join(block for block in blocks if block)


def _signature(item: Any) -> str:
    """Write the parameters with their defaults. The types are in the docstring."""
    parameters = []
    for parameter in inspect.signature(item).parameters.values():
        if parameter.name != "self":
            parameters.append(parameter.replace(annotation=inspect.Parameter.empty))
    return re.sub(r"<function (\w+) at \w+>", r"\1", str(inspect.Signature(parameters)))


def _members(kind: type) -> list[str]:
    """List the public methods and properties that xnorm defines, each with its docstring's first line."""
    members: dict[str, Any] = {}
    for base in reversed(kind.__mro__):
        if base.__module__.startswith("xnorm."):
            members |= vars(base)
    lines = []
    for name, member in sorted(members.items()):
        if name.startswith(("_", "set_")) or (not inspect.isroutine(member) and not isinstance(member, property)):
            continue
        member = getattr(kind, name)
        call = _signature(member) if callable(member) else ""
        summary = (inspect.getdoc(member) or "").partition("\n")[0]
        lines.append(f"- `.{name}{call}`: {summary}")
    return lines


def _markdown(docstring: str) -> str:
    """Convert a NumPy-style docstring. Indented formulas are code blocks in Markdown as they stand."""
    summary, *sections = SECTION_HEADING.split(docstring)
    blocks = [summary.strip()]
    for title, body in zip(sections[::2], sections[1::2]):
        body = body.strip("\n")
        if title == "Examples":
            body = f"```pycon\n{body}\n```"
        elif title in LISTED_SECTIONS:
            body = re.sub(r"(?m)^(\S.*)$", r"- `\1`", body)
            body = re.sub(r"`\n +", "`: ", body)
        blocks += [f"**{title}**", body]
    return "\n\n".join(blocks)


if __name__ == "__main__":
    PAGE.write_text(render_page(), encoding="utf-8")
