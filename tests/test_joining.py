"""Each sample gets its own row of the sample table, or the table is refused."""

import numpy as np
import pandas as pd
import pytest
import rdata

import xnorm

GENES = ["TP53", "ESR1", "ERBB2", "GATA3"]
N = 12
NUMBERS = np.arange(1, N + 1)
SHUFFLED = np.random.default_rng(0).permutation(NUMBERS)
OTHER_ORDER = np.random.default_rng(1).permutation(NUMBERS)
ROW_NUMBERS = {"R": NUMBERS, "pandas": NUMBERS - 1, "sorted": OTHER_ORDER, "filtered": np.sort(OTHER_ORDER * 3 // 2)}


@pytest.fixture
def join(tmp_path):
    """Join a table, saved without its index, to a matrix with the given sample names."""

    def read(table, names=NUMBERS, as_file=True):
        values = np.random.default_rng(0).normal(8, 1, (len(GENES), len(names)))
        pd.DataFrame(values, GENES, names).to_csv(tmp_path / "x.csv", index_label="gene")
        if as_file:
            pd.DataFrame(table).to_csv(tmp_path / "s.csv", index=False)
            table = tmp_path / "s.csv"
        return xnorm.read_cohort(tmp_path / "x.csv", table)

    return read


def owners(cohort):
    """Each row of these tables says, in hundreds, which sample it belongs to."""
    return (cohort.samples.owner.fillna(0) // 100).tolist()


def owned_by(numbers):
    return {"owner": np.asarray(numbers) * 100}


@pytest.mark.parametrize("header", ["", "X", "Unnamed: 0", "...1", "index", "row.names", "No.", "V1"])
@pytest.mark.parametrize("numbering", ROW_NUMBERS)
def test_row_numbers_lose_to_an_id_column(join, header, numbering):
    for name in ("sample_id", "patient", "ID"):
        found = join({header: ROW_NUMBERS[numbering], name: SHUFFLED} | owned_by(SHUFFLED))
        assert owners(found) == list(NUMBERS)


@pytest.mark.parametrize("numbering", ROW_NUMBERS)
@pytest.mark.parametrize("kind", [int, float, str])
def test_a_dataframes_row_numbers_lose_too(join, numbering, kind):
    table = pd.DataFrame({"patient_id": SHUFFLED.astype(kind)} | owned_by(SHUFFLED), ROW_NUMBERS[numbering])
    before = table.copy()
    assert owners(join(table, as_file=False)) == list(NUMBERS)
    pd.testing.assert_frame_equal(table, before)


@pytest.mark.parametrize("name", ["sample_id", "patient"])
def test_row_numbers_lose_even_when_they_name_more_samples(join, name):
    found = join({"": [1, 2, 3, 4], name: [3, 9, 1, 2]} | owned_by([3, 9, 1, 2]), [1, 2, 3, 4])
    assert owners(found) == [1, 2, 3, 0]
    assert found.notes[0] == f"joined the sample table on its column {name!r}, not its row names"


def test_row_numbers_lose_where_r_has_put_an_x_before_the_samples(join):
    found = join({"": NUMBERS, "patient": SHUFFLED} | owned_by(SHUFFLED), [f"X{i}" for i in NUMBERS])
    assert owners(found) == list(NUMBERS)


JOINED = {
    "row names alone": {"": SHUFFLED},
    "row names and codes": {"": SHUFFLED, "batch_id": NUMBERS % 3, "age": NUMBERS + 40},
    "row names and unrelated patients": {"": SHUFFLED, "patient_id": [f"T01-9{i}" for i in NUMBERS]},
    "numbered patients": {"patient_id": OTHER_ORDER, "sample_id": SHUFFLED},
    "two samples a patient": {"patient_id": (NUMBERS + 1) // 2, "id": SHUFFLED},
    "a run order": {"patient": SHUFFLED, "run_order": OTHER_ORDER},
    "a database's counter": {"id": NUMBERS, "Sample": SHUFFLED},
    "two that agree": {"id": SHUFFLED, "array_id": SHUFFLED},
    "an unusual header": {"tumour": SHUFFLED},
}


@pytest.mark.parametrize("name", JOINED)
def test_numbered_samples_are_joined(join, name):
    assert owners(join(JOINED[name] | owned_by(SHUFFLED))) == list(NUMBERS)


REFUSED = {
    "'id' and its column 'array_id'": {"id": SHUFFLED, "array_id": OTHER_ORDER},
    "'sample_id' and its column 'barcode'": {"sample_id": SHUFFLED, "barcode": OTHER_ORDER},
    "'sample' and its column 'sample_name'": {"sample": SHUFFLED, "sample_name": OTHER_ORDER},
    "'patient' and its column 'sample_id'": {"sample_id": SHUFFLED + 3, "patient": OTHER_ORDER},
    "'tumour' and its row names": {"": NUMBERS, "tumour": SHUFFLED},
    "row names and its column 'tumour'": {"": NUMBERS, "er": "pos", "tumour": SHUFFLED},
    "'patient_id' and its row names": {"": SHUFFLED, "patient_id": np.minimum(NUMBERS, 9)},
    "'sample_id' reads 'GSM": {"": NUMBERS, "sample_id": [f"GSM90{i}" for i in SHUFFLED]},
    "'patient' reads 'P": {"": NUMBERS, "patient": [f"P{i:03}" for i in SHUFFLED]},
    "name 11 of the 12 samples, but may only count": {"": NUMBERS - 1},
    "name 12 of the 12 samples, but may only count": {"": np.arange(20)},
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_doubtful_join_is_refused_with_its_cause_and_remedy(join, cause):
    with pytest.raises(ValueError, match=f"{cause}.*the header sample_id"):
        join(REFUSED[cause] | {"label": "a"})


def test_a_table_may_cover_more_samples_and_repeat_those(join):
    ids = [*np.random.default_rng(0).permutation(40) + 1, 40, 39]
    assert owners(join({"": range(1, 43), "patient": ids} | owned_by(ids))) == list(NUMBERS)
    assert owners(join({"": ids[:40]} | owned_by(ids[:40]))) == list(NUMBERS)
    with pytest.raises(ValueError, match="repeated: '1'"):
        join({"": range(13), "sample": [*SHUFFLED, 1], "label": "a"})


def test_row_names_that_are_codes_may_overlap_in_part(join):
    assert owners(join({"": [703, 701, 999]} | owned_by([3, 1, 9]), [701, 702, 703])) == [1, 0, 3]


@pytest.mark.parametrize(
    ("names", "listed", "expected"),
    [
        (["CD4+", "CD4-"], ["CD4+"], [1, 0]),
        (["CD4-", "B"], ["CD4+", "B"], [0, 2]),
        (["CD4+", "CD4-"], ["cd4-", "cd4+"], [2, 1]),
        (["CD4.", "B"], ["CD4+", "CD4-", "B"], [0, 3]),
        (["A-1", "A.1"], ["A-1"], [1, 0]),
        (["A-1", "A.1"], ["A.1", "A-1"], [2, 1]),
        (["a", "A"], ["A"], [0, 1]),
        (["X1", "1"], ["1"], [0, 1]),
        (["A.1", "X2.b"], ["2 b", "A-1"], [2, 1]),
        (["1.0", "2.0"], ["2.0", "1.0"], [2, 1]),
        (["TCGA-A1-A0SB-01A", "TCGA-A1-A0SB-11A"], ["TCGA-A1-A0SB"], [1, 1]),
    ],
)
def test_loose_matching_never_merges_distinct_ids(join, names, listed, expected):
    assert owners(join({"sample": listed} | owned_by(range(1, len(listed) + 1)), names)) == expected


def test_a_normal_sample_does_not_get_the_row_of_its_patients_tumour(join):
    patients = ["TCGA-A1-0001", "TCGA-A1-0002"]
    table = {"patient_id": patients, "sample_id": [f"{patient}-01" for patient in patients]} | owned_by([1, 2])
    assert owners(join(table, ["TCGA-A1-0001-01A", "TCGA-A1-0001-11A", "TCGA-A1-0002-01A"])) == [1, 0, 2]


@pytest.mark.parametrize("numbering", ROW_NUMBERS)
@pytest.mark.parametrize(("counter", "header"), [("", "sample_id"), ("X", "patient"), ("", "id"), ("ID", "sample")])
def test_row_numbers_in_the_matrix_lose_to_its_id_column(tmp_path, numbering, counter, header):
    ids = [f"{i:03}" for i in SHUFFLED]
    table = pd.DataFrame({counter: ROW_NUMBERS[numbering], header: ids, "ESR1": SHUFFLED + 0.5, "TP53": 1.5})
    table.to_csv(tmp_path / "x.csv", index=False)
    found = xnorm.read_cohort(tmp_path / "x.csv").expression
    assert found.columns.tolist() == ["ESR1", "TP53"]
    assert found.ESR1.to_dict() == dict(zip(ids, SHUFFLED + 0.5))


def test_a_matrix_whose_only_ids_are_numbers_keeps_them(tmp_path):
    (tmp_path / "x.csv").write_text(",er,ESR1,TP53\n1,pos,1.5,2\n2,neg,3,4\n3,pos,5,6\n4,neg,7,8\n")
    assert xnorm.read_cohort(tmp_path / "x.csv").samples.er.to_dict() == {
        "1": "pos",
        "2": "neg",
        "3": "pos",
        "4": "neg",
    }
    (tmp_path / "x.csv").write_text(",Description,GSM1,GSM2\n7157,tumour protein,1,2\n2099,receptor,3,4\n")
    assert xnorm.read_cohort(tmp_path / "x.csv").expression.columns.tolist() == ["7157", "2099"]


def test_a_tables_row_numbers_do_not_turn_entrez_ids_into_samples(tmp_path):
    (tmp_path / "x.csv").write_text(",a,b,c\n1,1.5,2,3\n2,4,5,6\n")
    found = xnorm.read_cohort(tmp_path / "x.csv", pd.DataFrame({"sample": ["a", "b", "z"], "er": "pos"}))
    assert found.expression.index.tolist() == ["a", "b", "c"]


def test_an_r_data_frame_is_a_sample_table(join, tmp_path):
    rdata.write_rds(tmp_path / "s.rds", pd.DataFrame({"sample_id": SHUFFLED * 1.0, "owner": SHUFFLED * 100.0}))
    assert owners(join(tmp_path / "s.rds", as_file=False)) == list(NUMBERS)
