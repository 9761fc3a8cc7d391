"""Slicer's DICOM database: a study's files, which of its series are loaded, and adding files to it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import slicer

from RadReceptorLib.scene.nodes.volumes import Node, shown_node
from RadReceptorLogic.errors import InputError


def _database() -> Any:
    """Return the open database. The standalone viewer has none."""
    database = getattr(slicer, "dicomDatabase", None)
    return database if database is not None and database.isOpen else None


def _series_of(study_uid: str) -> Sequence[str]:
    database = _database()
    return database.seriesForStudy(study_uid) if database and study_uid else ()


def holds(study_uid: str) -> bool:
    """Tell whether the database has MR images of a study."""
    return any(_database().fieldForSeries("Modality", series) == "MR" for series in _series_of(study_uid))


def files_of(study_uid: str) -> list[str]:
    """List a study's files, which may lie in any number of folders. Those that are gone are left out."""
    files = (file for series in _series_of(study_uid) for file in _database().filesForSeries(series))
    return [file for file in files if Path(file).is_file()]


def series_in(nodes: list[Node], study_uid: str) -> dict[Node, set[str]]:
    """Tell which of a study's series each node was loaded from. A Sequence may span several."""
    instances = {series: set(_database().instancesForSeries(series)) for series in _series_of(study_uid)}
    loaded = {node: set(instance_uids(node)) for node in nodes}
    return {node: {series for series in instances if instances[series] & own} for node, own in loaded.items()}


def instance_uids(node: Node) -> list[str]:
    """List the DICOM instances that Slicer loaded a node from."""
    tree, shown = slicer.mrmlScene.GetSubjectHierarchyNode(), shown_node(node)
    item = tree.GetItemByDataNode(shown) if shown else 0
    listed = tree.GetItemUID(item, "DICOMInstanceUID") if item else ""
    return (listed or node.GetAttribute("DICOM.instanceUIDs") or "").split()


def add_files(files: list[Path], study_uid: str) -> None:
    """Copy files, each a new series of a study, into the database."""
    import ctk

    before, indexer = set(_series_of(study_uid)), ctk.ctkDICOMIndexer()
    indexer.addListOfFiles(_database(), list(map(str, files)), True)
    indexer.waitForImportFinished()
    added = set(_series_of(study_uid)) - before
    stored = [Path(file) for series in added for file in _database().filesForSeries(series)]
    if sorted(file.stat().st_size for file in stored if file.is_file()) != sorted(one.stat().st_size for one in files):
        for series in added:
            _database().removeSeries(series)
        raise InputError("Slicer's DICOM database did not take the files. Check that its folder can be written to.")
