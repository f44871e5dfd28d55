"""Write a report as HTML and Markdown, and the index of all reports in a folder."""

import base64
from contextlib import suppress
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd
from nbconvert import HTMLExporter
from nbconvert.filters import markdown2html

from xnorm.evaluate.claims import RULE
from xnorm.io.write import replacing
from xnorm.report.folder import read_record

TEMPLATES = Path(__file__).parent / "templates"
MARK = "<!-- Written by xnorm report. -->"


def write_report(notebook: Any, title: str, folder: Path) -> None:
    """Write an executed notebook as ``report.html``, with its code folded, and as ``README.md``, without it."""
    _save_unnamed_figures(notebook, folder)
    exporter = HTMLExporter(template_file="report.html.j2", extra_template_paths=[str(TEMPLATES)])
    html, _ = exporter.from_notebook_node(notebook, {"title": title})
    (folder / "report.html").write_text(html, encoding="utf-8")
    blocks = []
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            blocks.append(cell.source)
        for output in cell.get("outputs", []):
            data = output.get("data", {})
            if name := output.get("metadata", {}).get("figure"):
                blocks.append(f"![{name}](figures/{name}.png)")
            elif "text/html" in data:
                blocks.append(_one_line(data["text/html"]))
            else:
                blocks.append(f"<pre>{escape(output.get('text') or data.get('text/plain', '')).rstrip()}</pre>")
    (folder / "README.md").write_text("\n\n".join(blocks) + "\n", encoding="utf-8")


def _save_unnamed_figures(notebook: Any, folder: Path) -> None:
    """Save the pictures that a notebook shows by itself, without `Report.figure`."""
    for cell in notebook.cells:
        for number, output in enumerate(cell.get("outputs", []), 1):
            if "image/png" in output.get("data", {}) and "figure" not in output.metadata:
                name = f"cell{cell.execution_count}_{number}"
                output.metadata["figure"] = name
                (folder / "figures").mkdir(exist_ok=True)
                (folder / "figures" / f"{name}.png").write_bytes(base64.b64decode(output.data["image/png"]))


def check_folder(out: Path) -> None:
    """Refuse a folder whose index pages are someone else's."""
    for page in (out / "index.html", out / "README.md"):
        if page.exists() and MARK.encode() not in page.read_bytes():
            raise FileExistsError(f"{page} was not written by xnorm and would be replaced. Choose another --out.")


def write_index(out: Path) -> Path:
    """List every report in ``out`` with its claims, as ``index.html`` and ``README.md``."""
    blocks = [MARK, "# xnorm reports", RULE]
    for saved in sorted(out.glob("[!.]*/run.json")):
        if record := read_record(saved.parent):
            blocks += _index_entry(saved.parent, record)
    text = "\n\n".join(blocks) + "\n"
    style = (TEMPLATES / "style.css").read_text(encoding="utf-8")
    head = (
        f'<!DOCTYPE html>\n<html lang="en"><meta charset="utf-8"><title>xnorm reports</title><style>{style}</style>\n'
    )
    written = {
        "README.md": text.replace("/PAGE)", "/README.md)"),
        "index.html": head + markdown2html(text.replace("/PAGE)", "/report.html)")) + "</html>\n",
    }
    for name, page in written.items():
        with replacing(out / name) as temporary:
            temporary.write_text(page, encoding="utf-8")
    return out / "index.html"


def _index_entry(folder: Path, record: dict[str, Any]) -> list[str]:
    """Return one report's heading, description and tables."""
    title = escape(record["title"], quote=False)
    own_notebook = "source" in record
    if own_notebook:
        title += f" ({folder.name})"
    elif folder.name != record["notebook"]:
        title += f" ({escape(folder.name.removeprefix(record['notebook'] + '-'))})"

    about = []
    if "profile" in record["parameters"]:
        about.append(f"Profile: {record['parameters']['profile']}.")
    if record.get("data"):
        about.append(f"Data: {', '.join(record['data'])}.")
    elif not own_notebook:
        about.append("Data: simulated.")

    blocks = [f"## [{title}]({quote(folder.name)}/PAGE)", f"<p>{escape(' '.join(about))}</p>"]
    for name in ("claims.csv", "tables/decision.csv"):
        if name in record.get("files", [name]):
            with suppress(OSError, ValueError):  # absent, or edited into something that is no table
                blocks.append(_table(folder / name))
    return blocks


def _table(file: Path) -> str:
    table = pd.read_csv(file)
    if "data" in table and table.data.nunique() == 1:  # the line above the table names the data
        table = table.drop(columns="data")
    return _one_line(table.to_html(index=False, border=0, na_rep="", float_format=lambda v: f"{round(v, 2) + 0.0:.2f}"))


def _one_line(html: str) -> str:
    """Join a table's lines, since Markdown would read indented ones as code."""
    return "".join(line.strip() for line in html.splitlines())
