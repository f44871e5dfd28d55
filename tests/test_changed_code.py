"""Stored fits and worker processes follow the code that is loaded."""

import ast
import importlib
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from helpers import cohort

import xnorm
from xnorm._engine.code_keys import ImportedCode, code_key

SETTINGS = "OFFSET = 0\n\ndef late():\n    return 0\n"
MODEL = """
import functools, threading
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
import my_settings

CONSTANT = 0
NAMES = {"alpha", "beta", "gamma", "delta"}
LOCK = threading.Lock()

@functools.cache
def helper(default=0):
    from my_settings import late
    with LOCK:
        return CONSTANT + default + my_settings.OFFSET + late() + len(NAMES) - 4

class Base(ClassifierMixin, BaseEstimator):
    attribute = 0

    @property
    def inherited(self):
        return 0  # inherited

class Model(Base):
    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return np.array([0 + helper() + self.attribute + self.inherited for _ in X])
"""
# Each of these turns the prediction from the first class to the second.
EDITS = {
    "method": ("my_model", "[0 +", "[1 +"),
    "inherited property": ("my_model", "0  # inherited", "1"),
    "class attribute": ("my_model", "attribute = 0", "attribute = 1"),
    "constant": ("my_model", "CONSTANT = 0", "CONSTANT = 1"),
    "default argument": ("my_model", "default=0", "default=1"),
    "constant of another module": ("my_settings", "OFFSET = 0", "OFFSET = 1"),
    "function imported late": ("my_settings", "return 0", "return 1"),
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "my_settings.py").write_text(SETTINGS)
    (tmp_path / "my_model.py").write_text(MODEL)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # Python can miss an edit within the same second
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    yield tmp_path
    del sys.modules["my_model"], sys.modules["my_settings"]


def edit(folder, module, old, new):
    file = folder / f"{module}.py"
    file.write_text(file.read_text().replace(old, new))


def reload():
    for name in ("my_settings", "my_model"):
        importlib.reload(sys.modules[name])


def predicted(folder, n_jobs=1, seed=0):
    options = {"deg": [2, 3, 4], "repeats": 1, "n_jobs": n_jobs, "seed": seed, "store": folder / "store"}
    model = importlib.import_module("my_model").Model()
    return set(xnorm.sweep(cohort(), label="y", classifiers={"mine": model}, **options).predictions.predicted)


@pytest.mark.parametrize("change", EDITS)
def test_an_edit_counts_from_its_reload(folder, change):
    assert predicted(folder) == {"c0"}
    edit(folder, *EDITS[change])
    assert predicted(folder) == {"c0"}
    assert len(list(folder.glob("store/*/*"))) == 3
    reload()
    assert predicted(folder) == {"c1"}


def test_workers_never_run_other_code_than_their_parent(folder, recwarn):
    assert predicted(folder, n_jobs=2) == {"c0"}
    edit(folder, *EDITS["constant"])
    reload()
    assert predicted(folder, n_jobs=2) == {"c1"}
    assert not [warning for warning in recwarn if "one core" in str(warning.message)]

    sys.modules["my_model"].CONSTANT = 0  # which no worker can import
    sys.modules["my_model"].helper.cache_clear()
    with pytest.warns(UserWarning, match="one core"):
        assert predicted(folder, n_jobs=2, seed=1) == {"c0"}


DOCSTRING = "'Another docstring.'"
STATEMENT = "unused = 1"
KEYS_SCRIPT = """
import my_model, xnorm
from xnorm._engine import shortcuts, tuning
from xnorm._engine.code_keys import ImportedCode, code_key, fingerprint

models = [my_model.Model(), xnorm.SubspaceFLD(), xnorm.TransferClassifier(), xnorm.tuned_classifiers()]
print(code_key(tuning.run_job, shortcuts.SHORTCUTS, models), fingerprint("a loop"))
"""


def change_every_function(files, statement):
    """Put a statement in place of each docstring, or where there is none."""
    for file in files:
        tree = ast.parse(file.read_text(encoding="utf-8"))
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef) or (isinstance(node, ast.ClassDef) and statement == DOCSTRING):
                body = node.body[1:] if ast.get_docstring(node) else node.body
                node.body = ast.parse(statement).body + body
        file.write_text(ast.unparse(tree), encoding="utf-8")


def test_keys_hold_across_processes_and_follow_only_the_relevant_parts_of_xnorm(folder):
    importlib.import_module("my_model")
    package = shutil.copytree(Path(xnorm.__file__).parent, folder / "xnorm", ignore=shutil.ignore_patterns("*.nb?"))

    def files_in(*names):
        return [file for name in names for file in (package / name).rglob("*.py")]

    def keys(hash_seed):
        environment = os.environ | {"PYTHONHASHSEED": hash_seed}
        return subprocess.check_output([sys.executable, "-c", KEYS_SCRIPT], cwd=folder, env=environment).split()

    # Line breaks can change the bytecode, so all files start in the layout that the edits leave.
    for file in package.rglob("*.py"):
        file.write_text(ast.unparse(ast.parse(file.read_text(encoding="utf-8"))), encoding="utf-8")
    sweep_key, loop_key = keys("1")

    change_every_function(files_in("plot", "report", "cli"), STATEMENT)
    edit(folder, "my_model", "CONSTANT = 0", "# a comment\nCONSTANT = 0")
    assert keys("2") == [sweep_key, loop_key]

    change_every_function(package.rglob("*.py"), DOCSTRING)
    change_every_function(files_in("io"), STATEMENT)
    sweep_key_now, loop_key = keys("3")
    assert sweep_key_now == sweep_key

    change_every_function([package / "models" / "linear.py"], STATEMENT)
    sweep_key_now, loop_key_now = keys("4")
    assert sweep_key_now != sweep_key
    assert loop_key_now != loop_key


def test_using_xnorms_models_leaves_their_keys_alone():
    data = cohort(genes=300)
    models = [xnorm.TransferClassifier, xnorm.NormalizedLinear, xnorm.VotingEnsemble]
    before = code_key(models)
    for model in (models[0](), models[1](), models[2](["NaiveBayes"], [2], n_jobs=1)):
        model.fit(data.expression, data.labels("y")).predict(data.expression)
    xnorm._kernels.processes.restart_workers()
    assert code_key(models) == before


def test_objects_that_cannot_be_pickled_still_count_by_their_settings():
    def settings(threshold):
        values = {"lock": threading.Lock(), "kind": type(settings), "threshold": threshold}
        values["itself"] = values
        return values

    assert code_key(settings(1)) == code_key(settings(1)) != code_key(settings(2))


def test_a_library_outside_site_packages_counts_by_its_version(tmp_path, monkeypatch):
    (tmp_path / "targeted-1.0.dist-info").mkdir()
    (tmp_path / "targeted").mkdir()
    (tmp_path / "targeted" / "__init__.py").write_text('__version__ = "1.0"\ndef step(X):\n    return X\n')
    monkeypatch.syspath_prepend(tmp_path)
    step = importlib.import_module("targeted").step
    assert ImportedCode.of([step], same_machine=True).names == ()
