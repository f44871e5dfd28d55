"""A file's rows become genes: dates are recovered, transcripts summed, and rows without one gene dropped."""

from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import xnorm
from xnorm.io.gene_dates import genes_of_dates
from xnorm.io.gene_lists import read_gene_list
from xnorm.io.gene_rows import tidy_genes
from xnorm.io.identifiers import gene_likeness

CASES = Path(__file__).parent / "cases"


@pytest.fixture
def read(tmp_path):
    """Read a matrix whose rows hold 100, 200 and so on. Return the genes' values in hundreds, and the notes."""

    def read(ids, gene_map=None, **options):
        values = 100 * np.arange(1, len(ids) + 1)
        pd.DataFrame({"gene": ids, "a": values, "b": values + 7}).to_csv(tmp_path / "x.csv", index=False)
        if gene_map is not None:
            (tmp_path / "map.txt").write_text(gene_map, encoding="utf-8")
            options["gene_map"] = tmp_path / "map.txt"
        cohort = xnorm.read_cohort(tmp_path / "x.csv", genes_in="rows", **options)
        return (cohort.expression.loc["a"] / 100).to_dict(), "\n".join(cohort.notes)

    return read


@pytest.mark.parametrize(
    "name", ["NDC80", "KNTC2", "Esr1", "C1ORF43", "TP53|7157", "TP53 (7157)", "TP53_ENSG00000141510", "1007_s_at"]
)
def test_genes_look_like_genes(name):
    assert gene_likeness([name]) == 1


def test_sample_names_do_not():
    assert gene_likeness(["C2", "S1", "F10", "WT1", "KO2", "Ctrl", "T1", "PT1", "P53", "7157", ""]) == 0


@pytest.mark.parametrize(
    "text",
    [
        *("2-Sep", "02-SEP", "Sep-02", "Sep-2", "02.Sep", "02. Sep", "2 sept.", "sept-02", "2-set", "02-wrz", "2.сен"),
        *("2-Sep-24", "September 2, 2024", "Sep-2002", "2024-09-02", "2024-09-02 00:00:00", "2024-09-02T00:00:00Z"),
        *("9/2/2024", "02/09/24", "02.09.2024", "9/2/2024 0:00", "02/09", "9月2日", "45537", "45537.0"),
    ],
)
def test_a_date_in_any_form_is_recovered(text):
    assert genes_of_dates(["TP53", text, "ESR1"]) == {text: "SEPTIN2"}


@pytest.mark.parametrize(
    ("dates", "genes"),
    [
        (["1-Mar", "2-Mar", "5-Mrz", "15-Sep", "1-Dec", "7-Jan"], [None, None, "MARCHF5", "SELENOF", "DELEC1", None]),
        (["03/09/2024"], [None]),
        (["03/09/2024", "02/09/2024"], ["SEPTIN3", "SEPTIN2"]),
        (["03/09/2024", "09/02/2024"], ["MARCHF9", "SEPTIN2"]),
        (["02/03/2024"], [None]),  # MARCH2, MARC2 or FEB3
        (["2002-09-01"], [None]),
        (["2002-09-01", "2007-09-01"], ["SEPTIN2", "SEPTIN7"]),
        (["2012-09-01", "2012-09-07"], ["SEPTIN1", "SEPTIN7"]),
        (["2-ago", "1-mei", "45352"], ["AGO2", "MEI1", None]),
    ],
)
def test_a_date_is_recovered_only_if_one_gene_can_be_meant(dates, genes):
    assert genes_of_dates(["TP53", *dates]) == dict(zip(dates, genes))


@pytest.mark.parametrize(
    "ids", [["7157", "45537"], ["p1", "45537"], ["TP53", "43847"], ["unc-54", "set-2"], ["OCT-4", "SEPT2", "2.9"]]
)
def test_other_ids_are_not_taken_for_dates(ids):
    assert genes_of_dates(ids) == {}


def test_dates_in_a_matrix(read):
    genes, notes = read(["TP53", "1-Mar", "2-Sep", "SEPT7", "7-Sep"])
    assert genes == {"TP53": 1, "SEPTIN2": 3, "SEPT7": 4}
    assert "'2-Sep as SEPTIN2'" in notes
    assert "dropped 2 row(s) whose id a spreadsheet turned into a date: '1-Mar', '7-Sep'" in notes
    assert read(["Esr1", "Actb", "2-Sep"])[0] == {"Esr1": 1, "Actb": 2, "Septin2": 3}


