"""Downloads, against a loopback server. The live portals are never contacted."""

import pandas as pd
import pytest
from portal import Portal

import xnorm
from xnorm.cli import main
from xnorm.io.download import cache_folder

SERIES = "ftp.ncbi.nlm.nih.gov/geo/series/GSE7nnn/GSE7390/matrix/GSE7390_series_matrix.txt.gz"


@pytest.fixture
def server(monkeypatch):
    server = Portal()
    monkeypatch.setenv("XNORM_MIRROR", server.address)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr("pooch.core.time", type("NoWaiting", (), {"sleep": lambda _: None}))
    server.add_series("GSE7390")
    yield server
    server.shutdown()
    server.server_close()


def cached():
    return sorted(path.name for path in cache_folder().rglob("*") if path.is_file())


def test_a_geo_series_comes_with_symbols_and_is_downloaded_once(server):
    rows = "".join(f"{i}_at\tt\tGENE{i}\n" for i in range(60))
    server.add(
        "ftp.ncbi.nlm.nih.gov/geo/platforms/GPLnnn/GPL96/annot/GPL96.annot.gz",
        f"^Annotation\nID\tGene title\tGene symbol\n{rows}",
    )
    first, second = xnorm.load("GSE7390"), xnorm.load("geo:GSE7390")
    assert first.expression.columns[0] == "GENE0" and first.expression.equals(second.expression)
    assert len(server.requests) == 2


def test_a_series_on_several_platforms_lists_them(server):
    server.add_series("GSE4922-GPL96"), server.add_series("GSE4922-GPL97")
    with pytest.raises(ValueError, match="GSE4922-GPL96, GSE4922-GPL97"):
        xnorm.load("GSE4922")


def test_a_xena_dataset_without_gz_and_its_clinical_matrix(server):
    X = server.expression(["TCGA-AA-0001-01", "TCGA-AA-0002-01"], [0, 1])
    server.add("tcga.xenahubs.net/download/TCGA.BRCA.sampleMap/HiSeqV2.gz", X.T.to_csv(sep="\t", index_label="sample"))
    server.add(
        "tcga.xenahubs.net/download/TCGA.BRCA.sampleMap/BRCA_clinicalMatrix",
        "sampleID\ter\nTCGA-AA-0002-01\tPositive\n",
    )
    found = xnorm.load("TCGA.BRCA.sampleMap/HiSeqV2")
    assert found.expression.equals(X) and found.labels("er").iloc[1] == "Positive"


@pytest.mark.parametrize("faults", [[503, 503], ["cut"], ["html"], ["short gzip"], ["encoded"]])
def test_a_passing_fault_is_retried(server, faults):
    server.faults[SERIES] = faults
    assert len(xnorm.load("GSE7390")) == 20


@pytest.mark.parametrize(
    ("fault", "message"), [("cut", "incomplete"), ("html", "HTML page"), (403, "403 Forbidden. No entry")]
)
def test_a_lasting_fault_is_named_and_leaves_no_file(server, fault, message):
    server.faults |= {SERIES: [fault] * 9, SERIES.rpartition("/")[0] + "/": [403]}
    with pytest.raises(OSError, match=message):
        xnorm.load("GSE7390")
    assert cached() == []


def test_a_gdc_project_is_paged_checked_and_resumed(server):
    server.add_project("TCGA-OV")
    server.faults["api.gdc.cancer.gov/data/uuid30"] = ["corrupt"] * 3
    with pytest.raises(OSError, match="checksum is wrong"):
        xnorm.load("TCGA-OV")
    found = xnorm.load("TCGA-OV")
    assert found.expression.shape == (24, 60) and found.labels("er").value_counts().tolist() == [12, 12]
    assert server.requests.count("api.gdc.cancer.gov/data/uuid0") == 1


def test_without_a_network_it_says_what_to_download_and_where(server, capsys):
    server.shutdown()
    server.server_close()
    assert main(["fetch", "GSE7390"]) == 1
    target = cache_folder() / "geo" / "GSE7390_series_matrix.txt.gz"
    assert f"Download https://{SERIES} yourself and save it as {target}" in capsys.readouterr().err
    target.write_bytes(server.files[SERIES])
    assert len(xnorm.load("er_gse7390")) == 20


@pytest.mark.parametrize("name", ["xena:tcga/../../x", "cbioportal:/etc", "my file.csv", "ftp:x"])
def test_other_names_never_reach_a_portal(server, name):
    with pytest.raises(FileNotFoundError, match="The bundled cohorts are"):
        xnorm.load(name)
    assert server.requests == []


@pytest.mark.parametrize("number", ["01", "02", "03", "04", "05"])
def test_each_paper_runs_end_to_end_on_its_own_cohorts(server, tmp_path, number):
    server.add_papers()
    options = {"01": ["-p", "folds", "2"], "04": ["-p", "replicates", "1"]}.get(number, [])
    assert main(["report", number, "--data", "paper", "--out", str(tmp_path), *options]) == 0
    claims = pd.read_csv(next(tmp_path.glob("*/claims.csv")))
    assert len(claims) > 5 and "not testable" not in set(claims.verdict)
