import numpy as np
import pandas as pd
import pytest

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.tables.labels import label_rows, parse_labels

NAN = np.nan


@pytest.mark.parametrize(
    ("name", "cells", "options", "expected"),
    [
        ("ER", ["Positive", "pos", "+", "1", "ER+", "YES"], {}, [1] * 6),
        ("ER", ["Negative", "neg.", "-", "0", "ER−", "+"], {}, [0] * 5 + [1]),
        ("ER", [1.0, 0.0, NAN], {}, [1, 0, NAN]),
        ("HER2", ["Equivocal", "[Not Evaluated]", "Positive"], {}, [NAN, NAN, 1]),
        ("HER2 IHC", ["0", "1+", "2+", "3+"], {}, [0, 0, NAN, 1]),
        ("Ki-67 (%)", [13.9, 14.0, 1.0, 80.0], {}, [0, 1, 0, 1]),
        ("Ki67", ["10%", "14 %", "<5%", "20-30%", "12,5", "<14"], {}, [0, 1, 0, 1, 0, 0]),
        ("Ki67", [0.1, 0.14, 0.29], {}, [0, 1, 1]),
        ("Ki67", [14.0, 20.0], {"cutoff": 20}, [0, 1]),
        ("Ki67", [0.0, 1.0], {}, [0, 1]),
        ("subtype", ["LumA", "Basal", "basal"], {"positive": "Basal"}, [0, 1, 1]),
        ("group", [1.0, 2.0], {"positive": "2"}, [0, 1]),
    ],
)
def test_labels_are_read_as_pathologists_write_them(name, cells, options, expected):
    np.testing.assert_array_equal(parse_labels(pd.Series(cells, name=name), **options), expected)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("ER", [1.0, 2.0]),
        ("ER", ["1", "-", "0"]),
        ("ER", ["pos", "PR+"]),
        ("Ki67", ["5", "10-20%"]),
        ("Ki67", ["5", ">10"]),
    ],
)
def test_an_unclear_label_is_named_and_never_guessed(name, cells):
    with pytest.raises(InputError, match=f"Row 1, column '{name}'"):
        parse_labels(pd.Series(cells, name=name))


def joined(folder, sheet, **columns):
    (folder / "labels.csv").write_text(sheet)
    return label_rows(pd.DataFrame(columns), "patient", "er", folder / "labels.csv")


def test_a_sheet_joins_by_id_and_the_unmatched_are_counted(tmp_path):
    result = joined(tmp_path, "Patient ID,ER\nb,neg\nA,pos\nZ,pos\n", patient=["A", "A", "B", "C"])
    np.testing.assert_array_equal(result.values, [1, 1, 0, NAN])
    assert "1 rows of the table have no match" in result.notes[0]
    assert "1 rows of the label sheet have no match" in result.notes[1]


def test_nodes_join_by_patient_and_lesion(tmp_path):
    result = joined(tmp_path, "patient,Lesion,ER\nA,2,0\nA,1,1\n", patient=["A", "A"], lesion=[1.0, 2.0])
    assert list(result.values) == [1, 0]


@pytest.mark.parametrize(
    ("sheet", "cause"),
    [
        ("patient,ER\nX,1\nY,0\n", "No ID of the table"),
        ("patient,ER\n7,1\n8,0\n", "leading zeros"),
        ("patient,ER\n007,1\n8,1\n", "all positive"),
        ("patient,ER\n007,1\n8,0\n8,1\n", "Rows 3 and 4 .* different labels"),
    ],
)
def test_a_sheet_that_cannot_label_the_table_says_why(tmp_path, sheet, cause):
    with pytest.raises(InputError, match=cause):
        joined(tmp_path, sheet, patient=["007", "8"])
