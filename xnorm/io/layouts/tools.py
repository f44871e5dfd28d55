"""What each RNA-seq quantifier writes for one sample."""

from dataclasses import dataclass, replace

from xnorm.io.layouts import star


@dataclass(frozen=True)
class ToolOutput:
    """One kind of file that a quantifier writes for each sample.

    Attributes
    ----------
    tool : str
    file_name : str
        A pattern for the end of the file's name that the tool fixes, without ``.tsv``, ``.tab`` and the like.
    ids : str
        The column of gene or transcript ids.
    scales : dict
        The scale of each column of values. The first is read by default.
    also_has : tuple of str
        Other columns by which the file is known, besides the ids and the default values.
    per_gene : bool
        Whether its rows are genes, as opposed to transcripts.
    gene_ids, gene_names : str
        The columns that give each transcript's gene, and each gene's name, if it has them.
    """

    tool: str
    file_name: str
    ids: str
    scales: dict[str, str]
    also_has: tuple[str, ...] = ()
    per_gene: bool = False
    gene_ids: str = ""
    gene_names: str = ""

    @property
    def default_values(self) -> str:
        """The column that is read unless another is asked for."""
        return next(iter(self.scales))


SALMON = ToolOutput(
    "salmon",
    file_name=r"(quant)?\.sf|^quant",
    ids="Name",
    scales={"NumReads": "counts", "TPM": "linear"},
    also_has=("Length", "TPM"),
)
SALMON_GENES = replace(SALMON, file_name=r"(quant[._])?genes\.sf|quant[._]genes", per_gene=True)
KALLISTO = ToolOutput(
    "kallisto",
    file_name="abundance",
    ids="target_id",
    scales={"est_counts": "counts", "tpm": "linear"},
    also_has=("tpm",),
)
RSEM_GENES = ToolOutput(
    "RSEM",
    file_name=r"(rsem[._])?genes([._]results)?",
    ids="gene_id",
    scales={
        "expected_count": "counts",
        "TPM": "linear",
        "FPKM": "linear",
        "posterior_mean_count": "counts",  # these three come with --calc-pme
        "pme_TPM": "linear",
        "pme_FPKM": "linear",
    },
    also_has=("TPM", "FPKM"),
    per_gene=True,
)
RSEM_ISOFORMS = replace(
    RSEM_GENES, file_name=r"(rsem[._])?isoforms([._]results)?", ids="transcript_id", per_gene=False, gene_ids="gene_id"
)
STRINGTIE_GENES = ToolOutput(
    "StringTie",
    file_name=r"(genes?[._-]?)?abund(ances?)?(\.out)?",  # the user chooses it; the manual has gene_abund.tab
    ids="Gene ID",
    scales={"TPM": "linear", "FPKM": "linear"},
    also_has=("Reference", "Coverage", "FPKM"),
    per_gene=True,
    gene_names="Gene Name",
)
STRINGTIE_TRANSCRIPTS = ToolOutput(
    "StringTie",
    file_name=r"t_data(\.ctab)?",
    ids="t_name",
    scales={"FPKM": "linear"},
    also_has=("t_id", "gene_id"),
    gene_ids="gene_id",
    gene_names="gene_name",
)
STAR = ToolOutput(
    "STAR",
    file_name=r"ReadsPerGene(\.out)?",
    ids="",  # it has no header
    scales=dict.fromkeys(star.COLUMNS, "counts"),
    per_gene=True,
)

# Of two that fit a file's columns, the one that fits its name is taken, or else the earlier.
TOOL_OUTPUTS = [SALMON, SALMON_GENES, KALLISTO, RSEM_ISOFORMS, RSEM_GENES, STRINGTIE_GENES, STRINGTIE_TRANSCRIPTS, STAR]
