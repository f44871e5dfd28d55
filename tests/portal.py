"""A loopback server with the portals' layouts, and writers for their file formats. All its data are simulated."""

import contextlib
import copy
import functools
import gzip
import hashlib
import io
import itertools
import json
import socket
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote_plus, urlsplit

import numpy as np
import pandas as pd
import yaml

from xnorm.paths import DATA

PAGE = 7  # the server's own cap on a page of GDC hits
XHTML_ERROR_PAGE = b'<?xml version="1.0"?>\n<!DOCTYPE html PUBLIC "-//W3C//DTD XHTML 1.0">\n<html>Busy</html>'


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


def tar(members):
    """Pack text files, given by path, in their order."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for path, text in members.items():
            content = text.encode()
            entry = tarfile.TarInfo(path)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


def star_counts(counts):
    head = "# gene-model: GENCODE v36\ngene_id\tgene_name\tgene_type\tunstranded\ttpm_unstranded\nN_unmapped\t\t\t9\t\n"
    rows = [f"ENSG{i:011}.2\t{gene}\tprotein_coding\t{n:.0f}\t0.5\n" for i, (gene, n) in enumerate(counts.items())]
    return head + "".join(rows) + f"ENSG{0:011}.2_PAR_Y\t{counts.index[0]}\tprotein_coding\t0\t0\n"


def mirna_counts(counts):
    rows = [f"{mirna}\t{n:.0f}\tN\n" for mirna, n in counts.items()]
    return "miRNA_ID\tread_count\tcross-mapped\n" + "".join(rows)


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
        self.files = {}
        self.gdc = []  # (project, data type, the file's entry in a listing)
        self.faults = {}
        self.requests = []
        self.connections = []
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.rng = np.random.default_rng(0)
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def process_request(self, request, client_address):
        self.connections.append(request)
        super().process_request(request, client_address)

    def server_close(self):
        """Also hang up on clients, which keep their connections open."""
        for connection in self.connections:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        super().server_close()

    def add(self, address, content):
        content = content.encode() if isinstance(content, str) else content
        self.files[address] = gzip.compress(content) if address.endswith(".gz") else content

    def expression(self, ids, classes, names="GENE{}"):
        """Simulate 60 genes, of which each class raises four of its own."""
        values = np.linspace(4, 10, 60) + self.rng.normal(size=(len(ids), 60))
        is_marker = np.arange(60) // 4 == np.asarray(classes)[:, np.newaxis]
        values[is_marker] += 2
        return pd.DataFrame(values.round(3), ids, map(names.format, range(60)))

    def add_study(self, name, file, samples, classes):
        """Serve a study that, like the PanCancer ones, repeats its file names for normal tissue."""
        X = self.expression(samples.index, classes)
        if "zscores" in file:
            X = X - X.mean()
        normals = study({file: X.iloc[:2] + 1}, samples.iloc[:2])
        members = {f"{name}/normals/{member}": text for member, text in normals.items()}
        members |= {f"{name}/{member}": text for member, text in study({file: X}, samples).items()}
        self.add(f"datahub.assets.cbioportal.org/{name}.tar.gz", tar(members))

    def add_series(self, name, key="er", values=("0", "1")):
        series = name.partition("-")[0]
        y = np.arange(20) % 2
        X = self.expression([f"GSM{series[3:]}{i:02}" for i in range(20)], y, "{}_at").assign(**{"AFFX-1": 1.0})
        samples = pd.DataFrame({key: np.array(values)[y]}, X.index)
        self.add(
            f"ftp.ncbi.nlm.nih.gov/geo/series/{series[:-3]}nnn/{series}/matrix/{name}_series_matrix.txt.gz",
            series_matrix(X, samples),
        )
        return samples

    def add_project(self, project, n=24):
        """Serve a GDC project in which every second patient is ER-positive and alive."""
        y = np.arange(n) % 2
        patients = [f"TCGA-{project[-2:]}-{i:04}" for i in range(n)]
        mrna = (2 ** self.expression(patients, y)).round()
        mirna = (2 ** self.expression(patients, y, "hsa-mir-{}")).round()
        for patient, is_alive in zip(patients, y):
            if is_alive:
                clinical = clinical_xml(patient, "Positive", "Alive", 900)
            else:
                clinical = clinical_xml(patient, "Negative", "Dead", 90)
            mrna_file = f"{patient}.rna_seq.augmented_star_gene_counts.tsv"
            mirna_file = f"{patient}.mirbase21.mirnas.quantification.txt"
            add_file = functools.partial(self.add_gdc_file, project, patient)
            add_file("Gene Expression Quantification", mrna_file, star_counts(mrna.loc[patient]))
            add_file("miRNA Expression Quantification", mirna_file, mirna_counts(mirna.loc[patient]))
            add_file("Clinical Supplement", f"org_clinical.{patient}.xml", clinical)

    def add_gdc_file(self, project, patient, data_type, name, content):
        sample = {
            "submitter_id": f"{patient}-01A",
            "sample_type": "Primary Tumor",
            "tissue_type": "Tumor",
            "tumor_descriptor": "Primary",
        }
        hit = {
            "id": f"uuid{len(self.gdc)}",
            "file_name": name,
            "md5sum": hashlib.md5(content.encode()).hexdigest(),
            "cases": [{"submitter_id": patient, "samples": [sample]}],
        }
        self.gdc.append((project, data_type, hit))
        self.add(f"api.gdc.cancer.gov/data/{hit['id']}", content)

    def add_paper_01(self):
        """Serve 36 tumours with a 2012 subtype, and 4 that have only a later call."""
        y = np.arange(40) % 3
        patients = pd.Index([f"TCGA-AA-{i:04}" for i in range(40)])
        clinical = pd.DataFrame(index=patients + "-01")
        clinical["PAM50Call_RNAseq"] = "LumA"
        clinical["PAM50_mRNA_nature2012"] = np.array(["Basal-like", "Luminal A", "Luminal B"])[y]
        clinical.iloc[36:, 1] = ""
        clinical["_PATIENT"] = patients
        clinical["patient_id"] = patients.str[-4:]
        folder = "tcga.xenahubs.net/download/TCGA.BRCA.sampleMap"
        self.add(f"{folder}/BRCA_clinicalMatrix", clinical.to_csv(sep="\t", index_label="sampleID"))

        arrays = self.expression(clinical.index, y)
        arrays -= arrays.mean()
        rnaseq = self.expression(clinical.index, y)
        self.add(f"{folder}/AgilentG4502A_07_3.gz", arrays.T.to_csv(sep="\t", index_label="sample"))
        self.add(f"{folder}/HiSeqV2.gz", rnaseq.T.to_csv(sep="\t", index_label="sample"))

    def add_paper_03(self):
        """Serve six studies of 30 wanted samples. TCGA's melanoma and glioblastoma have 6 of another type too."""
        recipes = yaml.safe_load((DATA / "recipes.yaml").read_bytes())
        sample_codes = {"tcga_skcm": ["06"] * 30 + ["01"] * 6, "tcga_gbm": ["01"] * 30 + ["02"] * 6}
        sample_types = {"01": "Primary", "02": "Recurrence", "06": "Metastasis"}
        for site, name in enumerate(["tcga_luad", "oncosg_luad", "tcga_skcm", "dfci_skcm", "tcga_gbm", "cptac_gbm"]):
            codes = sample_codes.get(name, ["01"] * 30)
            ids = [f"{name}{i}" for i in range(len(codes))]
            if name.startswith("tcga"):
                ids = [f"TCGA-{site:02}-{i:04}-{code}" for i, code in enumerate(codes)]
            dead = np.arange(len(ids)) % 2
            table = pd.DataFrame({"AGE": 40 + np.arange(len(ids)), "STAGE": "Stage II"}, ids)
            table["SAMPLE_TYPE"] = [sample_types[code] for code in codes]
            if name == "cptac_gbm":
                table["VITAL_STATUS"] = np.where(dead, "Deceased", "Living")
            else:
                table["OS_STATUS"] = np.where(dead, "1:DECEASED", "0:LIVING")
            study_name, file = recipes[name]["from"][0].removeprefix("cbioportal:").split("/")
            self.add_study(study_name, file, table, dead)

    def add_gse2034(self):
        """Serve a series whose ER status is only in the second of its family SOFT file's tables."""
        accessions = self.add_series("GSE2034", "bone relapses").index
        clinical = pd.DataFrame({"PID": range(3, 23), "GEO asscession number": accessions})
        clinical["ER Status"] = ["ER-", "ER+"] * 10
        lines = [
            "^SERIES = GSE2034",
            "!series_table_begin = Data matrix for GSE2034",
            "ID_REF\tGSM203400\n0_at\t1.5\t",
            "!series_table_end",
            "#PID = patient number",
            "!series_table_begin = Patient clinical parameters header descriptions",
            clinical.iloc[::-1].to_csv(sep="\t", index=False).strip(),
            "!series_table_end",
            "^PLATFORM = GPL96",
            "!platform_table_begin\nID\tGene Symbol\n0_at\tGENE0\n!platform_table_end\n",
        ]
        self.add("ftp.ncbi.nlm.nih.gov/geo/series/GSE2nnn/GSE2034/soft/GSE2034_family.soft.gz", "\n".join(lines))

    def add_tcga_tissues(self, recipe):
        """Serve ten samples of each tissue that GTEx shares below, and two of the others."""
        for i, address in enumerate(recipe["from"]):
            n_samples = 10 if i in (1, 5, 9) else 2
            ids = []
            for j in range(n_samples):
                sample_code = "11" if j % 4 == 0 else "01"  # normal tissue, or a tumour
                ids.append(f"TCGA-{i:02}-{j:04}-{sample_code}A")
            X = self.expression(ids, [i % 15] * n_samples, "ENSG{:011}.1")
            dataset = address.partition("/")[2]
            self.add(f"gdc.xenahubs.net/download/{dataset}.gz", X.T.to_csv(sep="\t", index_label="Ensembl_ID"))

    def add_gtex(self, recipe):
        y = np.array([1, 5, 9] * 6)
        X = self.expression([f"GTEX-{i:04}-SM" for i in range(18)], y, "ENSG{:011}.4")
        table = (2**X).T.assign(Description="d").iloc[:, [-1, *range(18)]].to_csv(sep="\t", index_label="Name")
        self.add(recipe["from"][0].removeprefix("https://"), f"#1.2\n60\t18\n{table}")
        sites = pd.DataFrame({"SMTS": ["Breast", "Stomach", "Kidney"] * 6}, X.index)
        self.add(recipe["samples"].removeprefix("https://"), sites.to_csv(sep="\t", index_label="SAMPID"))

    def add_cptac(self):
        X = self.expression([f"C3L-{i:05}-01" for i in range(12)], [9, 12] * 6, "ENSG{:011}.4")
        self.add("gdc.xenahubs.net/download/CPTAC-3.star_tpm.tsv.gz", X.T.to_csv(sep="\t", index_label="Ensembl_ID"))
        sites = pd.DataFrame(
            {"primary_site": ["Kidney"] * 8 + ["Brain"] * 4, "sample_type.samples": "Primary Tumor"}, X.index
        )
        self.add("gdc.xenahubs.net/download/CPTAC-3.clinical.tsv", sites.to_csv(sep="\t", index_label="sample"))

    def add_papers(self):
        """Serve a small simulated version of everything that data/paper.yaml names."""
        recipes = yaml.safe_load((DATA / "recipes.yaml").read_bytes())
        self.add_paper_01()
        self.add_paper_03()
        self.add_tcga_tissues(recipes["tcga_tissues"])
        self.add_gtex(recipes["gtex_tissues"])
        self.add_cptac()
        self.add_gse2034()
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
        self.add_protein_atlas()

    def add_protein_atlas(self):
        rows = [f"GENE{i}\t{['Approved', 'Uncertain'][i % 2]}\n" for i in range(9)]
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            archive.writestr("proteinatlas.tsv", "Gene\tReliability (IH)\n" + "".join(rows))
        self.add("www.proteinatlas.org/download/proteinatlas.tsv.zip", packed.getvalue())


