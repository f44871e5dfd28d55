"""Make and cross-validate OneR rules. `xnorm.select.one_rule` states the method."""

import numpy as np

from xnorm._kernels.threads import compiled, in_blocks, inlined

SMALLEST_BUCKET = 6  # samples of its majority class that a bucket needs; WEKA's default
WORK_PER_VALUE = 10  # one pass for each of the usual ten folds, for sharing the genes among threads


def count_correct(values: np.ndarray, classes: np.ndarray, fold_of_sample: np.ndarray) -> np.ndarray:
    """Count, for each gene of a samples x genes matrix, the samples that a rule from the other folds gets right."""
    n_samples, n_genes = values.shape
    gene_rows = np.ascontiguousarray(values.T, dtype=float)
    n_correct = np.zeros(n_genes)

    def validate_block(genes: slice) -> None:
        orders = np.argsort(gene_rows[genes])  # one sort serves every fold
        _cross_validate(gene_rows[genes], orders, classes, fold_of_sample, n_correct[genes])

    in_blocks(validate_block, n_genes, WORK_PER_VALUE * n_samples)
    return n_correct


@compiled
def make_rule(values: np.ndarray, codes: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray, int]:
    """Divide one gene's values into buckets, each of which predicts its majority class.

    A bucket closes once its majority class has `SMALLEST_BUCKET` samples and the next distinct
    value has another majority. Neighbouring buckets that predict the same class merge.

    Parameters
    ----------
    values : array of float
        In ascending order.
    codes : array of int
        Each value's class as 0, 1, 2...
    k : int
        The number of classes.

    Returns
    -------
    cuts : array
        Each bucket's upper limit. The last is infinite.
    bucket_classes : array of int
    n_correct : int
        How many of these samples the rule gets right.
    """
    n_samples = len(values)
    most_buckets = n_samples // SMALLEST_BUCKET + 1
    cuts = np.empty(most_buckets)
    bucket_classes = np.empty(most_buckets, np.int64)
    n_buckets = 0
    n_correct = 0

    bucket_counts = np.zeros(k, np.int64)  # by class, in the bucket that is being filled
    bucket_majority = 0
    run_counts = np.zeros(k, np.int64)  # by class, in the next run of equal values
    start = 0
    while True:
        # 1. Find the next run, values[start:stop], and its majority. It is empty at the end.
        stop = start
        run_majority = 0
        while stop < n_samples and values[stop] == values[start]:
            run_counts[codes[stop]] += 1
            run_majority = _larger_class(run_counts, run_majority, codes[stop])
            stop += 1

        # 2. Close the bucket if it is complete.
        at_end = start == n_samples
        if at_end or (bucket_counts[bucket_majority] >= SMALLEST_BUCKET and run_majority != bucket_majority):
            if n_buckets == 0 or bucket_classes[n_buckets - 1] != bucket_majority:
                bucket_classes[n_buckets] = bucket_majority
                n_buckets += 1  # otherwise it extends the bucket before
            n_correct += bucket_counts[bucket_majority]
            if at_end:
                cuts[n_buckets - 1] = np.inf
                break
            cuts[n_buckets - 1] = (values[start - 1] + values[start]) / 2
            bucket_counts[:] = 0

        # 3. Move the run into the bucket.
        for code in codes[start:stop]:
            bucket_counts[code] += 1
            bucket_majority = _larger_class(bucket_counts, bucket_majority, code)
            run_counts[code] = 0
        start = stop
    return cuts[:n_buckets], bucket_classes[:n_buckets], n_correct


@inlined
def _larger_class(counts: np.ndarray, a: int, b: int) -> int:
    """Return the class with more samples, or the earlier of two with as many."""
    b_wins = (counts[b] > counts[a]) | ((counts[b] == counts[a]) & (b < a))  # "or" would branch, unpredictably
    return b if b_wins else a


@compiled
def _cross_validate(
    gene_rows: np.ndarray, orders: np.ndarray, classes: np.ndarray, fold_of_sample: np.ndarray, n_correct: np.ndarray
) -> None:
    """Fill ``n_correct`` from genes x samples values, and the orders that sort each gene."""
    n_samples = len(classes)
    n_classes = classes.max() + 1
    n_folds = fold_of_sample.max() + 1
    train_values = np.empty(n_samples)
    train_classes = np.empty(n_samples, np.int64)

    for gene in range(len(gene_rows)):
        for fold in range(n_folds):
            # Every sample is written, and a held-out one is then overwritten. That is faster than skipping it.
            n_train = 0
            for sample in orders[gene]:
                train_values[n_train] = gene_rows[gene, sample]
                train_classes[n_train] = classes[sample]
                if fold_of_sample[sample] != fold:
                    n_train += 1
            cuts, bucket_classes, _ = make_rule(train_values[:n_train], train_classes[:n_train], n_classes)

            for sample in range(n_samples):
                if fold_of_sample[sample] == fold:
                    bucket = np.searchsorted(cuts, gene_rows[gene, sample], side="right")
                    n_correct[gene] += bucket_classes[bucket] == classes[sample]
