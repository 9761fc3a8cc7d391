import csv
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
import SimpleITK as sitk

from RadReceptorLogic import InputError, open_case
from RadReceptorLogic.agreement.icc import rows_against_drawn
from RadReceptorLogic.cohort import running, table
from RadReceptorLogic.cohort.table_sources import read_sources
from RadReceptorLogic.errors import OutputExists
from RadReceptorLogic.imaging.phantom import breast_phantom, write_case
from RadReceptorLogic.imaging.phantom.cohort import write_cohort
from RadReceptorLogic.jobs.batch import run_batch
from RadReceptorLogic.models.model import load_model
from RadReceptorLogic.progress import Cancelled
from support.ball import as_image, ball, ball_voxels
from support.dicom_study import PATIENT, voxels_of, write_series
from support.folders import contents

PROTOCOL = {"imageType": {"Original": {}}, "featureClass": {"shape": ["VoxelVolume"], "firstorder": ["Mean"]}}
VOLUME, MEAN = "original_shape_VoxelVolume", "original_firstorder_Mean"


def bar(length):
    """2 x 2 x `length` voxels of 2 mm3."""
    inside = np.zeros((16, 32, 32), bool)
    inside[4:6, 4:6, 4 : 4 + length] = True
    return as_image(inside)


def write_cases(folder, count, second_reader=False):
    for number in range(1, count + 1):
        case = folder / f"Müller ğ {number:02}"
        case.mkdir(parents=True)
        images = {"dce0": ball(number)[0] * 0.5, "dce1": ball(number)[0], "mask": bar(number + 1)}
        for name, image in (images | ({"mask_reader2": bar(number + 6)} if second_reader else {})).items():
            sitk.WriteImage(image, case / f"{name}.nrrd")
    return folder


def batch(cohort, out, protocol=PROTOCOL, **options):
    """The bars lie beside the ball that enhances, which is a serious finding."""
    return run_batch(cohort, out, protocol, **{"jobs": 1, "accept_outlines": True} | options)


def rows_of(path):
    with Path(path).open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def volumes(out):
    return [float(row[f"DCE1.{VOLUME}"]) for row in rows_of(out / "features.csv")]


def manifest(cohort, text):
    path = cohort / "manifest.csv"
    path.write_text(text.replace("@", "Müller ğ "), encoding="utf-8")
    return path


@pytest.fixture
def cohort(tmp_path):
    return write_cases(tmp_path / "患者", 3)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_a_folder_of_cases_gives_a_row_a_lesion_from_the_first_post_contrast_phase(cohort, out):
    shares = []
    result = batch(cohort, out, progress=lambda share, text: shares.append(share))
    first = rows_of(result["table"])[0]
    assert list(first) == ["patient", "lesion", "kind", "voxels", "outline_doubts", f"DCE1.{VOLUME}", f"DCE1.{MEAN}"]
    assert (first["patient"], first["kind"], first["voxels"], volumes(out)) == (
        "Müller ğ 01",
        "tumour",
        "8",
        [16, 24, 32],
    )
    assert float(first[f"DCE1.{MEAN}"]) == pytest.approx(sitk.GetArrayFromImage(ball(1)[0])[4:6, 4:6, 4:6].mean())
    record = read_sources(result["table"])
    sources, synthetic = record.sources, record.synthetic
    assert (list(sources), sources["DCE1"].phase, synthetic, result["icc"]) == (["DCE1"], 1, False, None)
    assert shares == sorted(shares) and shares[-1] == 1


@pytest.mark.parametrize(
    "text",
    [
        "patient,dce,mask,label\n007,@01/dce0.nrrd;@01/dce1.nrrd,@01/mask.nrrd,5\n7,@02/dce*.nrrd,@02/mask.nrrd,0\n",
        "\ufeffOur cohort;;;\nMask;DCE 1;DCE 0;Patient ID\n@01\\mask.nrrd;@01\\dce1.nrrd;@01\\dce0.nrrd;007\n;;;\n"
        "@02/mask.nrrd;@02/dce1.nrrd;@02/dce0.nrrd;7\n",
        "id,dce_early,dce_pre,mask_path\n007,@01/dce1.nrrd,@01/dce0.nrrd,@01/mask.nrrd\n"
        "7,@02/dce1.nrrd,@02/dce0.nrrd,@02/mask.nrrd\n",
        "case,folder\n007,@01\n7,@02\n",
    ],
    ids=["lists and patterns", "saved on Windows", "named phases", "folders"],
)
def test_manifests_as_people_write_them_give_the_folders_values(cohort, out, text):
    expected = rows_of(batch(cohort, out)["table"])[:2]
    found = rows_of(batch(manifest(cohort, text), out, replace=True)["table"])
    assert found == [row | {"patient": patient} for row, patient in zip(expected, ["007", "7"], strict=True)]


