"""Genes match under any kind of id, everywhere, and never by guesswork."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import assert_close
from sklearn.naive_bayes import GaussianNB

import xnorm
from xnorm.cli import main
from xnorm.genes import match_genes
from xnorm.normalize.base import GeneWarning
from xnorm.paths import DATA

pytestmark = pytest.mark.filterwarnings("ignore::xnorm.normalize.base.GeneWarning")

HGNC = pd.read_csv(DATA / "hgnc.tsv.gz", sep="\t", dtype=str, keep_default_na=False, index_col="symbol")
TRAIN, NEW = xnorm.load("brca_gse3143"), xnorm.load("brca_gse1992")
# Genes that have every kind of id.
GENES = HGNC[HGNC.index.isin(TRAIN.expression.columns) & (HGNC[["ensembl", "entrez", "previous"]] != "").all(axis=1)]
GENES = GENES.iloc[::4].reset_index()
TRAIN, NEW = TRAIN.subset(genes=GENES.symbol), NEW.subset(genes=GENES.symbol)
IDS = {
    "symbols": GENES.symbol,
    "old symbols": GENES.previous.str.split("|").str[0],
    "entrez": GENES.entrez,
    "entrez as numbers": GENES.entrez.astype(int),
    "ensembl": GENES.ensembl,
    "versioned": GENES.ensembl + ".12",
    "stringtie": GENES.ensembl + ".3|" + GENES.symbol,
    "underscore": GENES.ensembl + "_" + GENES.symbol,
    "firehose": GENES.symbol + "|" + GENES.entrez,
    "depmap": GENES.symbol + " (" + GENES.entrez + ")",
}


def under(cohort, ids):
    """Return the cohort under other ids, with its genes in reverse order."""
    X = cohort.expression.set_axis(list(IDS[ids] if isinstance(ids, str) else ids), axis=1)
    return xnorm.Cohort(X.iloc[:, ::-1], cohort.samples, name=cohort.name)


def matched(wanted, available):
    match = match_genes(pd.Index(wanted), pd.Index(available))
    return [available[column] if column >= 0 else None for column in match.columns]


def test_known_genes():
    ids = ["TP53", "KNTC2", "HER2", "7157", "ENSG00000141510.18", "HLA.A", "C1ORF43", "?|7157", "TP53..7157."]
    expected = ["TP53", "NDC80", "ERBB2", "TP53", "TP53", "HLA-A", "C1orf43", "TP53", "TP53"]
    assert xnorm.gene_symbols(ids).to_dict() == dict(zip(ids, expected))
    assert xnorm.gene_symbols(["Esr1", "TP53|2099", "1007_s_at", "PSA", None]).isna().all()  # PSA names several genes
    assert xnorm.gene_symbols(["Esr1"], ignore_case=True).tolist() == ["ESR1"]


def test_every_id_in_the_table_names_one_gene():
    others = pd.concat([HGNC[column].str.split("|").explode() for column in HGNC])
    others = others[others != ""]
    assert others.is_unique and not others.isin(HGNC.index).any()


def test_the_order_of_the_rules():
    assert matched(["KNTC2", "NDC80"], ["NDC80"]) == [None, "NDC80"]  # the same id first, and no column twice
    assert matched(["10403"], ["KNTC2", "NDC80"]) == ["NDC80"]  # the surer route
    assert matched(["ERBB2"], ["HER2", "HER-2"]) == [None]  # a tie
    assert matched(["AREG"], ["AR"]) == [None]  # AR is also an alias of AREG
    assert matched(["ENSMUSG00000019768.3"], ["ENSMUSG00000019768.17|Esr1"]) == ["ENSMUSG00000019768.17|Esr1"]
    assert matched(["ESR1"], ["ENSMUSG00000019768|Esr1"]) == [None]


@pytest.mark.parametrize("numbers", [range(5), range(1, 5000), np.random.default_rng(0).permutation(20_000)[:800]])
def test_row_and_probe_numbers_are_no_entrez_ids(numbers):
    assert xnorm.gene_symbols(numbers).isna().all()


@pytest.mark.parametrize("model", [xnorm.TransferClassifier(), xnorm.NormalizedLinear("qn"), xnorm.TopScoringPairs(5)])
@pytest.mark.parametrize("trained_on", ["symbols", "versioned"])
def test_one_cohort_under_every_kind_of_id_gives_the_same_probabilities(model, trained_on):
    model.fit(under(TRAIN, trained_on), "er")
    expected = model.predict_proba(under(NEW, trained_on))
    for ids in IDS:
        assert_close(model.predict_proba(under(NEW, ids)), expected)


def test_several_training_cohorts_may_differ_in_their_ids():
    for model in (xnorm.TransferClassifier(), xnorm.NormalizedLinear("z")):
        expected = model.fit([TRAIN, NEW], "er").predict_proba(NEW)
        assert_close(model.fit([TRAIN, under(NEW, "entrez")], "er").predict_proba(NEW), expected, 1e-6)


@pytest.mark.parametrize("ids", ["old symbols", "entrez", "stringtie"])
def test_normalizers_align_the_sweep_and_inspect(ids):
    new = under(NEW, ids)
    stable = xnorm.ControlGeneNormalizer(IDS[ids][:30]).fit(TRAIN)
    assert stable.columns_.tolist() == list(range(30))
    with pytest.warns(GeneWarning, match=f"{len(GENES)} of {len(GENES)} genes matched: {len(GENES)} by "):
        assert_close(xnorm.ComBat().fit(TRAIN).transform(new), xnorm.ComBat().fit(TRAIN).transform(NEW))

    (_, aligned), _ = xnorm.align([TRAIN, new])
    assert aligned.expression.equals(NEW.expression) and "genes matched" in aligned.notes[-1]
    assert new.expression.columns[-1] == IDS[ids][0]

    options = {"label": "er", "classifiers": {"nb": GaussianNB()}, "deg": [20], "repeats": 1, "n_jobs": 1}
    assert xnorm.sweep(TRAIN, new, **options).predictions.equals(xnorm.sweep(TRAIN, NEW, **options).predictions)
    check = xnorm.inspect(TRAIN, new)
    assert check.tables["overlap"].genes[0] == len(GENES) and "genes matched" in repr(check)


def test_a_model_of_format_1_gains_this_too():
    model = xnorm.load_model(Path(__file__).parent / "saved_models" / "format1" / "transfer.xnorm")
    new = xnorm.read_cohort(Path(__file__).parent / "saved_models" / "new.tsv").expression
    expected = model.predict_proba(new)
    model.genes_ = pd.Index(GENES.symbol[:60])
    assert_close(model.predict_proba(new.set_axis(GENES.ensembl[:60], axis=1)), expected)


@pytest.mark.parametrize("model", [xnorm.TransferClassifier(), xnorm.NormalizedLinear("z")])
def test_the_routes_are_counted_and_important_absent_genes_named(model):
    best = model.fit(TRAIN, "er").gene_importance().index[0]
    ids = GENES.symbol.mask(GENES.index < 10, GENES.ensembl).mask(GENES.symbol == best, "gone")
    said = model.describe_genes(under(NEW, ids))
    assert f"{len(GENES) - 11} by the same id, 10 by Ensembl id. Important genes that are absent: '{best}'" in said
    assert model.describe_genes(NEW) == ""


@pytest.mark.parametrize(
    ("ids", "cause"),
    [
        ([f"{200000 + i}_at" for i in range(len(GENES))], "array probes.*--gene-map"),
        (GENES.symbol.str.capitalize(), "mouse case.*--human-symbols"),
        ([f"ENSMUSG{i:011}" for i in range(len(GENES))], "another species"),
    ],
)
def test_when_nothing_matches_the_cause_is_named(ids, cause):
    new = under(NEW, ids)
    model = xnorm.TransferClassifier().fit(TRAIN, "er")
    for call in (model.predict, xnorm.ZScore().fit(TRAIN).transform):
        with pytest.raises(ValueError, match=f"'{new.expression.columns[0]}'.*{cause}"):
            call(new)
    assert pd.Series(xnorm.inspect(TRAIN, new).findings).str.contains(cause).any()


def test_the_commands_report_the_match_and_write_the_users_ids(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    TRAIN.expression.T.to_csv("train.csv")
    under(NEW, "ensembl").expression.T.to_csv("new.csv")
    under(NEW, GENES.symbol.str.capitalize()).expression.T.to_csv("mouse.csv")
    with warnings.catch_warnings(action="default"):
        assert main(["normalize", "new.csv", "--method", "combat", "--reference", "train.csv", "-o", "out.csv"]) == 0
        assert pd.read_csv("out.csv").gene.tolist() == GENES.ensembl[::-1].tolist()
        assert "by Ensembl id" in capsys.readouterr().err
        for model in (xnorm.TransferClassifier(), xnorm.NormalizedLinear("z")):
            xnorm.save_model(model.fit(TRAIN, "er"), "model")
            assert main(["predict", "model", "new.csv", "-o", "calls.csv"]) == 0
            assert "by Ensembl id" in capsys.readouterr().err
            assert main(["predict", "model", "mouse.csv", "-o", "mouse_calls.csv"]) == 1
            assert main(["predict", "model", "mouse.csv", "--human-symbols", "-o", "mouse_calls.csv"]) == 0
            assert pd.read_csv("mouse_calls.csv").predicted.equals(pd.read_csv("calls.csv").predicted)
