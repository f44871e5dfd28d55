"""Write a report as HTML and Markdown, and the index of all reports in a folder."""

import json
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd
from nbconvert import HTMLExporter
from nbconvert.filters import markdown2html

from xnorm.evaluate.claims import RULE
from xnorm.io.write import replacing

TEMPLATES = Path(__file__).parent / "templates"
MARK = "<!-- Written by xnorm report. -->"


def write_report(notebook: Any, title: str, folder: Path) -> None:
    """Write an executed notebook as ``report.html``, with its code folded, and as ``README.md``, without it."""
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


def check_folder(out: Path) -> None:
    """Refuse a folder whose index pages are someone else's."""
    for page in (out / "index.html", out / "README.md"):
        if page.exists() and MARK.encode() not in page.read_bytes():
            raise FileExistsError(f"{page} was not written by xnorm and would be replaced. Choose another --out.")


def write_index(out: Path) -> Path:
    """List every report in ``out`` with its claims, as ``index.html`` and ``README.md``."""
    blocks = [MARK, "# xnorm reports", RULE]
    for saved in sorted(out.glob("[0-9][0-9]_*/run.json")):
        record, folder = json.loads(saved.read_text(encoding="utf-8")), saved.parent
        run = folder.name.partition("-")[2]
        blocks.append(f"## [{record['title']}{f' ({run})' if run else ''}]({folder.name}/PAGE)")
        data = escape(", ".join(record.get("data", [])) or "simulated")
        blocks.append(f"<p>Profile: {record['parameters']['profile']}. Data: {data}.</p>")
        blocks += [
            _table(file) for file in (folder / "claims.csv", folder / "tables" / "decision.csv") if file.exists()
        ]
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


def _table(file: Path) -> str:
    table = pd.read_csv(file)
    if "data" in table and table.data.nunique() == 1:  # the line above the table names the data
        table = table.drop(columns="data")
    return _one_line(table.to_html(index=False, border=0, na_rep="", float_format=lambda v: f"{round(v, 2) + 0.0:.2f}"))


def _one_line(html: str) -> str:
    """Join a table's lines, since Markdown would read indented ones as code."""
    return "".join(line.strip() for line in html.splitlines())
