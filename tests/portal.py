"""A loopback server with the portals' layouts, and writers for their file formats. All its data are simulated."""

import gzip
import hashlib
import io
import itertools
import json
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pandas as pd
import yaml

from xnorm.paths import DATA

PAGE = 7  # the server's own cap on a page of GDC hits


def series_matrix(X, samples):
    """Write a series matrix in which, as at GEO, a sample that omits a key shifts its later ones up."""
    cells = [[f"{key}: {value}" for key, value in row.dropna().items()] for _, row in samples.iterrows()]
    rows = [["!Series_title", "t"], ["!Series_supplementary_file", "ftp://host/suppl/counts.csv.gz"]]
    rows += [["!Sample_geo_accession", *X.index], ["!Sample_platform_id", *["GPL96"] * len(X)]]
    rows += [["!Sample_characteristics_ch1", *line] for line in itertools.zip_longest(*cells, fillvalue="")]
    head = "".join("\t".join([key, *(f'"{cell}"' for cell in line)]) + "\n" for key, *line in rows)
    table = X.T.to_csv(sep="\t", index_label="ID_REF", na_rep="null")
    return f"{head}!series_matrix_table_begin\n{table}!series_matrix_table_end\n"


def study(matrices, patients):
    ids = pd.DataFrame({"PATIENT_ID": patients.index, "SAMPLE_ID": patients.index})
    files = {
        name: X.T.assign(Entrez_Gene_Id=1).iloc[:, [-1, *range(len(X))]].to_csv(sep="\t", index_label="Hugo_Symbol")
        for name, X in matrices.items()
    }
    files["data_clinical_sample.txt"] = "#a\tb\n" * 4 + ids.to_csv(sep="\t", index=False)
    files["data_clinical_patient.txt"] = "#a\tb\n" * 4 + patients.to_csv(sep="\t", index_label="PATIENT_ID")
    return files | {"meta_study.txt": "type_of_cancer: brca\n"}


def star_counts(counts):
    head = "# gene-model: GENCODE v36\ngene_id\tgene_name\tgene_type\tunstranded\ttpm_unstranded\nN_unmapped\t\t\t9\t\n"
    rows = [f"ENSG{i:011}.2\t{gene}\tprotein_coding\t{n:.0f}\t0.5\n" for i, (gene, n) in enumerate(counts.items())]
    return head + "".join(rows) + f"ENSG{0:011}.2_PAR_Y\t{counts.index[0]}\tprotein_coding\t0\t0\n"


def clinical_xml(patient, er, status, days):
    """Write a patient who was alive at first, and whose follow-up has the final status."""
    tag = "days_to_death" if status == "Dead" else "days_to_last_followup"
    return (
        f'<?xml version="1.0"?><b:tcga_bcr xmlns:b="urn:b"><b:patient>'
        f"<b:bcr_patient_barcode>{patient}</b:bcr_patient_barcode>"
        f"<b:breast_carcinoma_estrogen_receptor_status>{er}</b:breast_carcinoma_estrogen_receptor_status>"
        f"<b:vital_status>Alive</b:vital_status><b:days_to_last_followup>9</b:days_to_last_followup><b:follow_ups>"
        f"<b:vital_status>{status}</b:vital_status><b:{tag}>{days}</b:{tag}></b:follow_ups></b:patient></b:tcga_bcr>"
    )


