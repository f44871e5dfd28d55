"""WEKA's decision table, and the search for its genes."""

import heapq

import numpy as np

from xnorm.models.base import ShareClassifier
from xnorm.select.information import MDLDiscretizer

SMALLEST_GAIN = 1e-9  # in accuracy; anything less is rounding


class DecisionTable(ShareClassifier):
    """Kohavi's decision table: the majority class of the training samples that match on a few discretized genes.

    Best-first search picks the genes by leave-one-out accuracy. A sample that matches no row of the
    table gets the overall majority.

    Parameters
    ----------
    patience : int
        The search stops after this many steps without a gain.

    Attributes
    ----------
    columns_ : array
        The chosen genes' positions.
    table_ : dict
        For each combination of their bins in training, the class counts plus one.
    prior_ : array
        The share of each class in training.

    References
    ----------
    Kohavi (1995). The power of decision tables. ECML 8, 174-189.
    """

    def __init__(self, patience: int = 5) -> None:
        self.patience = patience

    def _fit(self, values: np.ndarray, classes: np.ndarray) -> None:
        self.discretizer_ = MDLDiscretizer(better_encoding=True).fit(values, classes)
        bins = np.asarray(self.discretizer_.transform(values))
        self.prior_ = np.bincount(classes) / len(classes)
        self.columns_ = np.array(_best_first_search(bins, classes, self.patience), int)

        self.table_: dict[tuple[int, ...], np.ndarray] = {}
        for sample_bins, sample_class in zip(bins[:, self.columns_], classes):
            counts = self.table_.setdefault(tuple(sample_bins), np.ones(len(self.classes_)))
            counts[sample_class] += 1

    def _scores(self, values: np.ndarray) -> np.ndarray:
        bins = np.asarray(self.discretizer_.transform(values))[:, self.columns_]
        return np.array([self.table_.get(tuple(sample_bins), self.prior_) for sample_bins in bins])


def _best_first_search(bins: np.ndarray, classes: np.ndarray, patience: int) -> tuple[int, ...]:
    """Return the best set of genes. Each step takes the best set not yet extended, and tries adding every gene."""
    candidates = np.flatnonzero(bins.max(axis=0) > 0)  # a gene with one bin tells nothing
    candidate_bins = bins[:, candidates]
    best_genes: tuple[int, ...] = ()
    best_accuracy = np.bincount(classes).max() / len(classes)

    # The queue yields its smallest entry: the highest accuracy, and of equals the set that was tried first.
    queue = [(0.0, 0, best_genes)]
    tried: set[tuple[int, ...]] = set()
    steps_without_gain = 0
    while queue and steps_without_gain < patience:
        _, _, genes = heapq.heappop(queue)
        steps_without_gain += 1
        accuracies = _leave_one_out_accuracies(bins[:, list(genes)], candidate_bins, classes)
        for candidate, accuracy in zip(candidates.tolist(), accuracies.tolist()):
            extended = tuple(sorted((*genes, candidate)))
            if candidate in genes or extended in tried:
                continue
            tried.add(extended)
            heapq.heappush(queue, (-accuracy, len(tried), extended))
            if accuracy > best_accuracy + SMALLEST_GAIN:
                best_genes = extended
                best_accuracy = accuracy
                steps_without_gain = 0
    return best_genes


def _leave_one_out_accuracies(chosen_bins: np.ndarray, candidate_bins: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return the table's accuracy after adding each candidate gene. Both kinds of bins are samples x genes."""
    class_sizes = np.bincount(classes)
    n_classes = len(class_sizes)
    n_candidates = candidate_bins.shape[1]
    n_bins = candidate_bins.max(initial=0) + 1

    # 1. Number the rows of the present table, and find each sample's.
    rows = np.zeros(len(classes), int)
    for gene_bins in chosen_bins.T:
        _, rows = np.unique(rows * n_bins + gene_bins, return_inverse=True)

    # 2. A candidate splits every row by its own bins. Number the rows of all those tables, to count them in one pass.
    table_starts = np.arange(n_candidates) * (rows.max() + 1)
    new_rows = (table_starts + rows[:, np.newaxis]) * n_bins + candidate_bins  # samples x candidates
    n_new_rows = new_rows.max(initial=0) + 1
    row_and_class = new_rows * n_classes + classes[:, np.newaxis]
    counts = np.bincount(row_and_class.ravel(), minlength=n_new_rows * n_classes).reshape(n_new_rows, n_classes)

    # 3. Call each sample by the others in its row, or by the largest class if it is alone there.
    own_count = np.eye(n_classes, dtype=int)[classes]
    others = counts[new_rows] - own_count[:, np.newaxis]  # samples x candidates x classes
    predicted = np.where(others.any(axis=2), others.argmax(axis=2), class_sizes.argmax())
    return (predicted == classes[:, np.newaxis]).mean(axis=0)
