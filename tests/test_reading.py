"""Files in each format, and as people really save them. All are written here."""

import gzip
import io
import tarfile
import zipfile

import numpy as np
import pandas as pd
import portal
import pytest
from helpers import assert_close, cohort

import xnorm
from xnorm.io.gene_lists import read_gene_list
from xnorm.io.write import write_table

X = pd.DataFrame(
    [[1.5, 1234.25, -3.0, 0.0], [2.125, 8.0, np.nan, 1e-5], [7.0, 9.5, 4.0, 6.0]],
    ["TCGA-A1-A0SB", "TCGA-A1-A0SD", "TCGA-A2-A04N"],
    ["ESR1", "NA", "GATA3", "7157"],
)
SAMPLES = pd.DataFrame(
    {"er": ["Positive", "Negative", "Positive"], "age": [50.5, 61, 47], "note": ["tube #2", "x", "y"]}, X.index
)


def text(table=X.T, sep="\t", **options):
    return table.to_csv(sep=sep, **({"index_label": "gene"} | options))


def write(folder, name, content):
    (folder / name).parent.mkdir(exist_ok=True, parents=True)
    content = content.encode() if isinstance(content, str) else content
    (folder / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    return folder / name


def assert_is_x(found):
    pd.testing.assert_frame_equal(found.expression, X, check_names=False)


ANNOTATED = X.T.assign(Description=list("abcd"), Entrez_Gene_Id=[2099, 1, 2625, 7157], Length=900)
TABLES = {
    "clean.tsv": text(),
    "packed.csv.gz": text(sep=","),
    "semicolons.csv": text(sep=";", decimal=","),
    "quoted decimal commas.csv": text(sep=",", decimal=","),
    "windows.csv": "\ufeff" + text(sep=",").replace("\n", "\r\n"),
    "old mac.txt": text().replace("\n", "\r"),
    "empty rows.csv": ",,,\n" + text(sep=",").replace("\n", "\n\n,,,\n  \n"),
    "title.csv": "Exported on Monday, by the lab\n\n" + text(sep=","),
    "padded title.csv": "My cohort,,,\n,,,\n" + text(sep=","),
    "excel hint.csv": "sep=;\n" + text(sep=";", decimal=","),
    "comments.tsv": "# one\n# two\n" + text(),
    "commented header.tsv": "#" + text(),
    "from R.txt": text(X.T.rename(columns=lambda name: name.replace("-", ".")), index_label=False, na_rep="NA"),
    "R's default.txt": text(sep=" ", index_label=False, quoting=2, na_rep="NA"),
    "spaces.csv": text(sep=",").replace(",", " , "),
    "trailing commas.csv": text(sep=",").replace("\n", ",,\n"),
    "thousands.tsv": text().replace("1234.25", "1,234.25"),
    "annotated.tsv": text(ANNOTATED),
    "annotated first.tsv": text(ANNOTATED.iloc[:, [3, 4, 5, 0, 1, 2]]),
    "ids last.csv": X.T.assign(gene=X.columns).to_csv(index=False),
    "totals.csv": text(X.assign(Total=9).T.assign(Sum=9), ","),
    "row numbers.csv": X.T.rename_axis("symbol").reset_index().to_csv(),
    "sorted row numbers.csv": X.T.rename_axis("symbol").reset_index().set_axis([9, 2, 40, 7]).to_csv(),
    "row numbers twice.csv": X.T.reset_index(names="Name").reset_index(names="X").set_axis([3, 1, 4, 9]).to_csv(),
    "null.tsv": text(na_rep="Null"),
    "genes in columns.csv": text(X, ",", index_label=""),
    "long.tsv": X.rename_axis(index="Sample", columns="Gene")
    .melt(value_name="TPM", ignore_index=False)
    .reset_index()
    .to_csv(sep="\t", index=False),
    "counts.gct": "#1.2\n4\t3\n" + text(X.T.assign(Description=[1, 2, 3, 4]).iloc[:, [3, 0, 1, 2]], index_label="Name"),
    "featureCounts.txt": "# Program:featureCounts v2.0.1\n"
    + text(
        pd.concat(
            [pd.DataFrame({"Chr": "1;1", "Start": 5, "End": 9, "Strand": "+", "Length": 4}, X.columns), X.T], axis=1
        ),
        index_label="Geneid",
    ),
}


@pytest.mark.parametrize("name", TABLES)
def test_every_way_of_saving_gives_the_same_matrix(tmp_path, name):
    assert_is_x(xnorm.read_cohort(write(tmp_path, name, TABLES[name])))


SAMPLE_TABLES = {
    "clean.tsv": text(SAMPLES, index_label="sample_id"),
    "semicolons.csv": "\ufeffClinical data;;;\r\n" + text(SAMPLES[::-1], ";", index_label="id", decimal=","),
    "from R.txt": text(SAMPLES.rename(lambda name: name.replace("-", ".")), index_label=False),
    "ids last.csv": SAMPLES.assign(barcode=SAMPLES.index).to_csv(index=False),
    "typed.csv": text(SAMPLES.assign(er=["Positive", " Negative", "positive "]), ",").replace("er,", " er ,"),
    "portal.txt": "#ID\tER\tAge\tNote\n#STRING\tSTRING\tNUMBER\tSTRING\n" + text(SAMPLES, index_label="SAMPLE_ID"),
}


@pytest.mark.parametrize("name", SAMPLE_TABLES)
def test_every_way_of_saving_gives_the_same_sample_table(tmp_path, name):
    found = xnorm.read_cohort(write(tmp_path, "x.tsv", text()), write(tmp_path, name, SAMPLE_TABLES[name]))
    pd.testing.assert_frame_equal(found.samples, SAMPLES)


def test_excel_parquet_folders_and_archives(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        SAMPLES.to_excel(book, sheet_name="Samples")
        X.T.to_excel(book, sheet_name="Data", startrow=2)
    (tmp_path / "folder").mkdir()
    X.T.to_parquet(tmp_path / "folder" / "expression.parquet")
    write(tmp_path, "folder/samples.csv", text(SAMPLES, ","))
    with zipfile.ZipFile(tmp_path / "folder.zip", "w") as archive:
        for path in (tmp_path / "folder").iterdir():
            archive.write(path, f"folder/{path.name}")
    for name in ("book.xlsx", "folder", "folder.zip"):
        assert_is_x(found := xnorm.read_cohort(tmp_path / name))
        pd.testing.assert_frame_equal(found.samples, SAMPLES)


def test_orientation_comes_from_the_sample_table_or_an_option_and_never_from_the_shape(tmp_path):
    path = write(tmp_path, "x.csv", ",p,q\n" + "".join(f"r{i},{i}.5,2.5\n" for i in range(200)))
    with pytest.raises(ValueError, match="genes_in='rows' or 'columns'"):
        xnorm.read_cohort(path)
    assert len(xnorm.read_cohort(path, genes_in="rows")) == 2
    assert len(xnorm.read_cohort(path, write(tmp_path, "s.csv", "id,y\nr0,a\nr1,b\n"))) == 200


def test_labels_beside_the_genes_become_the_sample_table(tmp_path):
    found = xnorm.read_cohort(write(tmp_path, "x.csv", text(X.join(SAMPLES), ",", index_label="sample_id")))
    assert_is_x(found)
    pd.testing.assert_frame_equal(found.samples, SAMPLES)


def test_gene_ids_are_cleaned_and_each_change_is_reported(tmp_path):
    rows = [
        "ENSG01.5,1,1",
        "ENSG01.5_PAR_Y,0,0",
        "ESR1,1,2",
        "ESR1,5,6",
        ",3,3",
        "1-Mar,4,4",
        "2024-09-02 00:00:00,4,4",
        "007,1,9",
    ]
    found = xnorm.read_cohort(write(tmp_path, "x.csv", "gene,a,b\n" + "\n".join(rows)))
    assert found.expression.to_dict("list") == {"ENSG01": [1, 1], "ESR1": [5, 6], "SEPTIN2": [4, 4], "007": [1, 9]}
    for change in ("1 row(s) with a blank id", "'1-Mar'", "SEPTIN2", "2 repeated gene(s)"):
        assert any(change in note for note in found.notes)


@pytest.mark.parametrize(
    "gene_map",
    [
        "p1\tESR1\np2\tESR1\np3\tA /// B\n",
        "^PLATFORM = GPL1\n#ID = x\n!platform_table_begin\n"
        "ID\tGB_ACC\tGene Symbol\np1\t\tESR1\np2\tU1\tESR1\np3\t\t\n!platform_table_end\n",
        "symbol,probe\nESR1,p1\nESR1,p2\n",
        "#id\tgene\tchrom\np1\tESR1\tchr6\np2\tESR1\tchr6\n",
    ],
)
def test_probes_map_to_symbols(tmp_path, gene_map):
    path = write(tmp_path, "x.csv", "probe,a,b\np1,7.5,8\np2,1,2\np3,9,9\n")
    assert xnorm.read_cohort(path, gene_map=write(tmp_path, "map.txt", gene_map)).expression.to_dict("list") == {
        "ESR1": [7.5, 8]
    }


BAD = {
    "pointer.txt": ("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n", "Git LFS pointer"),
    "error.tsv": ("<!DOCTYPE html><html>Not found</html>", "HTML"),
    "twice.csv": ("gene,a,a\nESR1,1,2\n", "sample id.s. are repeated: 'a'"),
    "word.csv": ("gene,a,b\nESR1,1,2\nPGR,3,high\nAR,5,6\n", "gene 'PGR', sample 'b' holds 'high'"),
    "late word.csv": (
        "gene,a,b\n" + "".join(f"g{i},1,2\n" for i in range(99)) + "AR,5,#DIV/0!\n",
        "gene 'AR', sample 'b'",
    ),
    "infinite.csv": ("gene,a,b\nESR1,1,-Inf\n", "gene 'ESR1' in sample 'b'"),
    "short row.csv": ("gene,a,b\nESR1,1,2\nPGR,3,4\nAR,5", "do not have 3 cells"),
    "headless.csv": ("ESR1,1.5,2\nPGR,3,4\n", "no header"),
    "thousands.tsv": ("gene\ta\tb\nESR1\t1,234\t2,500\n", "'1,234' could be a decimal"),
    "empty.csv": ("", "empty"),
    "utf16.txt": (text().encode("utf-16"), "not UTF-8"),
    "book.xlsx": ("not a workbook", "damaged"),
    "rnaseq_series_matrix.txt": (portal.series_matrix(X.iloc[:, :0], SAMPLES), "no expression table.*counts.csv.gz"),
    "cut_series_matrix.txt": (portal.series_matrix(X, SAMPLES)[:-30], "cut short"),
    "huge.gct": ("#1.2\n60000\t90000\nName\tDescription\ta\n", "limit is 2,000,000,000"),
    "cut.gct": (TABLES["counts.gct"].replace("4\t3", "5\t3", 1), "promises 5 genes"),
}


@pytest.mark.parametrize("name", BAD)
def test_bad_files_get_a_message_naming_the_cause(tmp_path, name):
    with pytest.raises(ValueError, match=f"{name}: .*{BAD[name][1]}"):
        xnorm.read_cohort(write(tmp_path, name, BAD[name][0]))


@pytest.mark.parametrize("rows", [5, 50_000])
def test_a_truncated_gzip_is_never_taken_for_whole(tmp_path, rows):
    path = write(tmp_path, "x.tsv.gz", "gene\ta\n" + "".join(f"g{i}\t{i / 7}\n" for i in range(rows)))
    path.write_bytes(path.read_bytes()[:-12])
    with pytest.raises(ValueError, match="truncated"):
        xnorm.read_cohort(path)


def test_geo_characteristics_are_read_by_key(tmp_path):
    found = xnorm.read_cohort(
        write(tmp_path, "x.txt.gz", portal.series_matrix(X, SAMPLES.assign(er=["Positive", None, "Positive"])))
    )
    assert_is_x(found)
    assert found.samples.er.fillna("?").tolist() == ["Positive", "?", "Positive"]
    assert found.samples.age.tolist() == SAMPLES.age.tolist()


def test_geo_metadata_with_line_breaks_repeated_keys_and_no_keys(tmp_path):
    extra = (
        '!Series_summary\t"First line\nsecond\tline, 5" long\n\nthird"\n'
        '!Sample_characteristics_ch1\t"drug: a"\t"drug: b"\t"drug: c\nand d"\n'
        '!Sample_characteristics_ch1\t"drug: e"\t""\t"drug: f"\n'
        '!Sample_characteristics_ch1\t"tumour"\t"normal"\t"tumour"\n'
    )
    content = portal.series_matrix(X, SAMPLES).replace("!Sample_geo", extra + "!Sample_geo").replace("null", "Null")
    assert_is_x(found := xnorm.read_cohort(write(tmp_path, "x.txt", content)))
    assert found.samples.drug.tolist() == ["a", "b", "c and d"]
    assert found.samples.drug_2.fillna("?").tolist() == ["e", "?", "f"]
    assert found.samples.characteristics.tolist() == ["tumour", "normal", "tumour"]
    assert found.samples.er.tolist() == SAMPLES.er.tolist()


def test_minus_666_is_missing_in_gct_version_3_only(tmp_path):
    rows = "id\tsymbol\ta\tb\ndose\t-666\t-666\t10\np1\tESR1\t-666\t2.5\np2\t-666\t3.5\t4.5\n"
    found = xnorm.read_cohort(write(tmp_path, "x.gct", "#1.3\n2\t2\t1\t1\n" + rows), gene_map="symbol")
    assert found.expression.fillna(0).to_dict("list") == {"ESR1": [0, 2.5]}
    assert found.samples.dose.fillna(0).tolist() == [0, 10]
    older = write(tmp_path, "x.gct", "#1.2\n1\t2\nName\tDescription\ta\tb\np1\tx\t-666\t2\n")
    assert xnorm.read_cohort(older).expression.p1.tolist() == [-666, 2]


@pytest.mark.parametrize("placeholder", ["Unknown", "'--", "--", "not reported", "[Not Available]", "NOT PERFORMED"])
@pytest.mark.parametrize("from_file", [True, False])
def test_placeholders_are_missing_and_leave_numbers_numeric(tmp_path, placeholder, from_file):
    table = pd.DataFrame({"age": [50, placeholder, 47], "er": ["+", "-", placeholder], "none": placeholder}, X.index)
    if from_file:
        table = write(tmp_path, "s.tsv", text(table, index_label="sample"))
    found = xnorm.read_cohort(write(tmp_path, "x.tsv", text()), table).samples
    assert found.age.dtype == float and found.age.fillna(0).tolist() == [50, 0, 47]
    assert found.er.fillna("?").tolist() == ["+", "-", "?"]
    assert found.none.isna().all()


def test_a_cohort_lists_the_files_that_were_opened(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    inside = [write(tmp_path, "a/expression.tsv", text()), write(tmp_path, "a/samples.tsv", text(SAMPLES))]
    write(tmp_path, "a/notes.txt", "unread")
    given = [write(tmp_path, "s.tsv", text(SAMPLES)), write(tmp_path, "map.tsv", "ESR1\tA\nGATA3\tB\n")]
    (tmp_path / "link.tsv").symlink_to(given[0])
    assert xnorm.read_cohort("a", "link.tsv", gene_map="map.tsv").files == (*inside, *given)

    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.write("a/expression.tsv")
    assert xnorm.read_cohort("a.zip", SAMPLES).files == (tmp_path / "a.zip",)

    study = portal.study({"data_mrna_seq.txt": X}, SAMPLES)
    paths = {write(tmp_path, f"study/{name}", content) for name, content in study.items()}
    write(tmp_path, "study/data_mutations.txt", "unread")
    assert set(xnorm.read_cohort("study").files) == paths


def test_a_cbioportal_study_joins_its_clinical_files_and_prefers_values_to_z_scores(tmp_path):
    for name, content in portal.study({"data_mrna_seq.txt": X, "data_mrna_seq_zscores.txt": X * 0}, SAMPLES).items():
        write(tmp_path, name, content)
    assert_is_x(found := xnorm.read_cohort(tmp_path))
    assert found.samples.note.tolist() == SAMPLES.note.tolist()
    assert xnorm.read_cohort(tmp_path, values="data_mrna_seq_zscores.txt").scale == "z-scores"


def test_an_archive_cannot_write_outside_its_folder(tmp_path):
    with tarfile.open(tmp_path / "x.tar.gz", "w:gz") as archive:
        for name in (f"../../../../../../..{tmp_path}/expression.tsv", f"{tmp_path}/escaped.txt"):
            entry = tarfile.TarInfo(name)
            entry.size = len(text())
            archive.addfile(entry, io.BytesIO(text().encode()))
        link = tarfile.TarInfo("samples.tsv")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path / "x.tar.gz")
        archive.addfile(link)
    assert_is_x(xnorm.read_cohort(tmp_path / "x.tar.gz"))
    assert [path.name for path in tmp_path.iterdir()] == ["x.tar.gz"]


def test_a_gdc_download_folder(tmp_path):
    counts, rows = X.abs().fillna(0).round().iloc[:, [0, 2]], ["File ID\tFile Name\tCase ID\tSample ID\tSample Type"]
    for i, (patient, values) in enumerate(counts.iterrows()):
        write(tmp_path, f"id{i}/f{i}.rna_seq.augmented_star_gene_counts.tsv", portal.star_counts(values))
        write(tmp_path, f"c{i}/org_clinical.{patient}.xml", portal.clinical_xml(patient, "Positive", "Dead", 100 + i))
        rows.append(f"id{i}\tf{i}.rna_seq.augmented_star_gene_counts.tsv\t{patient}\t{patient}-01A\tPrimary Tumor")
    with pytest.raises(ValueError, match="no gdc_sample_sheet"):
        xnorm.read_cohort(tmp_path)
    write(tmp_path, "gdc_sample_sheet.2026-01-01.tsv", "\n".join(rows))
    found = xnorm.read_cohort(tmp_path, gene_map="gene_name")
    assert_close(found.expression[["ESR1", "GATA3"]], counts)
    assert xnorm.read_cohort(tmp_path).expression.columns.tolist() == ["ENSG00000000000", "ENSG00000000001"]
    assert found.samples[["er", "vital_status", "os_days"]].iloc[2].tolist() == ["Positive", "Dead", 102]
    assert set(found.files) == {path for path in tmp_path.rglob("*") if path.is_file()}


def test_an_icgc_table(tmp_path):
    rows = [f"DO{s},SA{s},{gene},{s}.5,9" for s in (1, 2) for gene in ("ESR1", "PGR")]
    header = "icgc_donor_id,icgc_sample_id,gene_id,normalized_read_count,raw_read_count\n"
    found = xnorm.read_cohort(write(tmp_path, "exp_seq.csv", header + "\n".join(rows)))
    assert found.expression.PGR.tolist() == [1.5, 2.5] and found.patients.tolist() == ["DO1", "DO2"]
    with pytest.raises(ValueError, match="'SA1' are repeated"):
        xnorm.read_cohort(write(tmp_path, "exp_seq.csv", header + "\n".join(rows + rows[:2])))


def test_inspect_finds_shared_patients_swaps_twins_and_confounding():
    a = cohort(genes=400)
    values = a.expression.to_numpy() * 2 + np.random.default_rng(1).normal(0, 1, a.expression.shape)
    values[[3, 4]], values[11] = values[[4, 3]], values[10]
    b = xnorm.Cohort(pd.DataFrame(values, *a.expression.axes), a.samples.assign(plate=a.labels("y")), name="<b>")
    found = xnorm.inspect(a, b)
    assert found.tables["overlap"].patients[0] == 60
    assert found.tables["swaps"].iloc[:, :2].to_numpy().tolist() == [["a3", "a4"]]
    assert found.tables["near-duplicates"][["sample", "other sample"]].to_numpy().tolist() == [["a10", "a11"]]
    assert "y is confounded with plate (V = 1.00)" in repr(found) and "<b>" not in found._repr_html_()
    assert "share no genes: one has 'g0'" in repr(xnorm.inspect(a, a.expression.add_prefix("ENS")))


@pytest.mark.parametrize("name", ["x.tsv", "x.csv.gz", "x.parquet"])
@pytest.mark.parametrize("genes", [5, 400])  # large matrices take a quicker writer
def test_a_written_matrix_reads_back_exactly(tmp_path, name, genes):
    values = cohort(genes=genes).expression.rename(index={"a0": "=a,b"}, columns={"g0": "@g"})
    values.iloc[1, 1] = np.nan
    write_table(values.T.rename_axis("gene"), tmp_path / name)
    assert xnorm.read_cohort(tmp_path / name).expression.equals(values)
    assert name != "x.tsv" or (tmp_path / name).read_text().count("'") == 2


@pytest.mark.parametrize(
    "typed",
    [
        "ACTB\nNA\nENSG00000111640\n",
        "\ufeffGene symbol\r\nACTB \r\n\r\nNA\r\nENSG00000111640.15",
        "# stable genes\nACTB, NA, ENSG00000111640",
        '"","x"\n"1","ACTB"\n"2","NA"\n"3","ENSG00000111640"\n',
        ",0\n0,ACTB\n1,NA\n2,ENSG00000111640\n",
        "gene;\nACTB;\nNA;\nENSG00000111640;\n",
    ],
)
def test_gene_lists_as_people_save_them(tmp_path, typed):
    (tmp_path / "genes.csv").write_bytes(typed.encode())
    assert read_gene_list(tmp_path / "genes.csv") == ["ACTB", "NA", "ENSG00000111640"]


@pytest.mark.parametrize("header", [True, False])
def test_a_gene_list_in_excel(tmp_path, header):
    pd.DataFrame({"gene": ["ACTB", 7157, "GAPDH"]}).to_excel(tmp_path / "genes.xlsx", index=False, header=header)
    assert read_gene_list(tmp_path / "genes.xlsx") == ["ACTB", "7157", "GAPDH"]
