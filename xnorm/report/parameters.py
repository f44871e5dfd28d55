"""Find the notebooks, and check their parameters before anything runs.

papermill accepts misspelt names and wrong types, so each value is validated against the
annotation in the notebook's ``parameters`` cell.
"""

import ast
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import pydantic
import yaml

from xnorm.paths import DATA, NOTEBOOKS

OUTPUT_VARIABLE = "XNORM_OUTPUT"  # where the running notebook saves its tables and figures
RUN_VARIABLE = "XNORM_RUN"  # identifies the running notebook's code and parameters


def _locate(name: str, info: pydantic.ValidationInfo) -> str:
    """Rewrite a path that is relative to a data file so that it works from the current folder."""
    path = (info.context or Path()) / name
    if not (name and path.exists()):
        return name
    relative = os.path.relpath(path)
    return relative if os.sep in relative else os.path.join(os.curdir, relative)


# A cohort's name, or a path to a file or folder.
Source = Annotated[str, pydantic.AfterValidator(_locate)]


class Run(NamedTuple):
    """One notebook, the name of its report folder, and its checked parameters."""

    notebook: Path
    name: str
    parameters: dict[str, Any]


def notebook_path(number: str | int) -> Path:
    """Return the notebook with this number."""
    notebooks = {path.name[:2]: path for path in sorted(NOTEBOOKS.glob("[0-9][0-9]_*.ipynb"))}
    key = str(number).partition("_")[0].zfill(2)
    if key not in notebooks:
        raise ValueError(f"There is no notebook {number}. Choose from {', '.join(notebooks)}.")
    return notebooks[key]


def declared(notebook: Path) -> dict[str, tuple[str, Any]]:
    """Return each parameter's annotation and default, from the notebook's ``parameters`` cell."""
    cells = json.loads(notebook.read_text(encoding="utf-8"))["cells"]
    source = "".join("".join(cell["source"]) for cell in cells if "parameters" in cell["metadata"].get("tags", []))
    return {
        ast.unparse(line.target): (ast.unparse(line.annotation), ast.literal_eval(line.value))
        for line in ast.parse(source).body
        if isinstance(line, ast.AnnAssign) and line.value
    }


def checked(notebook: Path, values: Mapping[str, Any], folder: Path | None = None) -> dict[str, Any]:
    """Validate parameters: typed ones from a data file in ``folder``, or else text from the command line."""
    known, result = declared(notebook), {}
    for name, value in values.items():
        if name not in known:
            raise ValueError(f"Notebook {notebook.name[:2]} has no parameter {name!r}. It has: {', '.join(known)}.")
        annotation = known[name][0]
        adapter = pydantic.TypeAdapter(eval(annotation, {"Source": Source, "Literal": Literal}))
        try:
            if folder is None and not annotation.startswith(("str", "Source", "Literal")):
                value = yaml.safe_load(value)
            result[name] = adapter.validate_python(value, strict=True, context=folder)
        except (pydantic.ValidationError, yaml.YAMLError):
            hint = " Put text in quotes." if annotation.startswith("str") else ""
            raise ValueError(
                f"Parameter {name!r} of notebook {notebook.name[:2]} must be {annotation}, not {value!r}.{hint}"
            ) from None
    return result


def data_file(data: str) -> Path:
    """Return the file that ``--data`` names."""
    for path in (DATA / f"{data}.yaml", Path(data)):
        if path.is_file():
            return path
    names = ", ".join(sorted(path.stem for path in DATA.glob("*.yaml")))
    raise FileNotFoundError(f"There is no data file {data}. Give a YAML file, or one of: {names}.")


def plan_runs(numbers: Sequence[str], data: str, profile: str, overrides: Mapping[str, str]) -> list[Run]:
    """List the runs that a command asks for. Without numbers, that is every notebook in the data file."""
    file = data_file(data)
    try:
        entries = yaml.safe_load(file.read_bytes())
    except yaml.YAMLError as error:
        raise ValueError(f"{file.name} is not valid YAML: {error}") from None
    if not entries or not isinstance(entries, dict):
        raise ValueError(f'{file.name} must map notebook numbers to parameters, as in: "01": {{label: er}}')
    entries = {notebook_path(number): entry for number, entry in entries.items()}
    notebooks = list(dict.fromkeys(map(notebook_path, numbers))) or sorted(entries)
    runs = []
    for notebook in notebooks:
        if notebook not in entries:
            raise ValueError(f"{file.name} has no entry for notebook {notebook.name[:2]}.")
        # An override goes to the notebooks that have it, and is refused if none does.
        own = {n: v for n, v in overrides.items() if n in declared(notebook) or not _anywhere(n, notebooks)}
        for entry in entries[notebook] if isinstance(entries[notebook], list) else [entries[notebook] or {}]:
            if not isinstance(entry, dict):
                raise ValueError(f"In {file.name}, notebook {notebook.name[:2]} needs 'name: value' pairs.")
            suffix = str(entry.get("run", ""))
            if suffix and not suffix.replace("-", "").replace("_", "").isalnum():
                raise ValueError(f"A run's name may hold letters, digits, - and _, not {suffix!r}.")
            values = checked(notebook, {n: v for n, v in entry.items() if n != "run"}, file.parent)
            values = checked(notebook, {"profile": profile}) | values | checked(notebook, own)
            runs.append(Run(notebook, notebook.stem + (f"-{suffix}" if suffix else ""), values))
    if len({run.name for run in runs}) < len(runs):
        raise ValueError(f"In {file.name}, give each of a notebook's runs its own 'run: NAME'.")
    return runs


def _anywhere(name: str, notebooks: list[Path]) -> bool:
    return any(name in declared(notebook) for notebook in notebooks)
