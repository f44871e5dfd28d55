"""Decide whether an id that several cohorts use names the same person in each.

Two samples of different cohorts that have the same id are called namesakes here.
"""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from xnorm.cohort import Cohort
from xnorm.genes import common_genes, match_genes
from xnorm.labels import is_placeholder
from xnorm.matrix import first_few
from xnorm.specimens import FINGERPRINT_GENES, are_copies, fingerprints, mutual_matches, pairing_score

# Ids that a registry gives out, so that no two studies use one for different people.
ACCESSION = re.compile(
    r"""
    (TCGA|GTEX|TARGET)[-._].+
    |GSM\d+|[SED]R[RSX]\d{5,}|SAM(N|EA|D)\d+|EGA[NRX]\d+  # GEO, SRA, BioSample, EGA
    |C3[LN][-.]\d{5}.*|ACH[-.]\d{6}|(NA|HG)\d{5}|DO\d{4,}  # CPTAC, DepMap, Coriell, ICGC
    |[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}  # UUID, as at the GDC
    """,
    re.VERBOSE,
)
# Ids that only count a study's samples. R writes X1 or V1 for a column that has a number or no name.
SAMPLE_NUMBER = re.compile(r"(s|x|v|sample|samp|array|lib|library)?[-._ ]?\d{1,4}", re.IGNORECASE)

BY_ACCESSION = "by their accessions"  # ends the note on a match that needed no judgement

# This column of the sample table is equal in cohorts that were resolved together, whose ids need no second look.
RESOLVED = "patients_resolved"

# Ids name the same people if this many namesakes, and this share of them, are each other's best match.
MIN_BEST_MATCHES = 5
MIN_SHARE_MATCHED = 0.75
MIN_SHARE_IF_CLEAR = 0.9  # where every match is clear, noise does not explain the others

# A lack of likeness counts only with this many genes and namesakes, and only if there is no trace of any.
MIN_GENES_TO_DIFFER = 1000
MIN_NAMESAKES_TO_DIFFER = 30
MAX_CHANCE_MATCHES = 2  # at most one is expected among strangers
MAX_PAIRING_SCORE = 2.5
SUSPECT_CORRELATION = 0.5
SUSPECT_MARGIN = 0.15
MAX_PAIRS = 2000  # more only add time


class AmbiguousIdsError(ValueError):
    """Two cohorts use the same ids, and nothing shows whether for the same people."""


def resolve_patients(
    cohorts: Sequence[Cohort], shared_ids: str | None = None, *, verbose: bool = False
) -> list[Cohort]:
    """Make ``patients`` equal across cohorts only for the same people.

    An id that two cohorts use is judged by the first rule that applies:

    1. Accessions, such as TCGA barcodes and GSM numbers, name the same people.
    2. So do ids whose samples are copies, or are mostly each other's best match in expression.
    3. Row numbers name nobody, and neither does a sample id that ``patient_id`` overrules.
    4. Sample numbers such as S1, S2... name different people if many genes and samples show no likeness.
    5. Anything else is refused. Two specimens of one patient need not look alike.

    Parameters
    ----------
    cohorts : list of Cohort
    shared_ids : {"same", "different", "decide"}, optional
        Whether equal ids name the same people. By default the rules decide. Even under "different",
        an accession names one person, and so does an id whose samples are clearly one specimen.
    verbose : bool
        Also print each decision.

    Returns
    -------
    list of Cohort
        With each decision in ``notes``. The first cohort keeps its ids. Cohorts that were resolved
        together stay as they are in any later call, and so do their subsets.

    Raises
    ------
    AmbiguousIdsError
        A ValueError, if the rules cannot decide.
    """
    if shared_ids not in (None, "decide", "same", "different"):
        raise ValueError(f"shared_ids must be 'same', 'different' or 'decide', not {shared_ids!r}.")
    cohorts = list(cohorts)
    if len(cohorts) < 2:
        return cohorts

    resolved = []
    final_ids: list[pd.Series] = []
    for cohort in cohorts:
        links: dict[str, str] = {}  # from a patient of this cohort to the same person's id in an earlier one
        notes = []
        for earlier, earlier_ids in zip(cohorts, final_ids):
            if _resolved_together(earlier, cohort):
                links.update(zip(earlier.patients, earlier_ids))
                continue
            namesakes = _namesakes(earlier, cohort)
            namesakes = namesakes[~namesakes.patient.isin(list(links))]
            if len(namesakes):
                same, new_notes = _decide(earlier, cohort, namesakes, shared_ids)
                links.update(zip(same.patient, earlier_ids.iloc[same.first_row]))
                notes += [note for note in new_notes if note not in cohort.notes]
        if verbose:
            for note in notes:
                print(f"{cohort.name}: {note}")
        ids = _rename(cohort.patients, links, final_ids, cohort.name)
        final_ids.append(ids)
        if notes or (ids != cohort.patients).any():
            cohort = replace(cohort, notes=(*cohort.notes, *notes))
        resolved.append(cohort)

    if all(new is old for new, old in zip(resolved, cohorts)):
        return cohorts
    mark = _mark(cohorts)
    return [_with_patients(cohort, ids, mark) for cohort, ids in zip(resolved, final_ids)]