def test_dates_in_a_workbook(tmp_path):
    table = pd.DataFrame({"gene": ["TP53", datetime(2024, 9, 2), datetime(2024, 3, 1)], "a": [1.5, 2.5, 3.5], "b": 1.5})
    table.to_excel(tmp_path / "x.xlsx", index=False)
    assert xnorm.read_cohort(tmp_path / "x.xlsx").expression.loc["a"].to_dict() == {"TP53": 1.5, "SEPTIN2": 2.5}


def test_dates_in_a_gene_map(read):
    genes, notes = read(["p1", "p2", "p3"], "p1,TP53\np2,2-Sep\np3,1-Mar\n")
    assert genes == {"TP53": 1, "SEPTIN2": 2}
    assert "recovered 1" in notes
    assert read(["TP53", "SEPT2"], "old,new\nTP53,x\n2-Sep,y\n")[0] == {"x": 1, "y": 2}


def test_transcripts_keep_all_their_reads():
    folder = CASES / "transcripts"
    transcripts = pd.read_csv(folder / "transcript_counts.tsv", sep="\t", index_col=0)
    expected = transcripts.groupby(pd.read_csv(folder / "tx2gene.csv", index_col=0).GENEID).sum().T
    cohort = xnorm.read_cohort(folder / "transcript_counts.tsv", gene_map=folder / "tx2gene.csv")
    np.testing.assert_allclose(cohort.expression[expected.columns], expected)
    assert any(note.startswith("summed") for note in cohort.notes)


TX2GENE = {
    "no header": ("", "{tx}\t{symbol}"),
    "tximport": ("TXNAME,GENEID\n", "{tx},{symbol}"),
    "write.csv": ('"","TXNAME","GENEID"\n', "{row},{tx},{symbol}"),
    "three columns": ("", "{tx}\t{gene}\t{symbol}"),
    "genes first": ("", "{symbol}\t{tx}"),
    "BioMart": ("Gene stable ID,Transcript stable ID,Gene name\n", "{gene},{tx},{symbol}"),
}


@pytest.mark.parametrize("form", TX2GENE)
@pytest.mark.parametrize(
    ("in_matrix", "in_map"),
    [
        ("ENST0000000{}.2", "ENST0000000{}"),
        ("ENST0000000{}", "ENST0000000{}.3"),
        ("NM_00{}.2", "NM_00{}"),
        ("NM_00{}", "NM_00{}.1"),
        ("ENST0000000{}.2|ENSG00000000001.1|-|-|A-201|A|900|protein_coding|", "ENST0000000{}.2"),
    ],
)
def test_tx2gene_tables(read, form, in_matrix, in_map):
    text, line = TX2GENE[form]
    for row, symbol in enumerate(["TP53", "ESR1", "TP53"], 1):
        text += line.format(row=row, tx=in_map.format(row), gene=f"ENSG0000000000{row % 2}.4", symbol=symbol) + "\n"
    assert read([in_matrix.format(row) for row in (1, 2, 3)], text)[0] == {"TP53": 4, "ESR1": 2}


def test_which_rows_are_summed(read):
    assert read(["a", "b"], "TXNAME,GENEID\na,ENSG01.4\nb,ENSG01.4\n")[0] == {"ENSG01": 3}
    assert read(["1_at", "2_at"], "1_at,TP53\n2_at,TP53\n")[0] == {"TP53": 2}
    assert read(["TP53", "TP53"])[0] == {"TP53": 2}
    assert read(["NM_1", "NM_1", "NM_2"], "NM_1,TP53\nNM_2,TP53\n")[0] == {"TP53": 5}


def test_logged_transcripts_are_not_summed():
    X = pd.DataFrame([[1.5, 2.5], [np.nan, 3.5]], columns=["NM_1", "NM_2"])
    mapping = pd.Series({"NM_1": "TP53", "NM_2": "TP53"})
    notes = []
    assert tidy_genes(X, mapping, notes).TP53.tolist() == [2.5, 3.5]
    assert "did not sum" in notes[0]
    assert tidy_genes(X, mapping, notes, scale="linear").TP53.tolist() == [4, 3.5]
    assert "1 missing" in notes[-1]


