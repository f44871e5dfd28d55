"""Files from RNA-seq quantifiers and NanoString, as the tools write them and as people re-save them."""

import gzip
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from xnorm import read_cohort
from xnorm.io import size

CASES = Path(__file__).parent / "cases"
GENES = ["ESR1", "TP53", "ERBB2", "GATA3", "FOXA1", "MKI67", "EGFR", "KRT5", "BCL2", "MYC", "ACTB", "GAPDH"]
TRANSCRIPTS = [f"ENST{i:011d}.1" for i in range(2 * len(GENES))]
SAMPLES = ["a1", "b2", "c3"]
COUNTS = pd.DataFrame(np.random.default_rng(0).integers(20, 900, (3, len(GENES))) * 1.0, SAMPLES, GENES)


def halves(values):
    return np.repeat(values.to_numpy() / 2, 2)


def salmon(counts, ids=GENES):
    return pd.DataFrame({"Name": ids, "Length": 900, "EffectiveLength": 750.5, "TPM": counts / 8, "NumReads": counts})


def kallisto(counts):
    return pd.DataFrame(
        {"target_id": GENES, "length": 900, "eff_length": 750.5, "est_counts": counts, "tpm": counts / 8}
    )


def rsem_genes(counts):
    ids = {"gene_id": GENES, "transcript_id(s)": "NM_1,NM_2", "length": 900, "effective_length": 750.5}
    return pd.DataFrame({**ids, "expected_count": counts, "TPM": counts / 8, "FPKM": counts / 4})


def rsem_isoforms(counts):
    ids = {"transcript_id": TRANSCRIPTS, "gene_id": np.repeat(GENES, 2), "length": 900, "effective_length": 750.5}
    counts = halves(counts)
    return pd.DataFrame({**ids, "expected_count": counts, "TPM": counts / 8, "FPKM": counts / 4, "IsoPct": 50})


def stringtie_genes(tpm):
    ids = {"Gene ID": GENES, "Gene Name": "-", "Reference": "chr1", "Strand": "+", "Start": 1, "End": 900}
    return pd.DataFrame({**ids, "Coverage": 3.5, "FPKM": tpm / 4, "TPM": tpm})


def stringtie_transcripts(fpkm):
    place = {"t_id": range(1, 25), "chr": "chr1", "strand": "+", "start": 1, "end": 900, "t_name": TRANSCRIPTS}
    gene = {"num_exons": 2, "length": 900, "gene_id": np.repeat(GENES, 2), "gene_name": "."}
    return pd.DataFrame({**place, **gene, "cov": 3.5, "FPKM": halves(fpkm)})


def star(counts, forward=0.0):
    summary = [["N_unmapped", 9, 9, 9], ["N_multimapping", 7, 7, 7], ["N_noFeature", 1, 5, 2], ["N_ambiguous", 3, 1, 2]]
    genes = [[gene, int(n) + 1, int(n * forward), int(n * (1 - forward))] for gene, n in counts.items()]
    return pd.DataFrame(summary + genes)


