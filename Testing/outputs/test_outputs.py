import itertools
import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from RadReceptorLogic.errors import InputError, OutputExists
from RadReceptorLogic.outputs import require_free, writing
from support.folders import contents, fail_at

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX rights and links")
OLD = {"table": b"old", "notes": b"old", "stale": b"old"}
NEW = {"table": b"new", "notes": b"new", "plots": None, "plots/a": b"new"}


def write(folder, text, replace=True):
    with writing(replace) as outputs:
        for name in ("table", "notes", "plots/a"):
            outputs.text(folder / name, text)
        outputs.remove(folder / "stale")


def with_old_files(folder):
    folder.mkdir(exist_ok=True)
    for name, content in OLD.items():
        (folder / name).write_bytes(content)
    return folder


def test_other_content_needs_replace_and_identical_content_does_not(tmp_path):
    with pytest.raises(OutputExists):
        write(with_old_files(tmp_path), "new", replace=False)
    assert contents(tmp_path) == OLD
    write(tmp_path, "new")
    write(tmp_path, "new", replace=False)
    assert contents(tmp_path) == NEW
    (tmp_path / "stale").touch()
    with pytest.raises(OutputExists):
        write(tmp_path, "new", replace=False)


@pytest.mark.parametrize("error", [OSError(28, "No space left on device"), KeyboardInterrupt()])
@pytest.mark.parametrize("earlier", [OLD, {}])
def test_a_failure_at_any_step_leaves_the_folder_as_it_was(tmp_path, error, earlier):
    folder = with_old_files(tmp_path) if earlier else tmp_path / "new" / "folder"
    for step in itertools.count(1):
        try:
            with fail_at(step, error):
                write(folder, "new")
            break
        except type(error):
            assert contents(tmp_path) == earlier, step
    assert step > 7 and contents(folder) == NEW


KILLED = """
import os, sys
from RadReceptorLogic.outputs import writing
left = int(sys.argv[1])
def count(event, _):
    global left
    if event in ("os.rename", "os.remove", "os.rmdir"):
        left -= 1
        if not left:
            os._exit(9)
sys.addaudithook(count)
with writing(True) as outputs:
    for name in ("table", "notes", "plots/a"):
        outputs.text(name, "new")
    outputs.remove("stale")
"""


def test_a_kill_at_any_step_mixes_nothing_and_the_next_writer_restores_a_whole_set(tmp_path):
    ends = []
    for step in itertools.count(1):
        folder = with_old_files(tmp_path / str(step))
        if not subprocess.run([sys.executable, "-c", KILLED, str(step)], cwd=folder).returncode:
            break
        seen = {name: content for name, content in contents(folder).items() if not name.startswith(".")}
        assert seen.items() <= OLD.items() or seen.items() <= NEW.items()
        assert "table" not in seen or seen in (OLD, NEW)
        with writing() as outputs:
            outputs.text(folder / "other", "")
        (folder / "other").unlink()
        ends.append(contents(folder))
    assert OLD in ends and NEW in ends and all(end in (OLD, NEW) for end in ends)


def test_of_simultaneous_writers_one_wins_whole(tmp_path):
    def attempt(folder, text, replace):
        try:
            write(folder, text, replace)
        except OutputExists:
            return None
        return text.encode()

    with ThreadPoolExecutor(6) as threads:
        for number, replace in enumerate([False, True] * 5):
            folder = tmp_path / str(number) / "out"
            winners = set(threads.map(attempt, [folder] * 6, "abcdef", [replace] * 6)) - {None}
            found = contents(folder)
            assert len(winners) == (6 if replace else 1) and found.keys() == NEW.keys()
            assert found["table"] == found["notes"] == found["plots/a"] and found["table"] in winners


def test_of_simultaneous_processes_one_wins_each_name(tmp_path):
    code = """
import contextlib, sys
from RadReceptorLogic.outputs import OutputExists, writing
for number in range(30):
    with contextlib.suppress(OutputExists):
        with writing() as outputs:
            outputs.text(f"{number}.a", sys.argv[1])
            outputs.text(f"{number}.b", sys.argv[1])
        print(number)
"""
    running = {
        name: subprocess.Popen([sys.executable, "-c", code, name], cwd=tmp_path, stdout=subprocess.PIPE, text=True)
        for name in "xyz"
    }
    won = [(number, name) for name, process in running.items() for number in process.communicate()[0].split()]
    assert len(won) == 30 and not any(process.returncode for process in running.values())
    assert contents(tmp_path) == {f"{number}.{end}": name.encode() for number, name in won for end in "ab"}


@posix
def test_a_replaced_file_keeps_its_rights_and_a_link_its_target(tmp_path):
    folder = with_old_files(tmp_path / "out")
    (folder / "notes").chmod(0o600)
    (folder / "table").rename(tmp_path / "elsewhere")
    (folder / "table").symlink_to(tmp_path / "elsewhere")
    write(folder, "new")
    assert stat.S_IMODE((folder / "notes").stat().st_mode) == 0o600
    assert (folder / "plots").stat().st_mode == folder.stat().st_mode
    assert (folder / "table").is_symlink() and (tmp_path / "elsewhere").read_text() == "new"


@pytest.mark.parametrize(
    ("name", "cause"),
    [("", "must be a file"), (os.devnull, "must be a file"), ("notes/a", "into a folder"), ("x/../table", "inputs")],
)
def test_a_place_that_cannot_be_an_outputs_is_refused_early_and_late(tmp_path, name, cause):
    inputs = [with_old_files(tmp_path) / "table", None, "x" * 5000]
    with pytest.raises(InputError, match=cause):
        require_free([tmp_path / name], True, inputs)
    with pytest.raises(InputError, match=cause), writing(True, inputs) as outputs:
        outputs.text(tmp_path / name, "new")
    assert contents(tmp_path) == OLD


@pytest.mark.parametrize("name", ["mask.seg.nrrd", "T2.NII.GZ", "a.nii", "a.dcm", "labels.xlsx", "protocol.yaml"])
def test_a_table_never_takes_the_place_of_an_image_workbook_or_protocol(tmp_path, name):
    (tmp_path / name).write_bytes(b"mine")
    with pytest.raises(InputError, match="would overwrite an image"), writing(replace=True) as outputs:
        outputs.csv(tmp_path / name, [{"a": 1}])
    assert contents(tmp_path) == {name: b"mine"}


def test_a_ledger_lets_only_unedited_files_be_updated(tmp_path):
    def update(text):
        with writing(ledger=tmp_path / ".written") as outputs:
            outputs.text(tmp_path / "table", text)

    update("first")
    update("second")
    assert Path(tmp_path, "table").read_text() == "second"
    Path(tmp_path, "table").write_text("edited")
    with pytest.raises(OutputExists):
        update("third")


@pytest.mark.parametrize(
    ("name", "content"), [("IM0001", bytes(128) + b"DICM"), ("times.txt", b"0 90"), ("dwi.bval", b"0")]
)
def test_a_page_never_takes_the_place_of_a_cases_other_inputs(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match="would overwrite"), writing(replace=True) as outputs:
        outputs.text(tmp_path / name, "<html>")
    assert contents(tmp_path) == {name: content}
