"""What a portal's module hands back."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from xnorm.cohort import Cohort
from xnorm.io.read import read_cohort


@dataclass
class Fetched:
    """A cohort's files in the cache.

    Attributes
    ----------
    arguments : dict
        The arguments with which `read_cohort` reads them.
    notes : tuple of str
        What the portal could not supply.
    """

    arguments: dict[str, Any]
    notes: tuple[str, ...] = ()

    def paths(self) -> list[Path]:
        """Return the files and folders that were fetched."""
        return [argument for argument in self.arguments.values() if isinstance(argument, Path)]

    def read(self, options: dict[str, Any]) -> Cohort:
        """Read the cohort. The user's ``options`` override the portal's arguments."""
        cohort = read_cohort(**(self.arguments | options))
        return replace(cohort, notes=cohort.notes + self.notes)
