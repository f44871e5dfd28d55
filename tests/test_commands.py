"""The commands for a user's own data, on files with awkward ids and labels."""

from pathlib import Path

import pandas as pd
import pytest
from helpers import assert_close, study

import xnorm
from xnorm.cli import main
from xnorm.io.write import write_table


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, seed in (("train", 0), ("new", 1)):
        X, y = study([0.5, 0.5], seed, shift=seed, n=30, prefix=f"={name}")
        write_table(X.T.rename_axis("gene"), f"{name}.csv")
        labels = y.map({"a": "<b>007</b>", "b": "=cmd()"}).mask(y.index.isin(y.index[:2]), "rare")
        write_table(labels.rename("My Label").rename_axis("sample_id").to_frame(), f"{name}_samples.csv")
    return X, y


def test_train_then_predict_a_cohort_and_one_sample(files, capsys):
    X, y = files
    assert main(["train", "train.csv", "--samples", "train_samples.csv", "--label", "my label", "-o", "model"]) == 0
    assert main(["predict", "model", "new.csv", "-o", "calls.tsv"]) == 0
    calls = pd.read_csv("calls.tsv", sep="\t")
    assert calls.columns.tolist() == ["sample_id", "predicted", "<b>007</b>", "'=cmd()", "rare"]
    assert calls.sample_id[0] == "'=new0" and (calls.predicted[y.array == "b"] == "'=cmd()").all()
    assert "Inferred class mix" in capsys.readouterr().err
    write_table(X.iloc[[-1]].T.rename_axis("gene"), "one.csv")
    assert main(["predict", "model", "one.csv", "-o", "calls.tsv"]) == 0
    assert pd.read_csv("calls.tsv", sep="\t").predicted.tolist() == ["'=cmd()"]


def test_commands_name_what_is_wrong_and_lose_nothing(files, capsys):
    before = Path("train.csv").read_bytes()
    for arguments, message in [
        ("train train.csv --samples train_samples.csv --label lable -o model", "Its columns are: 'My Label'"),
        ("compare train.csv new.csv --samples train_samples.csv --label lable", "Its columns are: 'My Label'"),
        ("compare train.csv gone.csv --samples train_samples.csv --label my_label", "error: There is no file"),
        ("predict no_model new.csv -o calls.xlsx", "must end in .tsv"),
        ("normalize train.csv --method qn -o train.csv", "would be lost"),
        ("normalize train.csv --method fsqn -o out.tsv", "needs --reference"),
        ("normalize train.csv --method log -o out.tsv", "already logged"),
        ("predict train.csv new.csv -o out.tsv", "not an xnorm model"),
    ]:
        assert main(arguments.split()) == 1
        assert message in capsys.readouterr().err
    assert Path("train.csv").read_bytes() == before and len(list(Path().iterdir())) == 4


def test_inspect_takes_a_sample_table_for_each_cohort(files, capsys):
    tables = "--samples train_samples.csv --test-samples new_samples.csv"
    assert main(f"inspect train.csv new.csv {tables} --label my_label".split()) == 0
    assert capsys.readouterr().out.count("rare: 2") == 2


def test_normalize_toward_a_reference_and_between_batches(files):
    train, new = xnorm.read_cohort("train.csv", "train_samples.csv"), xnorm.read_cohort("new.csv")
    assert main(["normalize", "new.csv", "--method", "combat", "--reference", "train.csv", "-o", "out.tsv.gz"]) == 0
    found = xnorm.read_cohort("out.tsv.gz").expression
    assert_close(found, xnorm.ComBat().fit(train.expression).transform(new.expression))
    assert found.index.equals(new.expression.index)
    assert (
        main(
            [
                "normalize",
                "train.csv",
                "--samples",
                "train_samples.csv",
                "--method",
                "limma",
                "--batch",
                "my_label",
                "-o",
                "out.parquet",
            ]
        )
        == 0
    )
    assert_close(
        xnorm.read_cohort("out.parquet").expression,
        xnorm.remove_batch_effect(train.expression, train.labels("My Label")),
    )


@pytest.mark.parametrize("labelled", [True, False])
def test_compare(files, labelled):
    options = ["--test-samples", "new_samples.csv"] * labelled
    assert (
        main(
            [
                "compare",
                "train.csv",
                "new.csv",
                "--samples",
                "train_samples.csv",
                "--label",
                "My Label",
                "--out",
                "out",
                *options,
            ]
        )
        == 0
    )
    page = Path("out/07_your_data/report.html").read_text(encoding="utf-8")
    said = Path("out/07_your_data/README.md").read_text(encoding="utf-8")
    assert "<b>007" not in page and "&lt;b&gt;007" in page
    assert "Recommended: TransferClassifier" in said and "were left out: rare (2)" in said
    assert ("Expected balanced accuracy on data like new: 1.00" in said) == labelled
    assert ("its own accuracy cannot be known" in said) != labelled
    assert len(pd.read_csv("out/07_your_data/tables/predictions.csv")) == 30