@pytest.mark.parametrize("gene_map", [None, "Gene Symbol"])
def test_rows_with_several_genes_or_none(tmp_path, gene_map):
    table = pd.read_csv(CASES / "several-genes-in-a-row" / "x.csv", keep_default_na=False)
    if gene_map:
        table.insert(0, "probe", [f"{row}_at" for row in table.index])
    table.to_csv(tmp_path / "x.csv", index=False)
    cohort = xnorm.read_cohort(tmp_path / "x.csv", gene_map=gene_map)
    assert cohort.expression.columns.tolist() == ["TP53", "ESR1"]
    assert "dropped" in " ".join(cohort.notes)


def test_other_ids_stay_as_they_are(read):
    own = ["NA", "UNK", "KNTC2", "TP53|7157", "?|10357", "ENSG00000091831.24|ESR1", "NM_000546.6", "1,3-diol"]
    assert list(read([*own, "DDR1,MIR4640", "PGR /// PGR"])[0]) == [*own, "PGR"]
    assert read(["NA", "TP53", "NA"])[0] == {"TP53": 2}
    with pytest.raises(ValueError, match="None of its ids"):
        read(["---", "A /// B"])


def test_human_symbols_go_by_spelling_alone():
    X = pd.DataFrame([[1.5] * 6], columns=["Esr1", "C1orf43", "Trp53", "Her2", "Kntc2", "ENSG00000141510"])
    notes = []
    renamed = tidy_genes(X, None, notes, human_symbols=True)
    assert renamed.columns.tolist() == ["ESR1", *X.columns[1:]]
    assert "not orthology" in notes[0]


def test_a_maps_genes_match_under_other_ids(read):
    genes, notes = read(["KNTC2", "ESR1", "7157"], "from,to\nNDC80,x\nENSG00000091831,y\nTP53,z\n")
    assert genes == {"x": 1, "y": 2, "z": 3}
    assert "'KNTC2 as NDC80'" in notes


@pytest.mark.parametrize(
    "text",
    [
        "Housekeeping\nACTB\nMYGENE1\nSEPTIN2\n",
        "Set of reference genes for the ESR1 study\n\nSymbol\nACTB\nMYGENE1\n2-Sep\n1-Mar\n",
        "sep=,\nGene,Description\nACTB,actin beta\nMYGENE1,our own\nSEPTIN2,septin 2\n",
        "Table 2. Controls;;\nrank;symbol;M\n1;ACTB;0,31\n2;MYGENE1;0,4\n3;02. Sep;0,5\n",
        "ACTB\tENSG00000075624\nMYGENE1\t\nSEPTIN2\tENSG00000168385\n",
        "ACTB 60\nMYGENE1 7\nSEPTIN2 4735\n",
        "ACTB, MYGENE1\nSEPTIN2\n",
    ],
)
def test_gene_lists_with_more_than_genes(tmp_path, text):
    (tmp_path / "genes.txt").write_text(text)
    assert read_gene_list(tmp_path / "genes.txt") == ["ACTB", "MYGENE1", "SEPTIN2"]


@pytest.mark.parametrize("genes", [["MYGENE1", "ACTB"], ["Gm123", "Actb"], ["TP53 (7157)", "60"], ["spike", "other"]])
def test_a_first_gene_is_no_title(tmp_path, genes):
    (tmp_path / "genes.txt").write_text("\n".join(genes))
    notes = []
    assert read_gene_list(tmp_path / "genes.txt", notes) == genes
    assert not notes


def test_a_gene_list_in_a_workbook_with_a_title(tmp_path):
    rows = [["Our controls", ""], ["Gene", "Why"], ["ACTB", "stable"], [datetime(2024, 9, 2), "new"]]
    pd.DataFrame(rows).to_excel(tmp_path / "genes.xlsx", index=False, header=False)
    assert read_gene_list(tmp_path / "genes.xlsx") == ["ACTB", "SEPTIN2"]
