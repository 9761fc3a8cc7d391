import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.tables.labels import label_rows
from RadReceptorLogic.tables.reading import read_table
from RadReceptorLogic.training.papers.expression import read_counts


def mixed():
    return pd.DataFrame(
        {
            "patient": [7, 8, 9],
            "size": [1.5, np.nan, 3.0],
            "count": pd.array([1, pd.NA, 3], "Int64"),
            "word": ["a, b", None, pd.NA],
            "flag": pd.array([True, None, False], "boolean"),
            "group": pd.Categorical(["x", "y", None]),
        }
    )


@pytest.mark.parametrize(
    "variant",
    [
        lambda frame: frame,
        lambda frame: frame.set_index("patient"),
        lambda frame: frame.set_index("patient", drop=False),
        lambda frame: frame.set_index(["patient", "size"]),
        lambda frame: frame.set_axis([5, 5, 1]),
        lambda frame: frame.astype({"patient": float}),
        lambda frame: frame.astype({"patient": "category"}),
        lambda frame: frame.drop(columns="patient").set_axis(["7", "8", "9"]),
    ],
)
def test_a_frame_reads_like_its_csv_and_stays_unchanged(variant, tmp_path):
    (tmp_path / "table.csv").write_text(
        'patient,size,count,word,flag,group\n7,1.5,1,"a, b",True,x\n8,,,,,y\n9,3,3,,False,\n'
    )
    frame = variant(mixed())
    assert_frame_equal(read_table(frame, "patient"), read_table(tmp_path / "table.csv", "patient"))
    assert_frame_equal(frame, variant(mixed()))


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.floats(-1e20, 1e20), min_size=1, max_size=5))
def test_a_frames_numbers_are_kept(values):
    table = read_table(pd.DataFrame({"id": range(len(values)), "x": values}), "id")
    assert table["x"].tolist() == pytest.approx(values, rel=1e-12, abs=1e-300)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (mixed().drop(columns="patient"), "no column 'patient'"),
        (mixed().head(0), "no rows"),
        (pd.DataFrame(), "nothing in"),
        (mixed().assign(patient=[7, None, 9]), "Row 3 of the table has no"),
        (pd.concat({"a": mixed()}, axis=1), "several levels"),
        (pd.DataFrame({"patient": range(200_001)}), "past the limit"),
        ([{"patient": 1}], "path or a DataFrame"),
    ],
)
def test_what_is_no_usable_table_is_refused(table, cause):
    with pytest.raises(InputError, match=cause):
        read_table(table, "patient")


def test_a_series_of_booleans_labels_rows_by_its_index():
    sheet = pd.Series([False, True], pd.Index([9, 7], name="patient"), name="ER")
    labelled = label_rows(read_table(mixed(), "patient"), "patient", "ER", sheet)
    np.testing.assert_equal(labelled.values.to_numpy(), [1, np.nan, 0])


def test_counts_take_their_names_from_the_index():
    counts = pd.DataFrame([[1, 2, 3], [4, 5, 6]], ["mir-1", "mir-2"], ["a", "b", "c"])
    assert read_counts(counts, "the counts").to_dict() == counts.to_dict()
