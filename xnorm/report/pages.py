"""Write a report as HTML and Markdown, and the index of all reports in a folder."""

import base64
from contextlib import suppress
from html import escape
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import pandas as pd
from nbconvert import HTMLExporter
from nbconvert.filters import markdown2html
from nbformat import NotebookNode

from xnorm.evaluate.claims import RULE
from xnorm.io.write import replacing
from xnorm.report.folder import RECORD, read_record

TEMPLATES = Path(__file__).parent / "templates"
MARK = "<!-- Written by xnorm report. -->"  # in an index page, it allows the next run to replace the page
INDEX_TABLES = ("claims.csv", "tables/decision.csv")  # the tables of a report that the index repeats


def write_report(notebook: NotebookNode, title: str, folder: Path) -> None:
    """Write an executed notebook as ``report.html``, with its code folded, and as ``README.md``, without it."""
    _save_unnamed_figures(notebook, folder)
    exporter = HTMLExporter(template_file="report.html.j2", extra_template_paths=[str(TEMPLATES)])
    html, _ = exporter.from_notebook_node(notebook, {"title": title})
    (folder / "report.html").write_text(html, encoding="utf-8")
    (folder / "README.md").write_text(_as_markdown(notebook), encoding="utf-8")


def _as_markdown(notebook: NotebookNode) -> str:
    """Return a notebook's prose and outputs."""
    blocks = []
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            blocks.append(cell.source)
        for output in cell.get("outputs", []):
            blocks.append(_output_as_markdown(output))
    return "\n\n".join(blocks) + "\n"


def _output_as_markdown(output: NotebookNode) -> str:
    """Return a figure as a link, a table as HTML, and anything else as preformatted text."""
    figure_name = output.get("metadata", {}).get("figure")
    if figure_name:
        return f"![{figure_name}](figures/{figure_name}.png)"
    data = output.get("data", {})
    if "text/html" in data:
        return _one_line(data["text/html"])
    text = output.get("text") or data.get("text/plain", "")
    return f"<pre>{escape(text).rstrip()}</pre>"


def _save_unnamed_figures(notebook: NotebookNode, folder: Path) -> None:
    """Save the pictures that a notebook shows by itself, without `Report.figure`."""
    figures = folder / "figures"
    for cell in notebook.cells:
        for number, output in enumerate(cell.get("outputs", []), 1):
            if "image/png" not in output.get("data", {}) or "figure" in output.metadata:
                continue
            name = f"cell{cell.execution_count}_{number}"
            output.metadata["figure"] = name
            figures.mkdir(exist_ok=True)
            (figures / f"{name}.png").write_bytes(base64.b64decode(output.data["image/png"]))


def check_folder(out: Path) -> None:
    """Refuse a folder whose index pages are someone else's."""
    for page in (out / "index.html", out / "README.md"):
        if page.exists() and MARK.encode() not in page.read_bytes():
            raise FileExistsError(f"{page} was not written by xnorm and would be replaced. Choose another --out.")


def write_index(out: Path) -> Path:
    """List every report in ``out`` with its claims, as ``index.html`` and ``README.md``."""
    entries = []
    for record_file in sorted(out.glob(f"[!.]*/{RECORD}")):  # a hidden folder is a run in progress
        record = read_record(record_file.parent)
        if record:
            entries.append(_index_entry(record_file.parent, record))

    pages = {
        "README.md": _index_markdown(entries, link_to="README.md"),
        "index.html": _html_page(_index_markdown(entries, link_to="report.html")),
    }
    for name, page in pages.items():
        with replacing(out / name) as temporary:
            temporary.write_text(page, encoding="utf-8")
    return out / "index.html"


class IndexEntry(NamedTuple):
    """What the index says of one report, as HTML."""

    folder_name: str
    title: str
    description: str
    tables: list[str]


def _index_entry(folder: Path, record: dict[str, Any]) -> IndexEntry:
    tables = []
    for name in INDEX_TABLES:
        is_users_file = "files" in record and name not in record["files"]
        if not is_users_file:
            with suppress(OSError, ValueError):  # absent, or edited into something that is no table
                tables.append(_table(folder / name))
    return IndexEntry(folder.name, _title(folder, record), _description(record), tables)


def _is_users_notebook(record: dict[str, Any]) -> bool:
    return "source" in record


def _title(folder: Path, record: dict[str, Any]) -> str:
    """Return a report's title, with what tells it from others of that title."""
    title = escape(record["title"], quote=False)
    if _is_users_notebook(record):
        return f"{title} ({folder.name})"
    if folder.name == record["notebook"]:
        return title
    run_name = folder.name.removeprefix(record["notebook"] + "-")
    return f"{title} ({escape(run_name)})"


def _description(record: dict[str, Any]) -> str:
    """Name a report's profile and data."""
    sentences = []
    if "profile" in record["parameters"]:
        sentences.append(f"Profile: {record['parameters']['profile']}.")
    if record.get("data"):
        sentences.append(f"Data: {', '.join(record['data'])}.")
    elif not _is_users_notebook(record):
        sentences.append("Data: simulated.")
    return escape(" ".join(sentences))


def _index_markdown(entries: list[IndexEntry], link_to: str) -> str:
    """Return the index, with each heading linked to the page ``link_to`` of its report."""
    blocks = [MARK, "# xnorm reports", RULE]
    for entry in entries:
        blocks.append(f"## [{entry.title}]({quote(entry.folder_name)}/{link_to})")
        blocks.append(f"<p>{entry.description}</p>")
        blocks += entry.tables
    return "\n\n".join(blocks) + "\n"


def _html_page(markdown: str) -> str:
    style = (TEMPLATES / "style.css").read_text(encoding="utf-8")
    head = f'<meta charset="utf-8"><title>xnorm reports</title><style>{style}</style>'
    return f'<!DOCTYPE html>\n<html lang="en">{head}\n{markdown2html(markdown)}</html>\n'


def _table(file: Path) -> str:
    """Return a CSV file as an HTML table, with two decimals."""
    table = pd.read_csv(file)
    if "data" in table and table.data.nunique() == 1:  # the line above the table names the data
        table = table.drop(columns="data")
    html = table.to_html(index=False, border=0, na_rep="", float_format=_two_decimals)
    return _one_line(html)


def _two_decimals(number: float) -> str:
    return f"{round(number, 2):z.2f}"  # z prints -0.00 as 0.00


def _one_line(html: str) -> str:
    """Join a table's lines, since Markdown would read indented ones as code."""
    return "".join(line.strip() for line in html.splitlines())