def save(table, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    header = not isinstance(table.columns, pd.RangeIndex)
    if path.suffix == ".xlsx":
        table.to_excel(path, index=False, header=header)
    else:
        table.to_csv(path, **{"sep": "\t", "index": False, "header": header, **options})
    return path


def save_all(folder, make, name):
    for sample in SAMPLES:
        save(make(COUNTS.loc[sample]), folder / name.format(sample))
    return folder


def assert_holds(cohort, expected):
    assert cohort.expression.index.tolist() == expected.index.tolist()
    assert sorted(cohort.expression.columns) == sorted(expected.columns)
    np.testing.assert_allclose(cohort.expression[expected.columns], expected)


def notes(cohort):
    return "\n".join(cohort.notes)


TOOLS = [
    (salmon, "{}/quant.sf", "NumReads", "counts"),
    (salmon, "{}/salmon/quant.genes.sf.gz", "NumReads", "counts"),
    (kallisto, "{}/abundance.tsv", "est_counts", "counts"),
    (kallisto, "GSM/{}_abundance.tsv.gz", "est_counts", "counts"),
    (rsem_genes, "{}.genes.results", "expected_count", "counts"),
    (rsem_isoforms, "{}.isoforms.results", "expected_count", "counts"),
    (stringtie_genes, "{}/mine.tab", "TPM", "linear"),
    (stringtie_genes, "{}.gene.abundance.txt", "TPM", "linear"),
    (stringtie_transcripts, "{}/t_data.ctab", "FPKM", "linear"),
    (star, "{}_ReadsPerGene.out.tab", "reverse", "counts"),
    (star, "{}/ReadsPerGene.out.tab", "reverse", "counts"),
]


@pytest.mark.parametrize(("make", "name", "column", "scale"), TOOLS)
def test_a_folder_with_a_file_per_sample(tmp_path, make, name, column, scale):
    save_all(tmp_path, make, name)
    (tmp_path / name.format("a1")).with_name("log.txt").write_text("started\nfinished\n")
    (tmp_path / "samples.csv").write_text("sample_id,er\nc3,neg\na1,pos\nb2,pos\n")
    cohort = read_cohort(tmp_path)
    assert_holds(cohort, COUNTS)
    assert cohort.scale == scale
    assert repr(column) in cohort.notes[0]
    assert cohort.samples.er.tolist() == ["pos", "pos", "neg"]
    assert len(cohort.files) == 4


@pytest.mark.parametrize("make", [salmon, kallisto, rsem_genes, rsem_isoforms, stringtie_genes, star])
@pytest.mark.parametrize(
    ("ending", "options"),
    [("csv", {"sep": ","}), ("csv", {"sep": ";", "decimal": ","}), ("csv", {"sep": ",", "index": True}), ("xlsx", {})],
)
def test_a_resaved_file_is_known_by_its_columns(tmp_path, make, ending, options):
    path = save(make(COUNTS.loc["a1"]), tmp_path / f"a1.{ending}", **options)
    assert_holds(read_cohort(path), COUNTS.loc[["a1"]])


@pytest.mark.parametrize("name", ["{}.sf", "{}/quant.sf"])
@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive(tmp_path, kind, name):
    save_all(tmp_path / "run", salmon, name)
    (tmp_path / "run" / "samples.csv").write_text("sample_id,er\nc3,neg\na1,pos\nb2,pos\n")
    cohort = read_cohort(shutil.make_archive(tmp_path / "packed", kind, tmp_path, "run"))
    assert_holds(cohort, COUNTS)
    assert cohort.samples.er.tolist() == ["pos", "pos", "neg"]


def test_one_rsem_file_is_one_sample():
    path = CASES / "rsem-one-sample" / "case01.genes.results"
    assert read_cohort(path).expression.ABCB4.to_dict() == {"case01": 292.25}
    tpm = read_cohort(path, values="tpm")
    assert tpm.expression.ABCB4.tolist() == [8134.30]
    assert tpm.scale == "linear"
    with pytest.raises(ValueError, match=r"'expected_count', 'TPM'.*not 'length'"):
        read_cohort(path, values="length")


@pytest.mark.parametrize("title", ["", "symbol"])
def test_the_ids_may_be_retitled(tmp_path, title):
    table = rsem_genes(COUNTS.loc["a1"]).rename(columns={"gene_id": title})
    assert_holds(read_cohort(save(table, tmp_path / "a1.tsv")), COUNTS.loc[["a1"]])


def test_a_count_with_three_decimals_is_not_thousands(tmp_path):
    counts = COUNTS.loc["a1"].replace(COUNTS.iloc[0, 0], 2.014)
    assert read_cohort(save(kallisto(counts), tmp_path / "a1" / "abundance.tsv")).expression.ESR1["a1"] == 2.014


def test_gencode_ids_are_summed_to_genes(tmp_path):
    ids = [f"{name}|ENSG{i // 2:011d}.4|-|-|x-201|{GENES[i // 2]}|900|lncRNA|" for i, name in enumerate(TRANSCRIPTS)]
    path = save(salmon(halves(COUNTS.loc["a1"]), ids), tmp_path / "a1" / "quant.sf")
    assert read_cohort(path).expression.ENSG00000000001["a1"] == COUNTS.TP53["a1"]
    assert_holds(read_cohort(path, gene_map="gene_name"), COUNTS.loc[["a1"]])


def test_transcripts_are_summed_through_a_gene_map(tmp_path):
    folder = save_all(tmp_path / "run", lambda counts: salmon(halves(counts), TRANSCRIPTS), "{}/quant.sf")
    gene_map = save(pd.DataFrame({"TXNAME": TRANSCRIPTS, "GENEID": np.repeat(GENES, 2)}), folder / "tx2gene.tsv")
    assert_holds(read_cohort(folder, gene_map=gene_map), COUNTS)


def test_a_transcript_map_overrules_the_files_own_genes(tmp_path):
    ids = [f"{name}|ENSG{i:011d}.4|-|-|x-201|x|900|lncRNA|" for i, name in enumerate(TRANSCRIPTS)]
    gene_map = save(pd.DataFrame({"TXNAME": TRANSCRIPTS, "GENEID": np.repeat(GENES, 2)}), tmp_path / "tx2gene.tsv")
    for table in (salmon(halves(COUNTS.loc["a1"]), ids), rsem_isoforms(COUNTS.loc["a1"]).assign(gene_id="other")):
        assert_holds(read_cohort(save(table, tmp_path / "a1.tsv"), gene_map=gene_map), COUNTS.loc[["a1"]])


def test_gene_files_are_preferred(tmp_path):
    save_all(tmp_path, salmon, "{}/quant.genes.sf")
    save_all(tmp_path, lambda counts: salmon(halves(counts), TRANSCRIPTS), "{}/quant.sf")
    cohort = read_cohort(tmp_path)
    assert_holds(cohort, COUNTS)
    assert "not the transcript files" in notes(cohort)


def test_two_tools_need_a_choice(tmp_path):
    save_all(tmp_path, star, "{}/ReadsPerGene.out.tab")
    save_all(tmp_path, rsem_genes, "{}/rsem.genes.results")
    with pytest.raises(ValueError, match="RSEM and STAR"):
        read_cohort(tmp_path)
    assert_holds(read_cohort(tmp_path, values="star"), COUNTS)
    assert_holds(read_cohort(tmp_path, values="RSEM:TPM"), COUNTS / 8)
    assert_holds(read_cohort(tmp_path, values="TPM"), COUNTS / 8)


@pytest.mark.parametrize(
    ("forward", "expected", "reason"),
    [([1, 1, 1], COUNTS, "'forward'"), ([0.5] * 3, COUNTS + 1, "both strands"), ([0, 0, 1], COUNTS + 1, "differ")],
)
def test_star_has_one_strand_for_all_samples(tmp_path, forward, expected, reason):
    for sample, share in zip(SAMPLES, forward):
        save(star(COUNTS.loc[sample], share), tmp_path / f"{sample}ReadsPerGene.out.tab")
    cohort = read_cohort(tmp_path)
    assert_holds(cohort, expected)
    assert reason in notes(cohort)


def test_merged_tables_are_not_one_sample(tmp_path):
    matrix = star(COUNTS.loc["a1"], 0.5).set_axis(["gene", *SAMPLES], axis=1)
    assert len(read_cohort(save(matrix, tmp_path / "all_ReadsPerGene.out.tab"))) == 3
    long = pd.concat([rsem_genes(COUNTS.loc[sample]).assign(sample=sample) for sample in SAMPLES])
    assert_holds(read_cohort(save(long, tmp_path / "long.tsv"), values="expected_count"), COUNTS)
    with pytest.raises(ValueError, match="several samples"):
        read_cohort(save(long.drop(columns="sample"), tmp_path / "stacked.tsv"))


def test_genes_line_up_by_id(tmp_path):
    save_all(tmp_path, stringtie_genes, "{}.tab")
    save(stringtie_genes(COUNTS.loc["b2"]).iloc[:0:-1], tmp_path / "b2.tab")
    cohort = read_cohort(tmp_path)
    assert_holds(cohort, COUNTS.assign(ESR1=COUNTS.ESR1.drop("b2")))
    assert "missing values for them: 'b2.tab'" in notes(cohort)

    save(stringtie_genes(COUNTS.loc["b2"]).iloc[:6], tmp_path / "b2.tab")
    with pytest.raises(ValueError, match=r"b2\.tab lacks 6 of the 12"):
        read_cohort(tmp_path)


def test_stringtie_numbers_of_separate_assemblies_are_refused(tmp_path):
    ids = {"Gene ID": [f"STRG.{i}" for i in range(len(GENES))]}
    with pytest.raises(ValueError, match="with -e"):
        read_cohort(save_all(tmp_path, lambda tpm: stringtie_genes(tpm).assign(**ids), "{}.tab"))


def test_a_failed_run_is_named(tmp_path):
    save_all(tmp_path, salmon, "{}/quant.sf")
    (tmp_path / "d4").mkdir()
    assert "1 folder(s): 'd4'" in notes(read_cohort(tmp_path))
    (tmp_path / "d4" / "quant.sf").touch()
    with pytest.raises(ValueError, match=r"d4/quant\.sf: It is empty"):
        read_cohort(tmp_path)


def test_samples_are_named_as_in_the_table(tmp_path):
    save_all(tmp_path, salmon, "{}_quant/quant.sf")
    assert read_cohort(tmp_path).expression.index[0] == "a1_quant"
    assert_holds(read_cohort(tmp_path, pd.DataFrame({"sample_id": SAMPLES, "er": "pos"})), COUNTS)


def test_the_size_limit_holds(tmp_path, monkeypatch):
    save_all(tmp_path, star, "{}.tab")
    monkeypatch.setattr(size, "check_text_size", lambda path, n_bytes: None)
    monkeypatch.setattr(size, "MAX_VALUES", 30)
    with pytest.raises(ValueError, match="the limit is 30"):
        read_cohort(tmp_path)


CONTROLS = {"POS_A(128)": "Positive", "NEG_A(0)": "Negative", "LIG_POS_A": "Ligation", "cel-miR-248": "SpikeIn"}
CLASSES = ["Endogenous"] * 10 + ["Housekeeping"] * 2


def probes():
    names = {"Code Class": [*CLASSES, *CONTROLS.values()], "Name": [*GENES, *CONTROLS], "Accession": "NM_1.1"}
    return pd.DataFrame({**names, **{sample: [*COUNTS.loc[sample].astype(int), 9, 9, 9, 9] for sample in SAMPLES}})


def rcc(sample):
    table = probes()[["Code Class", "Name", "Accession", sample]].to_csv(index=False, header=False, lineterminator="\n")
    return (
        "<Header>\nFileVersion,1.7\n</Header>\n\n"
        f"<Sample_Attributes>\nID,tumour {sample}\nOwner,\nGeneRLF,Panel\n</Sample_Attributes>\n\n"
        "<Lane_Attributes>\nID,4\nBindingDensity,0.85\nCartridgeID,run1\n</Lane_Attributes>\n\n"
        f"<Code_Summary>\nCodeClass,Name,Accession,Count\n{table}</Code_Summary>\n\n<Messages>\n</Messages>\n"
    )


@pytest.mark.parametrize(
    ("name", "first"), [("nsolver-export/nsolver.txt", 154.5), ("nanostring-code-class/ncounter.txt", None)]
)
def test_nsolver_tables(name, first):
    cohort = read_cohort(CASES / name)
    assert cohort.expression.index.tolist() == [f"Lane0{i}" for i in range(1, 7)]
    assert cohort.expression.shape[1] == 60
    assert first in (None, cohort.expression.ABCB4["Lane01"])
    assert "dropped 4 control probe(s)" in notes(cohort)


@pytest.mark.parametrize("ending", ["tsv", "xlsx"])
@pytest.mark.parametrize("shape", ["collector", "rows below", "transposed", "no classes"])
def test_other_export_shapes(tmp_path, shape, ending):
    body = probes().to_numpy().tolist()
    header = ["Class Name", "Probe Name", "Accession #", *SAMPLES]
    group = ["", "Group", "", "x", "y", "x"]
    file_names = ["File Name", "", "", *[f"{sample}.RCC" for sample in SAMPLES]]
    table = {
        "collector": pd.DataFrame(
            [file_names, group, [""] * 6, ["Code Class", "Name", "Accession", "", "", ""], *body]
        ),
        "rows below": pd.DataFrame([header, group, *body]),
        "transposed": pd.DataFrame([header, group, *body]).T,
        "no classes": pd.DataFrame([header, *body[:-1]]).iloc[:, 1:].T.reset_index(drop=True).T,
    }[shape]
    cohort = read_cohort(save(table, tmp_path / f"export.{ending}"))
    assert_holds(cohort, COUNTS)
    assert shape == "no classes" or cohort.samples.Group.tolist() == ["x", "y", "x"]


def test_rcc_files(tmp_path):
    folder = tmp_path / "run"
    folder.mkdir()
    (folder / "a1.RCC").write_text(rcc("a1"), newline="\r\n")
    (folder / "b2.RCC.gz").write_bytes(gzip.compress(rcc("b2").encode()))
    (folder / "c3.csv").write_text(rcc("c3").replace(",", ";"))
    for path in (folder, shutil.make_archive(tmp_path / "packed", "zip", folder)):
        cohort = read_cohort(path)
        assert_holds(cohort, COUNTS)
        assert cohort.scale == "counts"
        assert cohort.samples.binding_density.tolist() == [0.85] * 3
        assert notes(cohort).count("dropped 4 control probe(s)") == 1
    assert_holds(read_cohort(folder / "a1.RCC"), COUNTS.loc[["a1"]])

    table = pd.DataFrame({"sample_id": [f"tumour {sample}" for sample in SAMPLES], "er": ["pos", "neg", "pos"]})
    assert read_cohort(folder, table).samples.er["tumour b2"] == "neg"


@pytest.mark.parametrize(
    ("text", "message"), [(rcc("a1")[:400], "cut short"), (rcc("a1").replace("Endogenous", "Endogenous1s"), "PlexSet")]
)
def test_unusable_rcc_files_are_refused(tmp_path, text, message):
    (tmp_path / "a1.RCC").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_cohort(tmp_path)