def _namesakes(first: Cohort, second: Cohort) -> pd.DataFrame:
    """List the pairs of samples that have the same patient id or the same sample id.

    ``patient`` is the second cohort's. ``claimed`` is false for an id that does not claim to name
    a person: a row number, or a sample id whose patient ids differ.
    """
    first_ids = _ids(first).rename(columns={"row": "first_row", "patient": "first_patient"})
    second_ids = _ids(second).rename(columns={"row": "second_row"})
    by_patient = first_ids.merge(second_ids.dropna(subset="person"), on="person")
    by_patient = by_patient.assign(id=by_patient.person, claimed=True)
    by_sample = first_ids.merge(second_ids, on="sample")
    by_sample = by_sample.assign(id=by_sample["sample"], claimed=False)
    columns = ["id", "claimed", "first_row", "second_row", "first_patient", "patient"]
    pairs = pd.concat([by_patient[columns], by_sample[columns]], ignore_index=True)
    return pairs.drop_duplicates(["first_row", "second_row"])


def _ids(cohort: Cohort) -> pd.DataFrame:
    """Tabulate each sample's ids in comparable form. ``person`` is missing where the id names nobody."""
    index = cohort.samples.index
    patients = cohort.patients.to_numpy()
    samples = np.array([_canonical(name) for name in index], dtype=object)
    persons = np.array([_canonical(name) for name in patients], dtype=object)
    if pd.api.types.is_integer_dtype(index):
        # `Cohort.patients` puts the cohort's name before an integer. Only a count from 0 is surely no id.
        from_index = patients == np.array([f"{cohort.name}:{number}" for number in index], dtype=object)
        persons[from_index] = None if 0 in index else samples[from_index]
    persons[[is_placeholder(name) for name in patients]] = None
    ids = pd.DataFrame({"sample": samples, "person": persons, "patient": patients}, dtype=object)
    return ids.assign(row=np.arange(len(index)))


def _canonical(name: object) -> str:
    """Write an id as text. Reading a table can turn 007 into 7 or 7.0, so those count as equal."""
    return re.sub(r"^0*(\d+)(\.0)?$", r"\1", str(name).strip())


def _decide(
    first: Cohort, second: Cohort, namesakes: pd.DataFrame, shared_ids: str | None
) -> tuple[pd.DataFrame, list[str]]:
    """Return the namesakes that are the same people, and notes that say why."""
    registered = np.array([ACCESSION.fullmatch(name) is not None for name in namesakes.id])
    same = [namesakes[registered]]
    notes = []
    if registered.any():
        notes.append(f"{same[0].patient.nunique():,} patient(s) are also in {first.name}, {BY_ACCESSION}")

    local = namesakes[~namesakes.patient.isin(same[0].patient)]
    both_name_patients = first.has_column("patient_id") and second.has_column("patient_id")
    for claimed, pairs in local.groupby("claimed"):
        if shared_ids == "same" and (claimed or not both_name_patients):
            linked = pairs
            reason = "as stated"
        else:
            linked, reason = _judge(first, second, pairs, shared_ids)
        same.append(linked)
        others = pairs[~pairs.patient.isin(linked.patient)]
        if len(linked):
            notes.append(f"{_count(linked)} name the same people as in {first.name}: {reason}")
        if len(others) and claimed:
            grounds = "as stated" if shared_ids == "different" else "their expression shows no likeness"
            notes.append(f"{_count(others)} name other people than in {first.name}: {grounds}")
    return pd.concat(same), notes


