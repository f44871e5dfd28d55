"""Every constant of the transfer model. They are the same for all data, and none is tuned in fitting.

Distances between classes are in *class scores*, in which two class means differ by 1 on each of their two axes.
"""

EPSILON = 1e-12  # keeps a denominator from being zero

# ---- The discriminant ----

SD_FLOOR_SHARE = 0.3  # of the median SD; added to each gene's in quadrature, so that no flat gene looks decisive
SMALLEST_SD = 1e-3  # added as well, for data in which most genes are constant
N_FACTORS = 20  # latent factors: patterns of co-expression that vary within classes
SAMPLES_PER_FACTOR = 3  # a small cohort gets one factor for this many samples
SMALLEST_UNIQUE_VARIANCE = 0.3  # the share of a gene's variance that is never credited to the factors
FACTOR_CAUTION = 0.1  # limits how far a factor is discounted: only as far as this share of the genes could mimic it

N_MARKERS = 200  # genes that get weight with two classes; with more, the classes share twice this many
FEWEST_MARKERS_PER_CLASS = 20
FULL_WEIGHT_ONE_IN = 10  # the best tenth of a class's markers get full weight, so that no single gene dominates

N_FOLDS = 5  # of the cross-validation that gives the class centres and their covariance
CLASS_SD_ON_NEW_PLATFORM = 0.1  # added to that covariance, since classes are less sharp on another platform

LARGEST_EXACT_DECOMPOSITION = 1000  # above this many samples and genes, the factors come from a randomized SVD
SVD_ITERATIONS = 4

# ---- A new platform ----

TARGET_QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)  # five points stand for each gene's distribution in training
SMALLEST_COHORT = 5  # fewer samples are each classified alone
MEASURED_SHARE = 0.5  # a cohort measures a gene if this share of its samples do

SD_PADDING = 0.1  # added to the training and new SDs before they are compared, which steadies flat genes
VARIABLE_GENE_SD = 0.3  # only genes that vary more than this within classes tell the cohort's overall spread
CONSTANT_GENE_SD = 1e-9
SIGNAL_SHARE_LIMITS = (0.2, 1.3)  # of the new variance that is biology rather than noise, relative to training
SD_RATIO_LIMITS = (0.3, 3.0)  # limit the effect of one badly measured gene
SHRINKAGE_SAMPLES = 10  # a cohort of this size gets half of each gene's estimated change of scale

SHIFT_VARIANCE_INFLATION = 2  # a platform shifts related genes alike, so their errors cancel less than independent ones
PLATFORM_BIAS_SD = 0.2  # of a shift that happens to lie along the classes, which no choice of weights can remove

# ---- The mixture model of a new cohort ----

EFFECTIVE_SAMPLES = 40  # the model is approximate, so even a huge cohort counts as no more than this many samples
OFFSET_PRIOR_DF = 4  # degrees of freedom of the offset's Student-t prior, which is sometimes far off
LOG_SCALE_SD = 0.3  # of the normal prior on the log of the cohort's remaining scale error
LOG_SCALE_GRID = (-1.5, -0.75, 0, 0.75, 1.5)  # the scale errors tried, in units of that SD
ONE_CLASS_START = 0.85  # a start for "all one class" lies this far from the middle toward that class
EM_ITERATIONS = 15

# ---- The probabilities ----

CLASS_SHARE_POWER = 0.5  # the inferred shares enter the calls at this power, so that rare classes are still found
CLASS_SHARE_FLOOR = 0.05  # is added to each share first, for the same reason
LABEL_NOISE = 0.04  # the share of probability that is spread evenly over the classes, since labels themselves err

# ---- Reliability ----

SMALLEST_CHECKED_COHORT = 15  # fewer samples cannot show their co-expression
LOWEST_COVERAGE = 0.25  # the share of the gene weight that the new data must measure
LOWEST_AGREEMENT = 0.3  # between the co-expression of the markers in training and in the new cohort
LOWEST_LIKENESS = 0.4  # a lone sample's correlation with the nearest training class
