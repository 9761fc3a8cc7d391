import csv

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

from RadReceptorLogic import InputError, train
from RadReceptorLogic.jobs.agreement import compare_tables

A = "id,shifted,same,constant\n" + "".join(f"p{n},{n},{n * 1.5},3\n" for n in range(1, 11))
B = "id,shifted,same,constant\n" + "".join(f"p{n},{n + 5},{n * 1.5},3\n" for n in range(1, 11))


def saved(folder, *texts):
    paths = [folder / f"Müller {number}.csv" for number in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text, encoding="utf-8")
    return paths


def compared(folder, *texts, **options):
    return compare_tables(saved(folder, *texts), "id", folder / "icc.csv", **options)


def rows_of(path):
    return {row["feature"]: row for row in csv.DictReader(path.read_text().splitlines())}


def test_the_command_writes_a_row_a_feature_with_form_and_interval(cli, tmp_path):
    result = cli("icc", *saved(tmp_path, A, B), "--id", "id", "--out", tmp_path / "icc.csv")
    assert "1 of 3 features have an ICC(2,1) above 0.75; it is undefined for 1." in result.output
    shifted, same, constant = rows_of(tmp_path / "icc.csv").values()
    assert (round(float(shifted["icc"]), 3), shifted["form"], shifted["passes"]) == (0.423, "ICC(2,1)", "False")
    assert float(shifted["ci_low"]) < 0.423 < float(shifted["ci_high"])
    assert (same["icc"], same["passes"], constant["icc"], constant["passes"]) == ("1.0", "True", "", "False")


def test_four_judges_tables_give_the_value_of_r_psych(cli, tmp_path, data):
    judges = np.loadtxt(data / "tables" / "statistics" / "shrout_fleiss.csv", delimiter=",", skiprows=1).T
    tables = saved(tmp_path, *("id,x\n" + "".join(f"{n},{x}\n" for n, x in enumerate(judge)) for judge in judges))
    cli("icc", *tables, "--id", "id", "--out", tmp_path / "icc.csv", "--form", "ICC3k", "--cutoff", 0.9, "--replace")
    row = rows_of(tmp_path / "icc.csv")["x"]
    assert (float(row["icc"]), row["passes"]) == (pytest.approx(0.909315542377069, abs=1e-9), "True")


def test_rows_and_columns_pair_by_name_however_a_table_was_saved(tmp_path):
    rows = "".join(f"3;{n * 1.5};P{n};{n + 5}\r\n;;;\r\n".replace(".", ",") for n in range(10, 0, -1))
    messy = "\ufeffSecond reader;;;\r\nConstant;same;ID;shifted\r\n" + rows
    assert compared(tmp_path, A, messy)["rows"] == compared(tmp_path, A, B)["rows"]


def test_cases_with_one_reading_are_counted_and_left_out(tmp_path):
    result = compared(tmp_path, A + "007,99,0,1\n7,98,0,1\n", B + "other,-5,0,2\n")
    assert (result["cases"], result["left_out"], result["stable_features"]) == (10, 3, ["same"])
    assert "Left out for having one reading: 3." in result["text"]


def test_several_lesions_of_a_patient_pair_by_name_and_nodes_stay_apart(tmp_path):
    rows = [f"p{n},{name},tumour,{n + offset}\n" for n in range(3) for name, offset in (("left", 0), ("right", 7))]
    first = "id,lesion,kind,x\n" + "".join(rows) + "q,Tumor,tumour,4\nr,a,node,1000\n"
    second = "id,lesion,kind,x\n" + "".join(rows[::-1]) + "q,Segment_1,tumour,4\nr,a,node,900\n"
    result = compared(tmp_path, first, second)
    assert (result["cases"], result["rows"][0]["icc"]) == (7, 1)
    assert "Only tumours" in result["text"]


def test_the_plot_is_a_png_or_an_svg_even_when_no_icc_is_defined(tmp_path):
    compared(tmp_path, A, B, plot=tmp_path / "icc.png")
    picture = imread(tmp_path / "icc.png")
    assert picture.shape[:2] == (400, 700)
    assert np.isclose(picture[..., :3], np.array([0xD5, 0x5E, 0]) / 255).all(axis=-1).any()
    compared(tmp_path, *["id,x\na,1\nb,1\nc,1\n"] * 2, plot=tmp_path / "icc.svg", replace=True)
    assert "1 undefined" in (tmp_path / "icc.svg").read_text()


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        ([A], "2 to 50 tables"),
        ([A, B + "p1,1,1,1\n"], "Rows 2 and 12 of table 2 have the same ID"),
        ([A, B.replace("p3,8", "p3,8 mm")], "Row 4, column 'shifted' of table 2"),
        ([A, B.replace("p", "q")], "at least 3 cases"),
        ([A, "id,other\np1,1\n"], "share no column"),
        ([A + "007,1,1,1\n", B + "7,1,1,1\n"], "leading zeros"),
    ],
)
def test_tables_that_cannot_be_paired_get_a_reason_without_their_path(tmp_path, texts, cause):
    with pytest.raises(InputError, match=cause) as raised:
        compared(tmp_path, *texts)
    assert "Müller" not in str(raised.value)
    assert not (tmp_path / "icc.csv").exists()


def test_the_result_never_replaces_a_readers_table(tmp_path):
    tables = saved(tmp_path, A, B)
    with pytest.raises(InputError, match="would replace"):
        compare_tables(tables, "id", tables[1])
    assert tables[1].read_text() == B


@pytest.mark.parametrize(("error", "passing"), [(0, 0), (0.005, 0), (0.2, 20)])
def test_tables_of_near_copies_are_not_called_agreement_and_training_refuses_their_iccs(tmp_path, error, passing):
    random = np.random.default_rng(0)
    first = pd.DataFrame(random.normal(size=(30, 20))).add_prefix("feature")
    tables = [table.assign(id=range(30)) for table in (first, first + random.normal(0, error, first.shape))]
    result = compare_tables(tables, "id", tmp_path / "icc.csv")
    assert (len(result["stable_features"]), "near copies" in result["text"]) == (passing, not passing)
    if not passing:
        with pytest.raises(InputError, match="near copies"):
            train(tables[0].assign(ER=[0, 1] * 15), tmp_path / "model", "id", "ER", icc=result["csv"])
