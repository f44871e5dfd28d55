"""No command's output replaces an input, or a file of another kind."""

import os
import shutil
from pathlib import Path

import pytest
from helpers import cohort

import xnorm
from xnorm.cli import main
from xnorm.io.write import write_table


@pytest.fixture
def files(tmp_path, monkeypatch):
    """The same cohort as a folder, under $XNORM_DATA and as loose files, with links and models."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XNORM_DATA", str(tmp_path / "shelf"))
    data = cohort(n=20)
    write_table(data.expression.T.rename_axis("gene"), "study/expression.tsv")
    write_table(data.samples.rename_axis("sample_id"), "study/samples.tsv")
    shutil.copytree("study", "shelf/stored")
    Path("odd").mkdir()
    shutil.copy("study/expression.tsv", "odd/matrix.tsv")
    shutil.copy("study/expression.tsv", "x.tsv")
    shutil.copy("study/samples.tsv", "patients.csv")
    Path("genes.txt").write_text("g1\ng2\n")
    Path("soft.tsv").symlink_to("x.tsv")
    os.link("x.tsv", "hard.tsv")
    xnorm.save_model(xnorm.NormalizedLinear("z").fit(data, "y"), "model.tsv")
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        "normalize odd --method qn -o odd/matrix.tsv",
        "normalize stored --method qn -o shelf/stored/expression.tsv",
        "normalize $XNORM_DATA/stored --method qn -o shelf/stored/samples.tsv",
        "normalize x.tsv --method qn -o soft.tsv",
        "normalize soft.tsv --method qn -o x.tsv",
        "normalize x.tsv --method qn -o hard.tsv",
        "normalize x.tsv --method qn -o absent/../x.tsv",
        "normalize x.tsv --method qn --samples patients.csv -o patients.csv",
        "normalize x.tsv --method fsqn --reference odd -o odd/matrix.tsv",
        "normalize x.tsv --method nicg --reference-genes genes.txt -o genes.txt",
        "normalize study/expression.tsv --method qn -o study/samples.tsv",
        "normalize x.tsv --method qn -o model.tsv",
        "predict model.tsv x.tsv -o model.tsv",
        "predict model.tsv odd -o odd/matrix.tsv",
        "predict model.tsv x.tsv --calibration stored -o shelf/stored/expression.tsv",
        "train study --label y -o patients.csv",
        "train study --label y -o study/samples.tsv",
    ],
)
def test_an_output_that_would_lose_a_file_is_refused(files, capsys, command):
    before = contents(files)
    assert main(command.split()) == 1
    assert "would be lost" in capsys.readouterr().err
    assert contents(files) == before


def test_a_command_may_replace_its_own_earlier_output(files):
    for command in ("train study --label y -o study/er.xnorm", "predict study/er.xnorm study -o study/calls.tsv") * 2:
        assert main(command.split()) == 0


def test_an_output_that_cannot_be_written_is_refused_before_reading(files, capsys):
    assert main(["train", "absent.csv", "--label", "y", "-o", "study"]) == 1
    assert "study is a folder" in capsys.readouterr().err
    assert main(["normalize", "absent.csv", "--method", "qn", "-o", "x.tsv/out.tsv"]) == 1
    assert "Cannot write x.tsv/out.tsv" in capsys.readouterr().err
