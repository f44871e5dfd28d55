"""The package's imports point one way, its machinery stays behind an underscore, and importing it changes nothing."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import xnorm

PACKAGE = Path(xnorm.__file__).parent
MODULES = sorted(path for path in PACKAGE.rglob("*.py") if "data" not in path.relative_to(PACKAGE).parts)

# A folder may import from itself and from lower layers. The modules at the top level are layer 1.
LAYERS = {"_kernels": 0, "io": 2, "normalize": 2, "select": 2, "models": 3, "_engine": 4, "evaluate": 5}
LAYERS |= {"plot": 6, "report": 7, "cli": 8}


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("path", MODULES, ids=lambda path: str(path.relative_to(PACKAGE)))
def test_imports_point_one_way(path):
    own = path.relative_to(PACKAGE).parts[0]
    for name in imports_of(path):
        package, folder, *_ = [*name.split("."), ""]
        if package == "xnorm" and folder not in (own, "", "__version__"):
            both_top_level = own not in LAYERS and folder not in LAYERS
            assert both_top_level or LAYERS.get(folder, 1) < LAYERS.get(own, 1), name
        if package == "numba":
            assert own in ("_kernels", "_engine"), name


def test_importing_every_module_changes_no_setting():
    code = """
import csv, gc, importlib, logging, os, sys
import numpy, pandas, sklearn, papermill
def settings():
    return (
        csv.field_size_limit(), gc.get_threshold(), dict(os.environ), sklearn.get_config(), numpy.geterr(),
        numpy.random.get_state()[1].tolist(),
        pandas.get_option('display.max_colwidth'), logging.getLogger('papermill').level,
    )
before = settings()
for name in sys.argv[1:]:
    importlib.import_module(name)
assert settings() == before
"""
    names = [".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts) for path in MODULES]
    subprocess.run([sys.executable, "-c", code, *(name.removesuffix(".__init__") for name in names)], check=True)


def test_plot_exists_after_importing_xnorm_alone():
    subprocess.run([sys.executable, "-c", "import xnorm; xnorm.plot.dots"], check=True)
