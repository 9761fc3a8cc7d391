"""Reading and generating studies, whose images then cross to the panel."""

from typing import Any

from RadReceptorLogic.imaging.case import Case
from RadReceptorLogic.imaging.phantom import breast_phantom
from RadReceptorLogic.jobs.opening import DEMO_PHANTOM, Opened, open_files, open_folder
from RadReceptorLogic.worker.wire import volume_of, with_volumes


def folder(path: str, numbers: Any) -> dict[str, Any]:
    return _crossing(open_folder(path, numbers))


def files(paths: list[str], at_hand: Case) -> dict[str, Any]:
    return _crossing(open_files(paths, at_hand))


def phantom() -> dict[str, Any]:
    return _crossing(Opened(breast_phantom(**DEMO_PHANTOM)))


def _crossing(opened: Opened) -> dict[str, Any]:
    unnamed = {name: volume_of(image) for name, image in opened.unnamed.items()}
    return {"case": with_volumes(opened.case), "masks": opened.masks, "unnamed": unnamed, "series": opened.series}
