import slicer

from support.manual import ROOT, examples


def test_the_manuals_console_examples_run(viewer, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(slicer.util, "getModuleLogic", {"RadReceptor": viewer.logic}.get)
    exec("".join(code for _, code in examples(ROOT / "docs" / "console.md")), {"slicer": slicer})
    assert {path.name for path in tmp_path.iterdir()} == {"features.csv", "report.html", "mask.seg.nrrd", "agreement"}
    (lesion,) = viewer.logic.result["lesions"]
    assert [one["model"] for one in lesion["predictions"]] == ["demo-texture", "size-er"]
    assert "accepted by Reader 1" in lesion["review"]