class Handler(BaseHTTPRequestHandler):
    """Answers one connection. A fault is a status, or names joined by +, such as "compressed+cut"."""

    protocol_version = "HTTP/1.1"  # keeps the connection open
    disable_nagle_algorithm = True

    def do_GET(self):
        url = urlsplit(self.path)
        address = unquote_plus(url.path[1:])  # as on S3, a bare + is a space
        self.server.requests.append(address)
        fault = ""
        if self.server.faults.get(address):
            fault = self.server.faults[address].pop(0)

        body = self.body(address, parse_qs(url.query))
        if isinstance(fault, int):
            self.reply(fault, b'{"message": "No entry"}')
        elif body is None:
            self.reply(404, b'{"message": "No entry"}')
        elif fault == "drop":
            self.close_connection = True
        elif fault == "proxy error":
            self.reply(400, b"Not JSON, whatever the header says")
        else:
            self.reply(200, body, fault.split("+"))

    def body(self, address, query):
        if address == "api.gdc.cancer.gov/files":
            return self.gdc_page(query)
        if address.endswith("/"):
            return " ".join(name for name in self.server.files if name.startswith(address)).encode() or None
        return self.server.files.get(address)

    def gdc_page(self, query):
        """List one page of files. As at the GDC, a sample has only the fields that were asked for."""
        rules = [rule["content"] for rule in json.loads(query["filters"][0])["content"]]
        values = {rule["field"]: rule["value"][0] for rule in rules}
        wanted = (values["cases.project.project_id"], values["data_type"])
        hits = [hit for project, kind, hit in self.server.gdc if (project, kind) == wanted]

        start = int(query["from"][0])
        page = copy.deepcopy(hits[start : start + PAGE])
        fields = query["fields"][0].split(",")
        for hit in page:
            samples = hit["cases"][0]["samples"]
            samples[0] = {key: value for key, value in samples[0].items() if f"cases.samples.{key}" in fields}
        return json.dumps({"data": {"hits": page, "pagination": {"total": len(hits)}}}).encode()

    def reply(self, status, body, faults=()):
        for fault in faults:
            if fault == "compressed":
                body = gzip.compress(body)
            damaged = {
                "html": b"<html>Busy</html>",
                "xhtml": XHTML_ERROR_PAGE,
                "other json": b'{"message": "Down for maintenance"}',
                "empty": b"",
                "corrupt": body + b"0",
                "short": body[: len(body) // 2],  # with a Content-Length that agrees
            }
            body = damaged.get(fault, body)

        self.send_response(status)
        self.send_header("Content-Type", "application/octet-stream" if status == 200 else "application/json")
        self.send_header("Content-Length", str(len(body)))
        if "encoded" in faults or "compressed" in faults:
            self.send_header("Content-Encoding", "gzip")
        self.end_headers()
        if "cut" in faults:
            body = body[: len(body) // 2]
            self.close_connection = True
        self.wfile.write(body)

    def log_message(self, *_):
        pass