class Portal(ThreadingHTTPServer):
    """Serves ``files`` by host and path. ``faults`` lists what goes wrong with an address, one entry per request."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.gdc, self.faults, self.requests = {}, [], {}, []
        self.address, self.rng = f"http://127.0.0.1:{self.server_port}", np.random.default_rng(0)
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def add(self, address, content):
        content = content.encode() if isinstance(content, str) else content
        self.files[address] = gzip.compress(content) if address.endswith(".gz") else content

    def expression(self, ids, classes, names="GENE{}"):
        classes = np.asarray(classes)[:, None]
        values = np.linspace(4, 10, 60) + self.rng.normal(size=(len(ids), 60)) + 2 * (np.arange(60) // 4 == classes)
        return pd.DataFrame(values.round(3), ids, map(names.format, range(60)))

    def add_study(self, name, file, samples, classes):
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w") as archive:
            X = self.expression(samples.index, classes)
            for member, content in study({file: X - X.mean() if "zscores" in file else X}, samples).items():
                entry = tarfile.TarInfo(f"{name}/{member}")
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content.encode()))
        self.add(f"datahub.assets.cbioportal.org/{name}.tar.gz", packed.getvalue())

    def add_series(self, name, key="er", values=("0", "1")):
        series, y = name.partition("-")[0], np.arange(20) % 2
        X = self.expression([f"GSM{series[3:]}{i:02}" for i in range(20)], y, "{}_at").assign(**{"AFFX-1": 1.0})
        samples = pd.DataFrame({key: np.array(values)[y]}, X.index)
        self.add(
            f"ftp.ncbi.nlm.nih.gov/geo/series/{series[:-3]}nnn/{series}/matrix/{name}_series_matrix.txt.gz",
            series_matrix(X, samples),
        )
        return samples

    def add_project(self, project, n=24):
        y, patients = np.arange(n) % 2, [f"TCGA-{project[-2:]}-{i:04}" for i in range(n)]
        mrna, mirna = ((2 ** self.expression(patients, y, names)).round() for names in ("GENE{}", "hsa-mir-{}"))
        for patient, good in zip(patients, y):
            small = "miRNA_ID\tread_count\tcross-mapped\n" + "".join(
                f"{g}\t{v:.0f}\tN\n" for g, v in mirna.loc[patient].items()
            )
            clinical = clinical_xml(patient, *(("Positive", "Alive", 900) if good else ("Negative", "Dead", 90)))
            for kind, name, content in [
                (
                    "Gene Expression Quantification",
                    f"{patient}.rna_seq.augmented_star_gene_counts.tsv",
                    star_counts(mrna.loc[patient]),
                ),
                ("miRNA Expression Quantification", f"{patient}.mirbase21.mirnas.quantification.txt", small),
                ("Clinical Supplement", f"org_clinical.{patient}.xml", clinical),
            ]:
                case = {
                    "submitter_id": patient,
                    "samples": [{"submitter_id": f"{patient}-01A", "sample_type": "Primary Tumor"}],
                }
                hit = {
                    "id": f"uuid{len(self.gdc)}",
                    "file_name": name,
                    "md5sum": hashlib.md5(content.encode()).hexdigest(),
                    "cases": [case],
                }
                self.gdc.append((project, kind, hit))
                self.add(f"api.gdc.cancer.gov/data/{hit['id']}", content)

    def add_papers(self):
        """Serve a small simulated version of everything that data/paper.yaml names."""
        recipes, y = yaml.safe_load((DATA / "recipes.yaml").read_bytes()), np.arange(36) % 3
        subtypes = pd.DataFrame(
            {"PAM50_SUBTYPE": np.array(["Basal-like", "Luminal A", "Luminal B"])[y]},
            [f"TCGA-AA-{i:04}" for i in range(36)],
        )
        self.add_study("brca_tcga_pub", "data_mrna_agilent_microarray.txt", subtypes, y)
        self.add_study("brca_tcga", "data_mrna_seq_v2_rsem.txt", subtypes.set_axis(["OTHER"], axis=1), y)
        for name in ("tcga_luad", "oncosg_luad", "tcga_skcm", "dfci_skcm", "tcga_gbm", "cptac_gbm"):
            status = (
                {"VITAL_STATUS": ["Living", "Deceased"] * 15}
                if "cptac" in name
                else {"OS_STATUS": ["0:LIVING", "1:DECEASED"] * 15}
            )
            table = pd.DataFrame(
                status | {"AGE": range(40, 70), "STAGE": "Stage II"}, [f"{name}{i}" for i in range(30)]
            )
            self.add_study(*recipes[name]["from"][0].removeprefix("cbioportal:").split("/"), table, np.arange(30) % 2)
        for i, part in enumerate(recipes["tcga_tissues"]["from"]):
            ids = [f"TCGA-{i:02}-{j:04}-{'11' if j % 4 == 0 else '01'}A" for j in range(10 if i in (1, 5, 9) else 2)]
            table = self.expression(ids, [i % 15] * len(ids), "ENSG{:011}.1").T.to_csv(
                sep="\t", index_label="Ensembl_ID"
            )
            self.add(f"gdc.xenahubs.net/download/{part.partition('/')[2]}.gz", table)
        y, gtex = np.array([1, 5, 9] * 6), recipes["gtex_tissues"]
        X = self.expression([f"GTEX-{i:04}-SM" for i in range(18)], y, "ENSG{:011}.4")
        table = (2**X).T.assign(Description="d").iloc[:, [-1, *range(18)]].to_csv(sep="\t", index_label="Name")
        self.add(gtex["from"][0].removeprefix("https://"), f"#1.2\n60\t18\n{table}")
        sites = pd.DataFrame({"SMTS": ["Breast", "Stomach", "Kidney"] * 6}, X.index)
        self.add(gtex["samples"].removeprefix("https://"), sites.to_csv(sep="\t", index_label="SAMPID"))
        X = self.expression([f"C3L-{i:05}-01" for i in range(12)], [9, 12] * 6, "ENSG{:011}.4")
        self.add("gdc.xenahubs.net/download/CPTAC-3.star_tpm.tsv.gz", X.T.to_csv(sep="\t", index_label="Ensembl_ID"))
        sites = pd.DataFrame(
            {"primary_site": ["Kidney"] * 8 + ["Brain"] * 4, "sample_type.samples": "Primary Tumor"}, X.index
        )
        self.add("gdc.xenahubs.net/download/CPTAC-3.clinical.tsv", sites.to_csv(sep="\t", index_label="sample"))
        table = (
            self.add_series("GSE2034", "bone relapses")
            .set_axis(["ER Status"], axis=1)
            .replace({"0": "ER-", "1": "ER+"})
        )
        soft = "^SERIES = GSE2034\n!series_table_begin = x\n" + table.to_csv(
            sep="\t", index_label="GEO asscession number"
        )
        self.add("www.ncbi.nlm.nih.gov/geo/query/acc.cgi", soft + "!series_table_end\n")
        for name, key in {
            "GSE4922-GPL96": "ER status",
            "GSE7390": "er",
            "GSE20194": "er_status",
            "GSE25066": "er_status_ihc",
            "GSE45255": "er status",
        }.items():
            self.add_series(name, key, ("N", "P"))
        for project in ("TCGA-BRCA", "TCGA-KIRC", "TCGA-OV"):
            self.add_project(project, 44)
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            archive.writestr(
                "proteinatlas.tsv",
                "Gene\tReliability (IH)\n"
                + "".join(f"GENE{i}\t{['Approved', 'Uncertain'][i % 2]}\n" for i in range(9)),
            )
        self.add("www.proteinatlas.org/download/proteinatlas.tsv.zip", packed.getvalue())


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, server = urlsplit(self.path), self.server
        address, query = url.path[1:], parse_qs(url.query)
        server.requests.append(address)
        fault = server.faults[address].pop(0) if server.faults.get(address) else None
        body = server.files.get(address)
        if address == "api.gdc.cancer.gov/files":
            wanted = {
                rule["content"]["field"]: rule["content"]["value"][0]
                for rule in json.loads(query["filters"][0])["content"]
            }
            hits = [
                hit
                for project, kind, hit in server.gdc
                if (project, kind) == (wanted["cases.project.project_id"], wanted["data_type"])
            ]
            body = json.dumps(
                {"data": {"hits": hits[int(query["from"][0]) :][:PAGE], "pagination": {"total": len(hits)}}}
            ).encode()
        elif address.endswith("/"):
            body = " ".join(name for name in server.files if name.startswith(address)).encode() or None
        status = fault if isinstance(fault, int) else 404 if body is None else 200
        body = body if status == 200 else b'{"message": "No entry"}'
        body = {"html": b"<html>Busy</html>", "corrupt": body + b"0", "short gzip": body[:-9]}.get(fault, body)
        self.send_response(status)
        self.send_header("Content-Type", "application/octet-stream" if status == 200 else "application/json")
        self.send_header("Content-Length", str(len(body)))
        if fault == "encoded":
            self.send_header("Content-Encoding", "gzip")
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)

    def log_message(self, *_):
        pass
