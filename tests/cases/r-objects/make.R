# Writes the files in this folder, with R 4.2 and Bioconductor 3.16: Rscript make.R. All values are made up.
suppressMessages({library(edgeR); library(DESeq2); library(Matrix); library(tibble); library(data.table)})

genes <- c("ESR1", "PGR", "TP53", "ERBB2", "GATA3")
ids <- c("a", "b", "c", "d")
counts <- matrix(0:19 * 10L, 5, dimnames = list(genes, ids))
clinical <- data.frame(er = factor(c("pos", "neg", NA, "pos")), age = c(50L, NA, 61L, 70L), row.names = ids)
lengths <- data.frame(symbol = genes, length = 1:5 * 1000, gc = 0.5)

# Each of these holds the same counts.
saveRDS(counts + 0, "double.rds", compress = "xz")
saveRDS(t(counts), "transposed.rds", compress = "bzip2")
saveRDS(counts, "version2.RDS", version = 2, compress = FALSE)
saveRDS(counts, "ascii.rds", ascii = TRUE)
saveRDS(as.data.frame(counts), "frame.rds")
saveRDS(as_tibble(counts, rownames = "gene"), "tibble.rds")
saveRDS(data.table(counts, Length = 1:5 * 1000, symbol = factor(genes)), "ids_last.rds")
saveRDS(as.data.frame(as.table(counts, dnn = NULL)) |> setNames(c("gene", "sample", "count")), "long.rds")
saveRDS(as(counts + 0, "CsparseMatrix"), "sparse.rds")
saveRDS(as(as(counts + 0, "CsparseMatrix"), "RsparseMatrix"), "sparse_rows.rds")
saveRDS(DGEList(unname(counts) |> `colnames<-`(ids), genes = lengths), "dge_numbered.rds")
saveRDS(data.frame(gene = c("X", rev(genes)), rbind(0, counts[5:1, ]), row.names = NULL)[6:2, ], "filtered.rds")
save(counts, file = "saved_not_rds.rds")

# These hold the clinical table too.
saveRDS(list(counts = counts, length = counts + 1, samples = clinical), "list.rds")
saveRDS(DGEList(counts, samples = clinical), "dge.rds")
saveRDS(list(GSE1 = ExpressionSet(counts, AnnotatedDataFrame(clinical))), "eset.rds")
saveRDS(cbind(clinical, t(counts)), "genes_in_columns.rds")
se <- SummarizedExperiment(list(tpm = counts / 2, counts = counts), colData = clinical, rowData = lengths)
saveRDS(se, "se.rds")
saveRDS(DESeqDataSetFromMatrix(counts, clinical, ~1), "deseq.rds")
ranged <- SummarizedExperiment(`rownames<-`(counts, letters[1:5]), GRanges("1", IRanges(1:5, 9)), colData = clinical)
rownames(ranged) <- genes
saveRDS(ranged, "renamed.rds")
pheno <- as_tibble(clinical, rownames = "id")[4:1, ]
double <- function(x) 2 * x
fit <- lm(age ~ 1, clinical)
save(counts, pheno, lengths, double, fit, file = "workspace.RData")
frame <- as.data.frame(counts)
save(frame, clinical, file = "frames.rda")

tpm <- counts / 2
save(counts, tpm, clinical, file = "two_matrices.RData")
design <- model.matrix(~ c(0, 1, 0, 1))
save(frame, design, file = "frame_and_design.RData")
saveRDS(replace(counts, 7, NA), "na_integer.rds")
saveRDS(replace(counts + 0, 7, NA), "na_double.rds")
saveRDS(setNames(frame, c("a", "b", "a", "d")), "repeated.rds")
saveRDS(`colnames<-`(counts, 104:101), "descending.rds")
saveRDS(unname(counts), "unnamed.rds")
saveRDS(as_tibble(counts), "tibble_without_genes.rds")
saveRDS(cbind(clinical, seen = as.Date("2020-01-31") + c(0, 1, NA, 2), relapse = c(TRUE, NA, FALSE, TRUE)), "clinical.rds")
setClass("Seurat", representation(assays = "list"))  # a stand-in, of which only the class is read
saveRDS(new("Seurat", assays = list(RNA = counts)), "seurat.rds")
