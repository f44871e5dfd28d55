"""Find the matrices and data frames in an R file, inside lists and Bioconductor's containers too."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from xnorm.io.r_objects import RObject

LIMMA_CLASSES = ("DGEList", "EList", "EListRaw")
LIMMA_ASSAYS = ("counts", "E")


@dataclass
class Item:
    """A matrix or a data frame, with what its container says about it.

    Attributes
    ----------
    path : tuple of str
        The names that lead to it, as in ``dge$counts``. An .rds file's own object has an empty name.
    content : RObject
    is_assay : bool
        Whether it is in a container, where genes are always in rows. The other attributes are for those.
    """

    path: tuple[str, ...]
    content: RObject
    is_assay: bool = False
    sample_table: RObject = field(default_factory=RObject)
    gene_table: RObject = field(default_factory=RObject)
    samples: list[str] = field(default_factory=list)
    genes: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        """Its name as it is typed in R."""
        return "$".join(filter(None, self.path))


def find_items(content: RObject, path: tuple[str, ...]) -> Iterator[Item]:
    """Yield each matrix and data frame in an object. Functions, models and the like are passed over."""
    if content.is_matrix or content.is_data_frame:
        yield Item(path, content)
    elif set(content.classes) & set(LIMMA_CLASSES):
        yield from _limma_assays(content, path)
    elif content.attribute("colData").is_data_frame:
        yield from _summarized_experiment_assays(content, path)
    elif content.attribute("phenoData", "data").is_data_frame:
        yield from _expression_set_assays(content, path)
    elif content.type == "VEC" and content.classes in ([], ["list"]):
        for number, (name, element) in enumerate(content.elements(), start=1):
            yield from find_items(element, (*path, name or str(number)))


def _limma_assays(container: RObject, path: tuple[str, ...]) -> Iterator[Item]:
    """Yield the values of edgeR's DGEList or limma's EList, without their weights and offsets."""
    sample_table = container.element("samples")
    if not sample_table.is_data_frame:
        sample_table = container.element("targets")
    for name, matrix in container.elements():
        if name in LIMMA_ASSAYS and matrix.is_matrix:
            genes, samples = matrix.dimnames()
            yield Item((*path, name), matrix, True, sample_table, container.element("genes"), samples, genes)


def _expression_set_assays(container: RObject, path: tuple[str, ...]) -> Iterator[Item]:
    sample_table = container.attribute("phenoData", "data")
    gene_table = container.attribute("featureData", "data")
    for name, matrix in container.attribute("assayData").elements():
        if matrix.is_matrix:
            genes, samples = matrix.dimnames()
            yield Item((*path, name), matrix, True, sample_table, gene_table, samples, genes)


def _summarized_experiment_assays(container: RObject, path: tuple[str, ...]) -> Iterator[Item]:
    """Yield the assays under the container's names. Their own may be absent, or out of date after a renaming."""
    sample_table = container.attribute("colData")
    gene_table = container.attribute("elementMetadata")
    genes = container.attribute("NAMES").text()

    ranges = container.attribute("rowRanges")  # one range per gene, or a list of its exons
    if ranges.type == "S4":
        gene_table = ranges.attribute("elementMetadata")
        genes = ranges.attribute("ranges", "NAMES").text() or ranges.attribute("partitioning", "NAMES").text()

    assays = container.attribute("assays", "data", "listData").elements()
    for number, (name, matrix) in enumerate(assays, start=1):
        if matrix.is_matrix:
            assay_path = (*path, name or str(number))
            yield Item(assay_path, matrix, True, sample_table, gene_table, sample_table.row_names(), genes)
