"""Equal ids in two cohorts: the same people, other people, or refused."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import xnorm
from xnorm.confounding import cramers_v, uneven_groups_note
from xnorm.patients import resolve_patients

CASE = Path(__file__).parent / "cases" / "look-alike-ids"
REFUSAL = "shared_ids='same'.*--shared-ids"


def people(seed, n=40, genes=1200):
    """Simulate people who are sorted by a class that moves a third of the genes."""
    values = 8 + np.random.default_rng(seed).normal(size=(n, genes))
    values[n // 2 :, ::3] += 2
    return values


def remeasured(values, noise=0.5):
    return 1.5 * values + np.random.default_rng(99).normal(0, 1.5 * noise, values.shape)


def named(values, ids="S{}", name="cohort", **columns):
    if isinstance(ids, str):
        ids = [ids.format(number + 1) for number in range(len(values))]
    expression = pd.DataFrame(values, ids).add_prefix("g")
    return xnorm.Cohort(expression, pd.DataFrame(columns, expression.index), "log", name)


def shared(first, second, shared_ids=None):
    """Return the rows of the second cohort whose patients are in the first."""
    first, second = resolve_patients([first, second], shared_ids)
    return np.flatnonzero(second.patients.isin(first.patients)).tolist()


def test_ids_that_a_few_genes_cannot_judge_are_refused_until_the_user_says():
    train = xnorm.read_cohort(CASE / "tr.csv")
    test = xnorm.read_cohort(CASE / "teS.csv")
    with pytest.raises(ValueError, match=REFUSAL):
        shared(train, test, "decide")
    assert shared(train, test, "different") == []
    assert shared(train, test, "same") == list(range(20))
    with pytest.raises(ValueError, match="not 'yes'"):
        shared(train, test, "yes")


@pytest.mark.parametrize("ids", ["{}", "S{}", "sample_{:03}", range(1, 41)])
def test_numbered_strangers_differ_though_sorted_by_class(ids):
    first, second = resolve_patients([named(people(0), ids), named(people(1), ids)])
    assert not set(first.patients) & set(second.patients)
    assert first.patients.equals(named(people(0), ids).patients)
    assert "40 id(s)" in second.notes[0] and "other people" in second.notes[0]


@pytest.mark.parametrize("ids", ["{}", "P{:03}", "patient_{}", range(1, 41), range(40)])
@pytest.mark.parametrize("noise", [0.5, 2])
def test_remeasured_specimens_are_the_same_people(ids, noise):
    second = named(remeasured(people(0), noise), ids, "other")
    assert shared(named(people(0), ids), second) == list(range(40))


def test_unlike_specimens_may_still_be_of_the_same_patients():
    with pytest.raises(ValueError, match="other specimens"):
        shared(named(people(0), "P{:03}"), named(people(1), "P{:03}"))
    with pytest.raises(ValueError, match="other specimens"):
        shared(named(people(0), "a{}", patient_id=range(40)), named(people(1), "b{}", patient_id=range(40)))
    faintly_alike = people(1) + 0.025 * people(0)
    with pytest.raises(ValueError, match="more alike than strangers"):
        shared(named(people(0)), named(faintly_alike))


@pytest.mark.parametrize("n_same", [1, 10, 32])
def test_a_mixture_is_refused_and_its_clear_matches_stay_linked(n_same):
    values = people(1)
    values[:n_same] = people(0)[:n_same]
    cohorts = [named(people(0)), named(remeasured(values))]
    with pytest.raises(ValueError, match=REFUSAL):
        shared(*cohorts)
    assert shared(*cohorts, "different") == list(range(n_same))


def test_the_same_specimens_under_other_numbers_are_refused():
    with pytest.raises(ValueError, match="may be one specimen"):
        shared(named(people(0)), named(remeasured(people(0))[::-1]))


def test_copies_are_recognized_in_small_cohorts():
    values = people(0, n=4, genes=6)
    assert shared(named(values), named(values[:3].astype(np.float32))) == [0, 1, 2]
    with pytest.raises(ValueError, match=REFUSAL):
        shared(named(np.zeros((4, 6))), named(np.zeros((4, 6))))


@pytest.mark.parametrize("ids", ["TCGA-AB-{:04}-01A", "GTEX-{:04}-0826", "GSM10{}", "SRR1000{:02}"])
@pytest.mark.parametrize("shared_ids", [None, "different"])
def test_accessions_name_one_person(ids, shared_ids):
    assert shared(named(people(0, 6, 5), ids), named(people(1, 8, 5), ids), shared_ids) == list(range(6))


def test_a_shared_sample_is_found_when_only_one_cohort_names_patients():
    first = named(people(0, 4, 6), "GSM{}", patient_id=list("abcd"))
    assert shared(first, named(people(1, 4, 6), "GSM{}")) == [0, 1, 2, 3]


def test_row_numbers_name_nobody_even_in_cohorts_of_one_name():
    cohorts = resolve_patients([xnorm.Cohort(people(seed, 12, 20)) for seed in range(3)])
    assert pd.concat([cohort.patients for cohort in cohorts]).nunique() == 36


def test_a_patient_id_matches_however_it_was_read():
    first = named(people(0, 4, 6), "a{}", patient_id=[7.0, 8.0, 9.0, np.nan])
    second = named(people(1, 4, 6), "b{}", **{"Patient ID": ["007", "1", "8", "2"]})
    assert shared(first, second, "same") == [0, 2]
    unknown = ["Unknown"] * 4
    assert shared(first.assign(patient_id=unknown), named(people(1, 4, 6), "b{}", patient_id=unknown)) == []


@pytest.mark.parametrize("ids", ["S{}", range(1, 13)])
@pytest.mark.parametrize(("answer", "n_shared"), [("same", 12), ("different", 0)])
def test_a_decision_outlasts_subsets_renaming_and_later_calls(ids, answer, n_shared):
    first, second = resolve_patients([named(people(0, 12, 20), ids), named(people(1, 12, 20), ids)], answer)
    second = replace(second.subset(genes=["g0", "g1"]), name="renamed")
    again = resolve_patients([second, first])
    assert again[0] is second and again[1] is first
    assert len(shared(first, second)) == n_shared


def test_a_decision_does_not_extend_to_other_cohorts():
    cohorts = [named(people(seed, 12, 20)) for seed in range(4)]
    first = resolve_patients(cohorts[:2], "same")[0]
    third = resolve_patients(cohorts[2:], "same")[0]
    with pytest.raises(ValueError, match=REFUSAL):
        shared(first, third)


def test_cohorts_without_a_common_id_are_not_compared(monkeypatch):
    monkeypatch.setattr("xnorm.patients.fingerprints", None)
    cohorts = [named(people(0), "a{}"), named(people(0), "b{}")]
    assert resolve_patients(cohorts) == cohorts


def test_inspect_reports_doubt_as_a_finding():
    cohorts = [named(people(0, 12, 60), name="a"), named(people(1, 12, 60), name="b")]
    unsure = xnorm.inspect(*cohorts)
    assert "--shared-ids" in repr(unsure) and "must be kept out" not in repr(unsure)
    assert unsure.tables["overlap"].patients.isna().all()
    assert xnorm.inspect(*cohorts, shared_ids="same").tables["overlap"].patients[0] == 12
    assert xnorm.inspect(*cohorts, shared_ids="different").tables["overlap"].patients[0] == 0


def test_inspect_counts_placeholders_and_says_what_confounding_does():
    er = ["pos"] * 4 + ["neg"] * 4 + ["Unknown", "'--", "not reported", "NOT PERFORMED", "[Not Available]", None]
    found = xnorm.inspect(named(people(0, 14, 5), er=er, batch=[1] * 4 + [2] * 10))
    assert found.tables["classes"].iloc[0].tolist() == ["cohort", "er", "neg: 4, pos: 4", 6]
    assert "keeping er makes later tests on it too optimistic" in repr(found)


def test_uneven_groups_are_measured_by_sample_name():
    labels = pd.Series(list("aaababbb"), list("stuvwxyz"), name="er")
    batch = pd.Series([1, 1, 1, 1, 2, 2, 2, 2], labels.index, name="plate")
    assert cramers_v(labels, batch.iloc[[0, 4, 1, 5, 2, 6, 3, 7]]) == pytest.approx(0.5)
    assert "er is confounded with plate" in uneven_groups_note(labels, batch)
    assert uneven_groups_note(list("abababab"), batch) is None