def test_a_pyradiomics_manifest_gives_its_bare_names_and_chosen_label(cohort, out):
    sitk.WriteImage(bar(3) * 2 + as_image(ball_voxels()) * 5, cohort / "labels.nrrd")
    result = batch(manifest(cohort, "ID,Image,Mask,Label\na,@01/dce1.nrrd,labels.nrrd,5\n"), out)
    assert [row[VOLUME] for row in rows_of(result["table"])] == ["910.0"]
    assert read_sources(result["table"]).sources == {}


def test_a_patients_rows_keep_their_kinds_own_outlines_and_distinct_names(cohort, out):
    text = "patient,t2,mask,mask_t2,kind\n=a,@01/dce1.nrrd,@01/mask.nrrd,,\n"
    text += "=a,@01/dce1.nrrd,@02/mask.nrrd,@03/mask.nrrd,Node"
    tumour, node = rows_of(batch(manifest(cohort, text), out)["table"])
    assert (tumour["patient"], node["kind"], node[f"T2WI.{VOLUME}"]) == ("'=a", "node", "32.0")
    assert node["lesion"] == tumour["lesion"] + " (2)"


def test_each_failed_case_gets_a_reason_that_names_no_patient_and_the_others_go_on(cli, tmp_path, out):
    cohort = write_cases(tmp_path / "cases", 4)
    (cohort / "Müller ğ 01" / "dce1.nrrd").write_text("broken")
    (cohort / "Müller ğ 02" / "mask.nrrd").unlink()
    sitk.WriteImage(bar(4) + as_image(ball_voxels(0)) * 2, cohort / "Müller ğ 03" / "mask.nrrd")
    sitk.WriteImage(ball()[0], cohort / "Müller ğ 04" / "t2.nrrd")
    result = cli("batch", cohort, "--out", out, "--jobs", 1, "--protocol", "shape")
    assert result.exit_code == 0 and "Folder 1 failed" in result.output and "Müller" not in result.output
    assert volumes(out) == [32, 40]
    problems = [(row["patient"][-1], row["columns"], row["problem"]) for row in rows_of(out / "problems.csv")]
    for patient, columns, words in [
        ("1", "", "DCE"),
        ("2", "", "mask"),
        ("3", "DCE1", "1 voxel"),
        ("3", "T2WI", "lacks"),
    ]:
        assert any(found[:2] == (patient, columns) and words in found[2] for found in problems)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,folder\na,@01\n", "no column that names the patient"),
        ("patient,dce\na,@01/dce0.nrrd\n", "where images and masks are"),
        ("patient,folder\na,@01\nb,@02\nA,@01\n", "Rows 2 and 4"),
        ("patient,dce0,dce1,dce2,mask\na,,@01/dce0.nrrd,@01/dce1.nrrd,@01/mask.nrrd\n", "phase is missing"),
        ("patient,folder,times\na,@01,soon\n", "Row 2: The row's times are not numbers"),
        (f"patient,folder\na,{'x' * 5000}\n", "No case could be measured"),
    ],
    ids=["no ID", "no mask", "twice", "no pre-contrast phase", "times", "overlong"],
)
def test_a_manifest_that_gives_nothing_is_refused_and_the_earlier_table_stays(cohort, out, text, cause):
    batch(cohort, out)
    with pytest.raises(InputError, match=cause):
        batch(manifest(cohort, text), out, replace=True)
    assert volumes(out) == [16, 24, 32]


