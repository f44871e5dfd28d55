# The papers' own cohorts, downloaded on first use. recipes.yaml defines the names.
"01": {cohort_a: tcga_brca_microarray, cohort_s: tcga_brca_rnaseq, label: pam50}
"02": {train: tcga_tissues, tests: [gtex_tissues, cptac_tissues]}
"03":
  pairs:
    lung: [tcga_luad, oncosg_luad]
    melanoma: [tcga_skcm, dfci_skcm]
    glioblastoma: [tcga_gbm, cptac_gbm]
"04":
  groups:
    GPL96: [er_gse2034, er_gse4922, er_gse7390, er_gse20194, er_gse25066, er_gse45255]
"05":
  mrna: {BRCA: tcga_brca_er, KIRC: TCGA-KIRC, OV: TCGA-OV}
  mirna: {BRCA: TCGA-BRCA/mirna, KIRC: TCGA-KIRC/mirna, OV: TCGA-OV/mirna}
  labels: {BRCA: er, KIRC: survival_1y, OV: survival_1y}
  protein_atlas: download
