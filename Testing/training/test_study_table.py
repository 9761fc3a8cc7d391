import numpy as np
import pandas as pd
import pytest

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.source import Source
from RadReceptorLogic.training.data.columns import voxel_counts
from RadReceptorLogic.training.data.options import TableOptions
from RadReceptorLogic.training.data.study_table import read_study_table
from support.planted import planted_matrix
from support.table_sources import write_sources


def cohort(names=tuple("abcdefghij"), n=30):
    matrix, labels = planted_matrix(n, len(names), 0)
    return pd.DataFrame(matrix, columns=names).assign(id=[f"P{row:02}" for row in range(n)], ER=labels)


def read(folder, frame, usual_kind="tumour", **options):
    frame.to_csv(folder / "table.csv", index=False)
    return read_study_table(folder / "table.csv", "id", "er", None, TableOptions(**options), usual_kind)


def test_identifiers_and_other_labels_are_no_features(tmp_path):
    random, frame = np.random.default_rng(1), cohort(("contrast", "Lesion volume"))
    suspects = {name: random.random(30) for name in ("PatientID", "MRN", "ER_percent", "Ki-67 (%)", "OS months")}
    suspects |= {"flag": np.arange(30) % 2, "code": np.arange(30) % 4, "serial": random.permutation(30) + 500}
    suspects |= {"name": "Doe", "scan": "2020-01-31", "diagnostics_Mask-original_VoxelNum": random.integers(1, 999, 30)}
    table = read(tmp_path, frame.assign(**suspects))
    assert list(table.data.columns) == ["contrast", "Lesion volume"]
    assert table.left_out.keys() == suspects.keys()
    assert table.data.volume_column == "Lesion volume"


def test_the_label_is_recognised_under_any_name_unless_the_user_vouches_for_the_column(tmp_path):
    frame = cohort(n=60)
    percent = frame.ER * 20 + np.random.default_rng(0).uniform(1, 13, 60)
    frame = frame.assign(Färbung=percent, Gruppe=np.where(frame.ER, ["A", "B"] * 30, "C"))
    table = read(tmp_path, frame, clinical=["Gruppe"])
    assert list(table.data.columns) == list("abcdefghij")
    assert [table.left_out[name] for name in ("Färbung", "Gruppe")] == ["gives the label away"] * 2
    assert list(read(tmp_path, frame, features=["a", "Färbung"]).data.columns) == ["a", "Färbung"]


def test_an_icc_table_of_several_comparisons_gives_each_feature_its_lowest(tmp_path):
    frame, icc = cohort(("wavelet-LLH_glcm_Id", "wavelet-LLH_glcm_Idn")), tmp_path / "readers.csv"
    icc.write_text("feature,inter,intra\nwavelet.LLH_glcm_Id,0.9,0.6\nwavelet.LLH_glcm_Idn,0.8,0.95\n")
    assert read(tmp_path, frame, icc=icc).data.icc.tolist() == [0.6, 0.8]
    icc.write_text("feature,icc\nwavelet.LLH_glcm_Id,60\n")
    with pytest.raises(InputError, match="no percentages"):
        read(tmp_path, frame, icc=icc)


def test_among_pyradiomics_names_any_other_column_must_be_asked_for(tmp_path):
    frame = cohort(("original_glcm_Id", "original_glcm_Idn", "original_shape_VoxelVolume", "proliferation"))
    assert "proliferation" in read(tmp_path, frame).left_out
    assert list(read(tmp_path, frame, features=["*_GLCM_*", "prolif*"], exclude=["*Idn"]).data.columns) == [
        "original_glcm_Id",
        "proliferation",
    ]


def test_a_feature_with_a_bad_cell_is_an_error_and_not_dropped(tmp_path):
    frame = cohort().astype({"c": object})
    frame.loc[3, "c"] = "12 mm"
    with pytest.raises(InputError, match="Row 5, column 'c'"):
        read(tmp_path, frame)


def test_the_papers_duplicated_patient_counts_once(data):
    table = read_study_table(data / "tables/tcga/paper_cohort_with_duplicate.csv", "CLID", "ER")
    assert (len(table.data.labels), len(table.data.columns)) == (90, 36)
    assert set(table.left_out) == {"PR", "HER2", "TN"}
    assert "Duplicated rows count once" in table.notes[0]


def test_a_patient_under_a_second_id_is_found_even_after_rounding(tmp_path):
    frame = cohort()
    table = read(tmp_path, pd.concat([frame, frame[:1].assign(id="copy"), frame[1:2].round(3).assign(id="rounded")]))
    patient = dict(zip(table.ids, table.data.patients, strict=True))
    assert "copy" not in patient
    assert patient["rounded"] == patient["P01"]
    assert len(set(patient.values())) == 30


def test_a_copy_with_another_label_is_refused(tmp_path):
    frame = cohort()
    with pytest.raises(InputError, match=r"Rows 2 and 32 .* different labels"):
        read(tmp_path, pd.concat([frame, frame[:1].assign(id="copy", ER=1)]))


def test_patients_who_share_a_coarse_value_are_no_duplicates(tmp_path):
    assert len(read(tmp_path, cohort(("size",)).assign(size=np.arange(30) % 7 + 0.5)).data.labels) == 30


def test_a_batch_table_brings_its_sources_kind_and_iccs(tmp_path):
    write_sources(tmp_path / "table.csv", {"T2WI": Source(kind="radiomics", sequence="T2WI")}, synthetic=True)
    (tmp_path / "icc.csv").write_text("feature,icc\nT2WI.a,0.9\nT2WI.b,\nT2WI.c,0.75\n")
    (tmp_path / "icc-node.csv").write_text("feature,icc\nT2WI.a,0.1\nT2WI.b,0.8\n")
    frame = cohort(("T2WI.a", "T2WI.b", "T2WI.c", "other")).assign(kind=["tumour"] * 20 + ["node"] * 10)
    tumours, nodes = read(tmp_path, frame), read(tmp_path, frame, "node")
    assert (tumours.synthetic, len(tumours.ids), nodes.kind, len(nodes.ids)) == (True, 20, "node", 10)
    assert list(tumours.data.stable_columns(0.75)) == [True, False, False]
    assert list(nodes.data.stable_columns(0.75)) == [False, True, False]


def test_a_stated_sequence_and_protocol_make_a_foreign_table_measurable(tmp_path):
    table = read(tmp_path, cohort(("wavelet.LLH_glcm_Idn",)), sequence="DCE", phase=2, protocol="ki67")
    assert list(table.data.columns) == ["DCE2.wavelet-LLH_glcm_Idn"]
    assert table.sources["DCE2"].phase == 2
    with pytest.raises(InputError, match="does not give"):
        read(tmp_path, cohort(("wavelet.LLH_glcm_Idn",)), sequence="DCE", protocol="shape")


def test_clinical_variables_take_the_forms_codes_or_become_indicators(tmp_path):
    frame = cohort(("a",)).assign(Invasion=["Yes", "no", "no"] * 10, histology=["ductal", "Ductal", "lobular"] * 10)
    data = read(tmp_path, frame, clinical=["invasion", "histology"]).data
    assert list(data.columns) == ["a", "clinical.invasion", "histology = lobular"]
    assert data.matrix[:3, 1:].tolist() == [[1, 0], [0, 0], [0, 1]]


def test_voxels_are_counted_from_volume_and_energies():
    values = {"shape_VoxelVolume": 910.0, "firstorder_Energy": 5e6, "firstorder_TotalEnergy": 1e7}
    assert voxel_counts(pd.DataFrame([values]).add_prefix("original_")) == [455]
