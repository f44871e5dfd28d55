# The papers' own cohorts, by the names that paper.yaml uses. The live addresses are untested.
#
# from: portal ids or addresses, joined by sample.   samples, gene_map, values, scale: as in read_cohort.
# columns: new columns, each from the first source column that exists; labels map to patterns that values contain.
# keep: for each column, a pattern that a sample's value must contain.   require: columns that a sample must have.
# Every sample also has the columns barcode (its id) and origin (its entry in from).

# Paper 01: the samples with a subtype in TCGA's 2012 paper, which have the class sizes that paper 01 prints.
# Xena's other column, PAM50Call_RNAseq, holds later calls.
tcga_brca_microarray:
  from: [xena:tcga/TCGA.BRCA.sampleMap/AgilentG4502A_07_3]
  scale: log-ratio
  <<: &pam50
    columns:
      pam50:
        from: [PAM50_mRNA_nature2012]
        labels: {Basal: basal, Her2: her2, LumA: luminal a, LumB: luminal b, Normal: normal}
      patient_id: {from: [_PATIENT]}  # Xena's own patient_id holds only the last four characters
    require: [pam50]
tcga_brca_rnaseq: {from: [xena:tcga/TCGA.BRCA.sampleMap/HiSeqV2], scale: log, <<: *pam50}

# Paper 02. Its curated exclusions among GI and PAAD samples are not applied, and its table of
# 14 tissues was not available, so those that its text does not name are a guess.
tcga_tissues:
  from: [xena:gdc/TCGA-BLCA.star_tpm.tsv, xena:gdc/TCGA-BRCA.star_tpm.tsv, xena:gdc/TCGA-CESC.star_tpm.tsv,
    xena:gdc/TCGA-COAD.star_tpm.tsv, xena:gdc/TCGA-READ.star_tpm.tsv, xena:gdc/TCGA-ESCA.star_tpm.tsv,
    xena:gdc/TCGA-STAD.star_tpm.tsv, xena:gdc/TCGA-HNSC.star_tpm.tsv, xena:gdc/TCGA-KICH.star_tpm.tsv,
    xena:gdc/TCGA-KIRC.star_tpm.tsv, xena:gdc/TCGA-KIRP.star_tpm.tsv, xena:gdc/TCGA-LIHC.star_tpm.tsv,
    xena:gdc/TCGA-LUAD.star_tpm.tsv, xena:gdc/TCGA-PAAD.star_tpm.tsv, xena:gdc/TCGA-PCPG.star_tpm.tsv,
    xena:gdc/TCGA-PRAD.star_tpm.tsv, xena:gdc/TCGA-THCA.star_tpm.tsv, xena:gdc/TCGA-UCEC.star_tpm.tsv]
  columns:
    tissue:
      from: [origin]
      labels: {BLCA: BLCA, BRCA: BRCA, CESC: CESC, COAD: COAD|READ, GI: ESCA|STAD, HNSC: HNSC, KIRC: KICH|KIRC|KIRP,
        LIHC: LIHC, LUAD: LUAD, PAAD: PAAD, PCPG: PCPG, PRAD: PRAD, THCA: THCA, UCEC: UCEC}
    center: {from: [origin], labels: {BCGSC: ESCA|STAD, UNC: TCGA}}
    disease_state: {from: [barcode], labels: {tumor: ^TCGA-..-....-01, normal: ^TCGA-..-....-11}}
  require: [tissue, disease_state]
