# Real public cohorts that stand in for the papers' own. They are not bundled: see README.md.
"01":
  - {run: tcga, cohort_a: $XNORM_DATA/brca_tcga_agilent, cohort_s: $XNORM_DATA/brca_tcga_rnaseq, label: pam50}
  - {run: scanb, cohort_a: $XNORM_DATA/brca_tcga_agilent, cohort_s: $XNORM_DATA/brca_scanb_rnaseq, label: pam50}
  - {run: gbm, cohort_a: $XNORM_DATA/gbm_phillips, cohort_s: $XNORM_DATA/gbm_tcga, label: subtype}
