"""Find samples whose expression contradicts their patient ids: near-duplicates and swaps."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from xnorm.cohort import Cohort
from xnorm.specimens import COPY_CORRELATION, best_two, fingerprints, mutual_matches

# On one platform, a specimen that was measured twice correlates this well, and this much better than the runner-up.
REPLICATE_CORRELATION = 0.9
REPLICATE_MARGIN = 0.15

# A swap shows as two crossed matches, which is such strong evidence that each may be weak.
SWAP_CORRELATION = 0.5


class NearDuplicate(NamedTuple):
    """Two samples of different patients that look like one specimen."""

    cohort: str
    sample: str
    other_cohort: str
    other_sample: str
    correlation: float


class Swap(NamedTuple):
    """Two patients, each of whom matches the other in the second cohort."""

    patient: str
    other_patient: str
    correlation_as_labelled: float
    correlation_if_swapped: float


def duplicates_within(cohort: Cohort) -> list[NearDuplicate]:
    """Find samples whose closest neighbour in their own cohort is too close to be another patient."""
    cohort_fingerprints = fingerprints([cohort], cohort.expression.columns)
    if cohort_fingerprints is None:
        return []
    (samples,) = cohort_fingerprints
    closest, correlation, runner_up = best_two(samples, samples, skip_self=True)

    is_copy = correlation > COPY_CORRELATION
    is_replicate = (correlation > REPLICATE_CORRELATION) & (correlation - runner_up > REPLICATE_MARGIN)
    patients = cohort.patients.to_numpy()
    is_suspect = (is_copy | is_replicate) & (patients != patients[closest])

    # A pair is usually met from both ends, and is listed once.
    ids = cohort.samples.index
    pairs = {}
    for row in np.flatnonzero(is_suspect):
        first, second = sorted((row, closest[row]))
        pairs[first, second] = NearDuplicate(cohort.name, ids[first], cohort.name, ids[second], float(correlation[row]))
    return list(pairs.values())


def mix_ups_between(first: Cohort, second: Cohort, genes: pd.Index) -> tuple[list[NearDuplicate], list[Swap]]:
    """Find samples of two cohorts that are each other's best match, though their patients differ.

    If A matches B and B also matches A, the two were swapped. A lone match is a near-duplicate, if it is clear.
    """
    both_fingerprints = fingerprints([first, second], genes)
    if both_fingerprints is None:
        return [], []
    first_samples, second_samples = both_fingerprints

    matches = mutual_matches(first_samples, second_samples)
    matches["patient"] = first.patients.to_numpy()[matches.first_row]
    matches["other_patient"] = second.patients.to_numpy()[matches.second_row]
    is_suspect = (matches.patient != matches.other_patient) & (matches.correlation > SWAP_CORRELATION)
    by_patients = {(match.patient, match.other_patient): match for match in matches[is_suspect].itertuples()}

    duplicates = []
    swaps = []
    for (patient, other_patient), match in by_patients.items():
        reverse = by_patients.get((other_patient, patient))
        if reverse is None:
            if match.one_specimen:
                sample = first.samples.index[match.first_row]
                other_sample = second.samples.index[match.second_row]
                duplicates.append(NearDuplicate(first.name, sample, second.name, other_sample, match.correlation))
        elif patient < other_patient:  # a swap is met from both ends, and is listed once
            in_first = first_samples[[match.first_row, reverse.first_row]]
            same_ids_in_second = second_samples[[reverse.second_row, match.second_row]]
            as_labelled = (in_first * same_ids_in_second).sum(axis=1).mean()
            if_swapped = (match.correlation + reverse.correlation) / 2
            swaps.append(Swap(patient, other_patient, float(as_labelled), if_swapped))
    return duplicates, swaps
