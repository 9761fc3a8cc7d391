"""The phantom in Slicer's Sample Data module. It is generated, so nothing is downloaded."""

from typing import Any

import slicer

from RadReceptorLogic.resources import resource


def register_phantom() -> None:
    if not hasattr(slicer.modules, "sampledata"):
        return
    from SampleData import SampleDataLogic

    SampleDataLogic.registerCustomSampleDataSource(
        category="RadReceptor",
        sampleName="Synthetic breast MRI",
        uris=[],
        fileNames=[],
        customDownloader=_open_phantom,
        thumbnailFileName=str(resource("Icons", "Phantom.png")),
    )


def _open_phantom(source: Any) -> None:
    slicer.util.selectModule("RadReceptor")
    slicer.util.getModuleLogic("RadReceptor").open.phantom()
