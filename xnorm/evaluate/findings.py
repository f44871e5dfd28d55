"""The result of `inspect`, and how it is shown in a terminal and in a notebook."""

from dataclasses import dataclass, field
from html import escape

import pandas as pd

# Only the display is cut and rounded. The tables themselves are whole.
SHOWN_ROWS = 40
SHOWN_DECIMALS = 2


@dataclass(repr=False)
class Inspection:
    """What `inspect` found. It displays itself.

    Attributes
    ----------
    findings : list of str
        The problems, in words.
    tables : dict of DataFrames
    """

    findings: list[str] = field(default_factory=list)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)

    def __repr__(self) -> str:
        # In a terminal the findings come last, where they stay in view.
        sections = []
        for title, table in self._shown_tables().items():
            sections.append(f"{title}\n{table.to_string(index=False)}")
        sections.append("\n".join(f"- {finding}" for finding in self._shown_findings()))
        return "\n\n".join(sections)

    def _repr_html_(self) -> str:
        items = "".join(f"<li>{escape(finding)}</li>" for finding in self._shown_findings())
        sections = [f"<ul>{items}</ul>"]
        for title, table in self._shown_tables().items():
            sections.append(f"<h4>{title}</h4>{table.to_html(index=False, border=0)}")
        return "".join(sections)

    def _shown_findings(self) -> list[str]:
        return self.findings or ["No problems found."]

    def _shown_tables(self) -> dict[str, pd.DataFrame]:
        """Return the tables that have rows, by title."""
        shown = {}
        for name, table in self.tables.items():
            if len(table):
                shown[name.capitalize()] = table.head(SHOWN_ROWS).round(SHOWN_DECIMALS)
        return shown