def _judge(first: Cohort, second: Cohort, pairs: pd.DataFrame, shared_ids: str | None) -> tuple[pd.DataFrame, str]:
    """Return the namesakes that their expression shows to be the same people, and the reason. Raise if unsure."""
    genes = common_genes([first.expression.columns, second.expression.columns])
    prints = fingerprints([first, second], genes)
    pairs = pairs.assign(copy=_copies(first, second, pairs, genes))
    matched = pairs.iloc[:0]
    one_specimen = pairs[pairs["copy"]]
    if prints is not None:
        matches = mutual_matches(*prints)
        matched = pairs.merge(matches)
        one_specimen = pd.concat([one_specimen, pairs.merge(matches[matches.one_specimen])[pairs.columns]])

    n_ids = pairs.id.nunique()
    n_matched = len({*matched.id, *one_specimen.id})
    n_clear = one_specimen.id.nunique()
    share_needed = MIN_SHARE_IF_CLEAR if n_clear == n_matched else MIN_SHARE_MATCHED
    mostly_matched = n_matched >= max(MIN_BEST_MATCHES, share_needed * n_ids)
    if n_clear == n_ids or (mostly_matched and shared_ids != "different"):
        return pairs, f"{n_matched:,} of them match in expression"
    if shared_ids == "different" or not pairs.claimed.any():
        return one_specimen, "each is clearly one specimen"

    if n_matched > MAX_CHANCE_MATCHES or n_clear:
        doubt = f"Only {n_matched:,} of them match in expression"
    elif prints is None or len(genes) < MIN_GENES_TO_DIFFER or n_ids < MIN_NAMESAKES_TO_DIFFER:
        doubt = f"Expression cannot tell from {n_ids:,} pair(s) and {len(genes):,} shared genes"
    else:
        doubt = _reason_to_doubt(first, second, pairs, prints, matches)
    if doubt:
        raise AmbiguousIdsError(
            f"{first.name} and {second.name} both use {_count(pairs)}, which may or may not name the same people. "
            f"{doubt}. Say which with shared_ids='same' or shared_ids='different' (--shared-ids on the command "
            "line). If only some are the same, give both cohorts a patient_id column that is equal only for those."
        )
    return pairs.iloc[:0], ""


def _reason_to_doubt(
    first: Cohort, second: Cohort, pairs: pd.DataFrame, prints: list[np.ndarray], matches: pd.DataFrame
) -> str:
    """Say why namesakes that are not the same specimens might still hide shared patients; empty if nothing does."""
    suspects = matches[(matches.correlation > SUSPECT_CORRELATION) & (matches.margin > SUSPECT_MARGIN)]
    if len(suspects):
        closest = suspects.correlation.idxmax()
        first_id = first.samples.index[suspects.first_row[closest]]
        second_id = second.samples.index[suspects.second_row[closest]]
        return f"Most do not match in expression, but '{first_id}' and '{second_id}' may be one specimen"

    names_patients = first.has_column("patient_id") or second.has_column("patient_id")
    if names_patients or not all(SAMPLE_NUMBER.fullmatch(name) for name in pairs.id):
        return "They are not the same specimens, but could be other specimens of the same patients"

    tested = pairs.head(MAX_PAIRS)
    if pairing_score(prints[0][tested.first_row], prints[1][tested.second_row]) > MAX_PAIRING_SCORE:
        return "They are not the same specimens, but are more alike than strangers"
    return ""


def _copies(first: Cohort, second: Cohort, pairs: pd.DataFrame, genes: pd.Index) -> np.ndarray:
    """Tell which namesakes hold the same values."""
    genes = genes[:FINGERPRINT_GENES]
    first_values = match_genes(genes, first.expression.columns).take(first.expression.to_numpy())[pairs.first_row]
    second_values = match_genes(genes, second.expression.columns).take(second.expression.to_numpy())[pairs.second_row]
    return are_copies(first_values, second_values)


def _count(pairs: pd.DataFrame) -> str:
    ids = pairs.id.unique()
    return f"{len(ids):,} id(s) ({first_few(ids, 3)})"


def _rename(patients: pd.Series, links: dict[str, str], earlier_ids: list[pd.Series], name: str) -> pd.Series:
    """Give linked patients their earlier ids, and put the cohort's name before any other id that is taken."""
    taken = {patient for ids in earlier_ids for patient in ids}
    in_use = taken | set(patients)
    new_ids = dict(links)
    for patient in patients.unique():
        if patient in taken and patient not in links:
            new_id = patient
            while new_id in in_use:  # cohorts can have the same name
                new_id = f"{name}:{new_id}"
            in_use.add(new_id)
            new_ids[patient] = new_id
    return patients.map(lambda patient: new_ids.get(patient, patient))


def _with_patients(cohort: Cohort, ids: pd.Series, mark: str) -> Cohort:
    """Write the patients, and the mark of the cohorts that were resolved together, into the sample table."""
    if cohort.has_column("patient_id"):
        if (ids != cohort.patients).any():
            cohort = cohort.assign(**{cohort.column("patient_id").name: ids})
    elif (ids != cohort.patients).any() or pd.api.types.is_integer_dtype(ids.index):
        cohort = cohort.assign(patient_id=ids)  # ids made from integers would otherwise follow the cohort's name
    return cohort.assign(**{RESOLVED: mark})


def _resolved_together(first: Cohort, second: Cohort) -> bool:
    if RESOLVED not in first.samples or RESOLVED not in second.samples:
        return False
    marks = pd.concat([first.samples[RESOLVED], second.samples[RESOLVED]])
    return marks.notna().all() and marks.nunique() == 1


def _mark(cohorts: list[Cohort]) -> str:
    """Name a group of cohorts by its content, so that a rerun gives the same name."""
    digest = hashlib.sha256()
    for cohort in cohorts:
        totals = cohort.expression.sum(axis=1)
        digest.update(pd.util.hash_pandas_object(totals).to_numpy().tobytes())
    return f"group {digest.hexdigest()[:12]}"
