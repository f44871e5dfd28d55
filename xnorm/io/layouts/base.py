"""What a layout is, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from xnorm.io.source import Source


@dataclass
class Reading:
    """A matrix as a layout found it. Its ids are cleaned, and the user's sample table is joined, afterwards.

    Attributes
    ----------
    expression : DataFrame of shape (n_samples, n_genes)
    samples : DataFrame, optional
        What the source says about its samples, in the same order.
    annotation : dict of lists of str
        Other columns beside the genes, one entry per gene. ``gene_map`` may name one.
    notes : list of str
        What was dropped or reassigned.
    scale : str
        The values' scale, if the layout states it.
    files : list of Path
        The files that were opened, besides the source itself.
    """

    expression: pd.DataFrame
    samples: pd.DataFrame | None = None
    annotation: dict[str, list[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    scale: str = ""
    files: list[Path] = field(default_factory=list)


@dataclass(frozen=True)
class Layout:
    """One way in which a tool or a portal lays out expression values.

    Attributes
    ----------
    name : str
    recognizes : callable
        Tells whether a `Source`, which may be a folder, has this layout.
    read : callable
        Turns that source into a `Reading`, or raises a ValueError that names the cause and the remedy.
    """

    name: str
    recognizes: Callable[[Source], bool]
    read: Callable[[Source], Reading]
