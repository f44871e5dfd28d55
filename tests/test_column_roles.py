"""Each column gets its role from evidence, and each tool's table gives the right values."""

import csv
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

import xnorm
from xnorm.io import delimited
from xnorm.io.header import split_rows

GENES = ["TP53", "ESR1", "ERBB2", "GATA3", "MKI67", "BRCA1", "FOXA1", "KRT5", "GC"]
SAMPLES = [f"S{i}" for i in range(6)]
X = pd.DataFrame(np.random.default_rng(0).normal(8, 1, (6, 9)).round(2), SAMPLES, GENES)
P_VALUES = np.linspace(0.01, 0.9, 9)


def read(folder, table, samples=None, corner="gene", **options):
    path = folder / "x.tsv"
    path.write_text(table if isinstance(table, str) else table.to_csv(sep="\t", index_label=corner))
    return xnorm.read_cohort(path, samples, **options)


def assert_values(cohort, expected=X):
    pd.testing.assert_frame_equal(cohort.expression, expected, check_names=False)


def test_a_gene_stays_although_the_sample_table_has_such_a_column(tmp_path):
    cohort = read(tmp_path, X, pd.DataFrame({"TP53": "mutant", "ERBB2": 1}, SAMPLES), "sample_id")
    assert_values(cohort)
    assert set(cohort.samples.TP53) == {"mutant"}


@pytest.mark.parametrize(
    ("name", "values"),
    [("OS.time", X.TP53), ("AGE", X.TP53), ("HER2", [0, 1, 3, 2, 0, 1]), ("platelets", [210, 340, 150, 90, 400, 275])],
)
def test_clinical_columns_join_the_sample_table(tmp_path, name, values):
    cohort = read(tmp_path, X.assign(**{name: values}), corner="sample_id")
    assert_values(cohort)
    assert cohort.samples[name].tolist() == list(values)
    assert repr(name) in cohort.notes[0]


def test_a_column_that_could_be_a_gene_is_refused_until_settled(tmp_path):
    table = X.assign(albumin=X.TP53)
    with pytest.raises(ValueError, match="'albumin' could be a gene"):
        read(tmp_path, table, corner="sample_id")
    assert_values(read(tmp_path, table, table[["albumin"]], "sample_id"))
    assert "HER2" in read(tmp_path, X.rename(columns={"ERBB2": "HER2"}), corner="sample_id").expression


@pytest.mark.parametrize(
    "names",
    [
        "baseMean log2FoldChange lfcSE stat pvalue padj",
        "logFC logCPM F PValue FDR",
        "logFC logCPM LR PValue",
        "logFC AveExpr t P.Value adj.P.Val B",
        "A_vs_B.log2FoldChange A_vs_B.padj",
    ],
)
def test_statistics_are_not_samples(tmp_path, names):
    expected = X.set_axis(list("ABCDEF"))
    statistics = pd.DataFrame(dict.fromkeys(names.split(), X.iloc[0]))
    for parts in ([expected.T, statistics], [statistics, expected.T]):
        cohort = read(tmp_path, pd.concat(parts, axis=1))
        assert_values(cohort, expected)
        assert all(repr(name) in cohort.notes[0] for name in names.split())


def test_a_column_that_could_be_a_sample_is_refused_until_settled(tmp_path):
    table = X.T.assign(conservation=P_VALUES)
    with pytest.raises(ValueError, match="'conservation' could be a sample"):
        read(tmp_path, table)
    assert_values(read(tmp_path, table, pd.DataFrame({"sample_id": SAMPLES})))
    assert len(read(tmp_path, table, pd.DataFrame({"sample_id": table.columns}))) == 7
    assert len(read(tmp_path, X.T.assign(control=X.iloc[0]))) == 7


@pytest.mark.parametrize("n_rows_before", [1, 100])
def test_a_point_among_counts_is_ambiguous(tmp_path, n_rows_before):
    text = "gene\ta\tb\n" + "".join(f"g{i}\t191\t14\n" for i in range(n_rows_before)) + "ESR1\t2.014\t986\n"
    with pytest.raises(ValueError, match=r"'2\.014' could be a decimal"):
        read(tmp_path, text)
    assert read(tmp_path, text, decimal=",").expression.ESR1.tolist() == [2014, 986]
    assert read(tmp_path, text.replace("2.014", "2.5")).expression.ESR1.tolist() == [2.5, 986]


def test_a_row_of_totals_is_no_sample(tmp_path):
    cohort = read(tmp_path, X.T.assign(Total=X.sum()).T, corner="sample_id")
    assert_values(cohort)
    assert "'Total'" in cohort.notes[0]


def test_samples_may_be_numbered(tmp_path):
    expected = X.set_axis([str(number) for number in range(101, 107)])
    assert_values(read(tmp_path, expected.T, corner="miRNA"), expected)
    with pytest.raises(ValueError, match="no header"):
        read(tmp_path, "KRAS\t101\t102\nTP53\t7\t9\nESR1\t8\t5\n")


@pytest.mark.parametrize("corner", ["gene", ""])
def test_a_blank_id_column_is_named_as_the_cause(tmp_path, corner):
    with pytest.raises(ValueError, match="is blank"):
        read(tmp_path, X.T.set_axis([""] * 9), corner=corner)