def test_only_a_changed_case_or_protocol_is_measured_again(cohort):
    out = cohort / "results"
    assert [batch(cohort, out)["reused"] for _ in range(2)] == [0, 3]
    mask = cohort / "Müller ğ 02" / "mask.nrrd"
    before = mask.stat()
    sitk.WriteImage(bar(9), mask)
    os.utime(mask, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (batch(cohort, out)["reused"], volumes(out)) == (2, [16, 72, 32])
    max((out / ".cases").glob("*.npz"), key=os.path.getmtime).write_bytes(b"PK")
    assert batch(cohort, out)["reused"] == 2
    assert batch(cohort, out, PROTOCOL | {"setting": {"binWidth": 5}}, replace=True)["reused"] == 0
    assert batch(cohort, out, replace=True)["reused"] == 3


@pytest.mark.parametrize("options", [{"phases": [0]}, {"perturbations": 2}, {"protocol": "shape"}, {}])
def test_other_options_or_patients_are_refused_before_anything_is_measured(cohort, out, options):
    batch(cohort, out)
    before = contents(out)
    with pytest.raises(OutputExists, match="other options" if options else "other patients"):
        batch(cohort if options else manifest(cohort, "patient,folder\nother,@01\n"), out, **options)
    assert contents(out) == before


def test_the_table_gives_the_examinations_date_and_no_name(cohort, out):
    folder = cohort / "P4"
    write_series(folder, "t2", [voxels_of(0, (8, 9, 7))], StudyDate="20200131", PatientBirthDate="19610203")
    sitk.WriteImage(open_case(folder).frame("T2WI") > 0, folder / "mask.nrrd")
    table = Path(batch(cohort, out)["table"])
    assert [row["date"] for row in rows_of(table)] == ["", "", "", "2020-01-31"]
    assert PATIENT not in table.read_text(encoding="utf-8") and "1961-" not in table.read_text(encoding="utf-8")


def test_cases_that_another_release_measured_are_not_reused(cohort, out, monkeypatch):
    batch(cohort, out)
    monkeypatch.setattr("RadReceptorLogic.cohort.store.LAYOUT_VERSION", 0)
    assert (batch(cohort, out)["reused"], volumes(out)) == (0, [16, 24, 32])
    (out / ".cases" / "options").unlink()  # The first release noted none.
    with pytest.raises(OutputExists, match="other options"):
        batch(cohort, out)


def test_a_case_whose_phases_are_in_doubt_is_measured_only_on_request(tmp_path, out):
    write_case(breast_phantom(1, compact=True), tmp_path / "case")
    phases = ";".join(f"case/{name}.nrrd" for name in ("pre", "post1", "post2"))
    for name, phase in (("pre", 2), ("post1", 0), ("post2", 1)):
        image = sitk.ReadImage(tmp_path / "case" / f"dce{phase}.nrrd")
        image.EraseMetaData("RadReceptor.Time_s")
        sitk.WriteImage(image, tmp_path / "case" / f"{name}.nrrd")
    (tmp_path / "cases.csv").write_text(f"patient,dce,mask\na,{phases},case/mask.seg.nrrd\n")
    with pytest.raises(InputError, match="accept-phases"):
        run_batch(tmp_path / "cases.csv", out, "shape", jobs=1)
    assert run_batch(tmp_path / "cases.csv", out, "shape", jobs=1, accept_phases=True)["cases"] == 1


def test_a_second_batch_is_refused_while_the_first_goes_on(cohort, out):
    def second(share, text):
        with pytest.raises(InputError, match="Another batch"):
            batch(cohort, out, "shape", replace=True)

    assert (batch(cohort, out, progress=second)["cases"], volumes(out)) == (3, [16, 24, 32])


def test_a_batch_that_measures_nothing_leaves_no_folder(cohort, out):
    with pytest.raises(InputError, match="No case"):
        batch(manifest(cohort, "patient,folder\na,nowhere\n"), out / "deeper")
    assert not out.exists()


def test_a_dataframes_paths_start_from_the_working_folder(cohort, out, monkeypatch):
    monkeypatch.chdir(cohort)
    batch(pd.DataFrame({"patient": ["007", "8"], "folder": ["Müller ğ 03", Path("Müller ğ 01")]}), out)
    assert ([row["patient"] for row in rows_of(out / "features.csv")], volumes(out)) == (["007", "8"], [32, 16])


def test_an_answer_that_fits_neither_of_two_tumours_is_not_called_missing(cohort, out):
    sitk.WriteImage(bar(3) * 2 + as_image(ball_voxels()), cohort / "two.nrrd")
    batch(manifest(cohort, "patient,dce,mask,invasion\na,@01/dce*.nrrd,two.nrrd,yes\n"), out, clinical=True)
    assert sum("one tumour" in row["problem"] for row in rows_of(out / "problems.csv")) == 2


@pytest.mark.parametrize("name", ["problems.csv", "icc.csv", "icc.png"])
def test_an_edited_side_file_stays_and_the_batchs_own_goes_beside_it(tmp_path, out, name):
    cohort = write_cases(tmp_path / "cases", 3, second_reader=True)
    batch(cohort, out)
    own, beside = (out / name).read_bytes(), out / name.replace(".", "-batch.")
    (out / name).write_bytes(b"mine")
    assert beside.name in batch(cohort, out)["text"]
    assert ((out / name).read_bytes(), beside.read_bytes()) == (b"mine", own)
    beside.write_bytes(b"mine too")
    with pytest.raises(OutputExists, match="was edited"):
        batch(cohort, out)
    batch(cohort, out, replace=True)
    assert ((out / name).read_bytes(), beside.read_bytes()) == (own, b"mine too")


def test_a_cancelled_batch_keeps_its_finished_cases(cohort, out):
    def cancel(share, text):
        if share > 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        batch(cohort, out, progress=cancel)
    assert batch(cohort, out)["reused"] == 2


def test_a_killed_batch_resumes_with_nothing_lost_or_repeated(tmp_path, out):
    cohort = write_cases(tmp_path / "cases", 40)
    arguments = ["batch", cohort, "--out", out, "--jobs", "2", "--protocol", "shape", "--perturbations", "10"]
    with subprocess.Popen([sys.executable, "-m", "RadReceptorLogic", *arguments], stdout=subprocess.PIPE) as process:
        while len(list(out.glob(".cases/*.npz"))) < 3 and process.poll() is None:
            time.sleep(0.005)
        process.kill()
        process.communicate(timeout=60)  # ends only once the workers, which share the pipe, are gone
    finished = len(list(out.glob(".cases/*.npz")))
    assert 3 <= finished < 40 and not (out / "features.csv").exists()
    assert batch(cohort, out, "shape", perturbations=10)["reused"] == finished
    assert volumes(out) == [8 * min(length, 28) for length in range(2, 42)]


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_cases_run_in_processes_and_one_that_kills_its_worker_fails_alone(cohort, out, monkeypatch):
    def numbered(index, entry, request):
        if index == 1:
            os.kill(os.getpid(), signal.SIGKILL)
        return index, running.measure_case(entry, request)

    monkeypatch.setattr(running, "_numbered", numbered)
    monkeypatch.setattr(running.joblib, "cpu_count", lambda: 2)
    assert batch(cohort, out, jobs=None)["failed"] == [{"case": "Folder 2", "reason": running.CRASHED}]
    assert volumes(out) == [16, 32]


def test_a_dask_cluster_finishes_though_one_of_its_two_workers_is_killed_midway(tmp_path, out):
    distributed = pytest.importorskip("distributed")
    cohort = write_cases(tmp_path / "cases", 16)
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": tmp_path / "dask"}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        victim = psutil.Process(next(iter(cluster.workers.values())).pid)

        def kill_midway(share, text):
            if text == "Case 4 of 16":
                victim.kill()

        result = batch(cohort, out, scheduler=cluster.scheduler_address, progress=kill_midway)
        assert not victim.is_running() or victim.status() == psutil.STATUS_ZOMBIE
    assert (result["failed"], volumes(out)) == ([], [8 * length for length in range(2, 18)])


def test_a_scheduler_that_does_not_answer_gets_a_reason(cohort, out, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(running, "CONNECT_TIMEOUT_S", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as mute, pytest.raises(InputError, match="scheduler's address"):
        batch(cohort, out, scheduler=f"tcp://127.0.0.1:{mute.getsockname()[1]}")


def test_second_readers_give_the_icc_table_which_goes_when_they_do(tmp_path, out, monkeypatch):
    monkeypatch.setattr(table, "VALUES_AT_ONCE", 60)
    cohort = write_cases(tmp_path / "cases", 10, second_reader=True)
    rows = rows_of(batch(cohort, out, phases=[0, 1])["icc"])
    assert [float(row["icc"]) for row in rows[::2]] == pytest.approx([55 / 130] * 2)
    assert float(rows[1]["icc"]) == pytest.approx(float(rows[3]["icc"]))
    for path in cohort.glob("*/mask_reader2.nrrd"):
        path.unlink()
    assert batch(cohort, out, phases=[0, 1])["icc"] is None and not list(out.glob("icc*"))
    (out / "icc.csv").write_text("the user's own")
    batch(cohort, out, replace=True)
    assert (out / "icc.csv").read_text() == "the user's own"


def test_a_feature_that_every_perturbation_moves_the_same_way_fails():
    drawn = np.arange(1.0, 11)[:, None] * [1, 1]
    shifted, steady = rows_against_drawn(np.array([drawn, *(drawn + np.array([by, 0]) for by in (6, 4, 5))]), "ab")
    assert (shifted["icc"], steady["icc"]) == (pytest.approx(55 / 130), 1)


def test_a_generated_cohort_gets_kinetic_clinical_and_model_columns_and_an_icc_for_each_kind(tmp_path, out):
    write_cohort(tmp_path, 3, node=True)
    text = "patient,folder,Age (years)\n" + "".join(f"p{n},phantom-00{n},{50 + n}\n" for n in (1, 2, 3))
    options = {"chicago": True, "clinical": True, "models": ["size-er"], "perturbations": 2}
    result = batch(manifest(tmp_path, text), out, None, **options)
    tumour, node = rows_of(result["table"])[:2]
    assert (node["kind"], tumour["clinical.age_years"], float(tumour["chicago.S1"])) == (
        "node",
        "51.0",
        2 * int(tumour["voxels"]),
    )
    assert sum(name.startswith("chicago.") for name in tumour) == 36
    assert all(tumour[column] for column in load_model("size-er").columns)
    assert read_sources(result["table"]).synthetic and rows_of(out / "problems.csv") == []
    assert {row["cases"] for name in ("icc.csv", "icc-node.csv") for row in rows_of(out / name)} == {"3"}


def test_memory_does_not_hold_the_cohorts_values(cohort, out):
    def peak_bytes(cases):
        path = manifest(cohort, "patient,folder\n" + "".join(f"{number},@03\n" for number in range(cases)))
        batch(path, out, "ki67")
        tracemalloc.start()
        batch(path, out, "ki67", progress=lambda share, text: tracemalloc.reset_peak())
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert (peak_bytes(45) - peak_bytes(5)) / 40 < 851 * 8


def test_a_sources_file_of_version_1_opens_and_a_newer_one_is_refused(tmp_path):
    sample = Path(shutil.copy(Path(__file__).parents[1] / "formats" / "table-1.sources.json", tmp_path))
    assert read_sources(tmp_path / "table-1.csv").sources["DCE1"].sequence == "DCE"
    assert read_sources(tmp_path / "table-1.csv").sources["chicago"].aligned is False
    sample.write_text(json.dumps(json.loads(sample.read_text()) | {"version": 3}))
    with pytest.raises(InputError, match="newer version"):
        read_sources(tmp_path / "table-1.csv")


def test_a_later_phases_voxels_are_read_only_when_they_are_measured(tmp_path):
    cohort = write_cases(tmp_path / "cohort", 1)
    late = next(cohort.iterdir()) / "dce2.nrrd"
    sitk.WriteImage(ball()[0], late)
    late.write_bytes(late.read_bytes()[:2000])
    assert batch(cohort, tmp_path / "first")["lesions"] == 1
    for options in ({"phases": [2]}, {"chicago": True}):
        with pytest.raises(InputError, match="cut short"):
            batch(cohort, tmp_path / "later", **options)


def test_a_users_own_tables_in_the_output_folder_are_never_replaced(tmp_path):
    write_cohort(tmp_path / "cases", 3)
    (tmp_path / "features.csv").write_text("mine")
    with pytest.raises(InputError, match="from elsewhere"):
        run_batch(tmp_path / "cases", tmp_path, "shape", jobs=1)
    (tmp_path / "features.csv").rename(tmp_path / "icc.csv")
    for _ in range(2):
        assert "icc-batch.csv" in run_batch(tmp_path / "cases", tmp_path, "shape", perturbations=2, jobs=1)["text"]
    assert (tmp_path / "icc.csv").read_text() == "mine"


@pytest.mark.parametrize("during_the_run", [False, True])
def test_labels_typed_into_the_feature_table_survive_a_later_run(cohort, out, during_the_run):
    features = Path(batch(cohort, out)["table"])
    edited = features.read_text().replace("\n", ",positive\n")

    def edit(*_):
        features.write_text(edited)

    if not during_the_run:
        edit()
    with pytest.raises(InputError, match="was edited"):
        batch(cohort, out, progress=edit)
    assert features.read_text() == edited
    features.rename(out / "labelled.csv")
    assert (batch(cohort, out)["reused"], volumes(out)) == (3, [16, 24, 32])