gtex_tissues:  # version 8; the address of the paper's version 7 is unknown
  from: [https://storage.googleapis.com/adult-gtex/bulk-gex/v8/rna-seq/GTEx_Analysis_2017-06-05_v8_RNASeQCv1.1.9_gene_tpm.gct.gz]
  samples: https://storage.googleapis.com/adult-gtex/annotations/v8/metadata-files/GTEx_Analysis_v8_Annotations_SampleAttributesDS.txt
  columns:
    tissue:
      from: [SMTS]
      labels: {BLCA: bladder, BRCA: breast, CESC: cervix, COAD: colon, GI: esophagus|stomach, HNSC: salivary,
        KIRC: kidney, LIHC: liver, LUAD: lung, PAAD: pancreas, PCPG: adrenal, PRAD: prostate, THCA: thyroid, UCEC: uterus}
    disease_state: {from: [barcode], labels: {normal: GTEX}}
  require: [tissue]
cptac_tissues:  # stands in for ICGC/GEO: ICGC's portal has closed, and the GEO list is in a supplement
  from: [xena:gdc/CPTAC-3.star_tpm.tsv]
  samples: xena:gdc/CPTAC-3.clinical.tsv
  columns:
    tissue: {from: [primary_site], labels: {KIRC: kidney, LUAD: lung, PAAD: pancreas, UCEC: uter}}
    disease_state: {from: [sample_type.samples, sample_type], labels: {tumor: tumor, normal: normal}}
  require: [tissue]

# Paper 03
tcga_luad:
  from: [cbioportal:luad_tcga_pan_can_atlas_2018/data_mrna_seq_v2_rsem_zscores_ref_all_samples.txt]
  <<: &survival
    columns:
      vital_status: {from: [OS_STATUS, VITAL_STATUS], labels: {Alive: living|alive, Dead: deceased|dead}}
      stage: {from: [AJCC_PATHOLOGIC_TUMOR_STAGE, STAGE, TUMOR_STAGE]}
      tmb: {from: [TMB_NONSYNONYMOUS]}
    require: [vital_status]
oncosg_luad: {from: [cbioportal:luad_oncosg_2020/data_mrna_seq_v2_rsem_zscores_ref_all_samples.txt], <<: *survival}
tcga_skcm:
  from: [cbioportal:skcm_tcga_pan_can_atlas_2018/data_mrna_seq_v2_rsem_zscores_ref_all_samples.txt]
  keep: {SAMPLE_TYPE: Metastasis}  # the paper's 173 living and 187 dead patients
  <<: *survival
dfci_skcm: {from: [cbioportal:skcm_dfci_2015/data_mrna_seq_rpkm_zscores_ref_all_samples.txt], <<: *survival}
tcga_gbm:
  from: [cbioportal:gbm_tcga_pan_can_atlas_2018/data_mrna_seq_v2_rsem_zscores_ref_all_samples.txt]
  keep: {barcode: ^TCGA-..-....-01}  # the 153 primary tumours; the paper has 151 and does not say which
  <<: *survival
cptac_gbm: {from: [cbioportal:gbm_cptac_2021/data_mrna_seq_fpkm_zscores_ref_all_samples.txt], <<: *survival}

# Paper 04: the 22,215 probe sets of GPL96 that are not controls. The names of the ER columns are unverified,
# except for GSE2034 and GSE7390.
er_gse2034:
  from: [GSE2034]
  samples: geo:GSE2034/Patient clinical parameters  # a table in the series' family SOFT file
  <<: &er
    symbols: false
    drop_genes: AFFX
    columns:
      er: {from: [er_status_ihc, er status, er], labels: {Positive: '^(?:ER\+|P|pos.*|1)$', Negative: '^(?:ER-|N|neg.*|0)$'}}
    require: [er]
er_gse4922: {from: [GSE4922-GPL96], <<: *er}
er_gse7390: {from: [GSE7390], <<: *er}
er_gse20194: {from: [GSE20194], <<: *er}
er_gse25066: {from: [GSE25066], <<: *er}
er_gse45255: {from: [GSE45255], <<: *er}

# Paper 05 reads its other five cohorts straight from the GDC
tcga_brca_er:
  from: [gdc:TCGA-BRCA]
  columns:
    er: {from: [er], labels: {Positive: positive, Negative: negative}}
  require: [er]