@pytest.mark.parametrize("notes_title", ["Read me", "Metadata"])
def test_a_workbook_with_notes(tmp_path, notes_title):
    with pd.ExcelWriter(tmp_path / "x.xlsx") as book:
        pd.DataFrame({"about": ["Exported on Monday"]}).to_excel(book, sheet_name=notes_title, index=False)
        X.T.to_excel(book, sheet_name="Sheet1")
    cohort = xnorm.read_cohort(tmp_path / "x.xlsx")
    assert_values(cohort)
    assert notes_title in cohort.notes[0]


@pytest.mark.parametrize("in_excel", [False, True])
def test_firehose(tmp_path, in_excel):
    def save(measures):
        table = pd.concat({sample: pd.DataFrame(measures(X.loc[sample])) for sample in SAMPLES}, axis=1)
        rows = [["Hybridization REF", *table.columns.get_level_values(0)]]
        rows += [["gene_id", *table.columns.get_level_values(1)], *table.reset_index().to_numpy().tolist()]
        if in_excel:
            pd.DataFrame(rows).to_excel(tmp_path / "x.xlsx", header=False, index=False)
            return tmp_path / "x.xlsx"
        pd.DataFrame(rows).to_csv(tmp_path / "x.txt", sep="\t", header=False, index=False)
        return tmp_path / "x.txt"

    assert_values(xnorm.read_cohort(save(lambda values: {"normalized_count": values})))
    path = save(lambda values: {"raw_count": values, "scaled_estimate": values / 2, "transcript_id": "uc001.1"})
    assert_values(xnorm.read_cohort(path))
    if not in_excel:
        assert_values(xnorm.read_cohort(path, values="scaled_estimate"), X / 2)


@pytest.mark.parametrize(
    "titles",
    [
        ("{}.AVG_Signal", "{}.Detection Pval", "{}.Avg_NBEADS"),
        ("AVG_Signal-{}", "Detection-{}", "BEAD_STDEV-{}"),
        ("{}", "Detection Pval"),
        ("{}", "{}_Detection.Pval"),
    ],
)
def test_illumina(tmp_path, titles):
    columns = []
    for sample in SAMPLES:
        columns.append(X.loc[sample].rename(titles[0].format(sample)))
        columns += [pd.Series(P_VALUES, GENES, name=title.format(sample)) for title in titles[1:]]
    text = pd.concat(columns, axis=1).to_csv(sep="\t", index_label="TargetID")
    cohort = read(tmp_path, "Illumina Inc. GenomeStudio version 1.9.0\nNormalization = none\n\n" + text)
    assert_values(cohort)
    assert "detection p-values" in cohort.notes[-1]


def test_depmap(tmp_path):
    expected = X.iloc[:, :3].set_axis(["TP53 (7157)", "ESR1 (2099)", "ERBB2 (2064)"], axis=1)
    about = {
        "SequencingID": list("abcdefg"),
        "ModelID": ["S0", *SAMPLES],
        "IsDefaultEntryForModel": ["No", *["Yes"] * 6],
    }
    values = pd.concat([expected.iloc[[3]], expected], ignore_index=True)
    cohort = read(tmp_path, pd.DataFrame(about).join(values), corner="")
    assert_values(cohort, expected)
    assert cohort.samples.SequencingID.tolist() == list("bcdefg")
    assert_values(read(tmp_path, expected, corner=""), expected)


def test_samples_are_named_after_their_bam_files(tmp_path):
    paths = [f"/data/{sample}.sorted.bam" for sample in SAMPLES]
    assert_values(read(tmp_path, X.set_axis(paths).T))
    table = pd.DataFrame({"sample_id": paths, "er": list("ababab")})
    assert read(tmp_path, X.set_axis(paths).T, table[::-1]).samples.er.tolist() == list("ababab")
    alike = [f"{sample}/Aligned.out.bam" for sample in SAMPLES]
    assert read(tmp_path, X.set_axis(alike).T).expression.index.tolist() == alike


def test_an_archive_keeps_its_folder_for_each_sample(tmp_path):
    with zipfile.ZipFile(tmp_path / "x.zip", "w") as archive:
        for sample in SAMPLES:
            table = pd.DataFrame({"Length": 9, "EffectiveLength": 8, "TPM": X.loc[sample], "NumReads": X.loc[sample]})
            archive.writestr(f"salmon/{sample}/quant.sf", table.to_csv(sep="\t", index_label="Name"))
    assert_values(xnorm.read_cohort(tmp_path / "x.zip"))


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_file_of_many_blocks(tmp_path, monkeypatch, ending):
    monkeypatch.setattr(delimited, "LARGEST_BLOCK_BYTES", 100)
    (tmp_path / "x.csv").write_bytes(X.T.to_csv(lineterminator=ending).encode())
    assert_values(xnorm.read_cohort(tmp_path / "x.csv"))


def test_rows_are_split_as_the_csv_module_splits_them():
    lines = ['a,"b,""c""",\n', '"two\n', 'lines",5" long,""\n']
    assert split_rows(lines, ",") == list(csv.reader(lines))


def test_a_process_exits_cleanly_right_after_an_error(tmp_path):
    (tmp_path / "x.csv").write_text("gene,a,b\n" + "ESR1,1.5,2\n" * 1000 + "AR,5\n")
    code = "import xnorm; xnorm.read_cohort('x.csv')"
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True).returncode == 1
