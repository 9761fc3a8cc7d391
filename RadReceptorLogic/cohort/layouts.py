"""The cases of a data set that is laid out as MAMA-MIA, nnU-Net or BIDS prescribe, as the rows of a manifest."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from RadReceptorLogic.cohort.entry import Entry
from RadReceptorLogic.errors import InputError
from RadReceptorLogic.imaging.reading import names as naming
from RadReceptorLogic.imaging.reading.case_folder import is_node_file
from RadReceptorLogic.imaging.reading.volumes.formats import once_each, volume_stem, volume_suffix

Cells = dict[str, tuple[str, ...]]
Files = Mapping[str, Sequence[Path]]
CHANNEL = re.compile(r"(.+)_(\d{4})")
BIDS_MASKS = ("mask", "dseg", "seg", "roi")
ORGANS = re.compile(r"(?i)(?:label|desc)-(?:whole)?(?:breasts?|fgt|gland|body|brain|tissues?|fat|skin)(?:_|$)")
USE_A_MANIFEST = "List the files in a manifest."


def cases_in_layout(root: Path) -> list[Entry] | None:
    """List a data set's cases, or return None if its folder has none of the known layouts."""
    if (root / "imagesTr").is_dir():
        cases = _nnunet(root)
    elif (root / "images").is_dir() and (root / "segmentations").is_dir():
        cases = _mama_mia(root)
    elif any(root.glob("sub-*/*/sub-*")) or any(root.glob("sub-*/ses-*/*/sub-*")):
        cases = _bids(root)
    else:
        return None
    if not cases:
        raise InputError(f"The cohort's folder is laid out as a known data set, but holds no case. {USE_A_MANIFEST}")
    return [Entry(patient, f"Case {number}", root, cells) for number, (patient, cells) in enumerate(cases, 1)]


def _mama_mia(root: Path) -> list[tuple[str, Cells]]:
    """The phases are images/ID/ID_0000.nii.gz and so on. The experts' masks outrank the automatic ones."""
    folders = (root / "segmentations" / name for name in ("expert", "automatic", ""))
    masks = _by_stem(next(folder for folder in folders if folder.is_dir()))
    cases = []
    for patient, phases in _channels([*root.glob("images/*/*"), *root.glob("images/*")]).items():
        # A phase that is missing stays as an empty cell, which is refused when the case is read.
        run = tuple(_cell(root, phases[number]) if number in phases else "" for number in range(max(phases) + 1))
        cases.append((patient, {"DCE": run} | _cells(root, {"mask": masks.get(patient.casefold(), [])})))
    return cases


def _nnunet(root: Path) -> list[tuple[str, Cells]]:
    """dataset.json names the channels and the labels. Its first version, and the Decathlon's, spell both otherwise."""
    try:
        described = json.loads((root / "dataset.json").read_bytes())
        named = described.get("channel_names") or described["modality"]
        channels = {int(number): str(name) for number, name in named.items()}
        regions = _regions(described.get("labels", {}))
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        raise InputError(
            "The cohort is laid out for nnU-Net, but has no dataset.json with channel_names and labels. Add or mend it."
        ) from None
    roles = _channel_roles(channels)
    b_values = [naming.named_b_value(channels[number]) for number in roles.get("DWI", ())]
    shared: Cells = {"regions": regions} if regions else {}
    if b_values and None not in b_values:
        shared["b_values"] = (" ".join(map(str, b_values)),)
    cases = []
    for part in ("Tr", "Ts"):
        masks, images = _by_stem(root / f"labels{part}"), _volumes((root / f"images{part}").glob("*"))
        found = _channels(images)
        if not found and len(roles) == 1:  # The Decathlon keeps all channels in one file.
            found = {volume_stem(path): dict.fromkeys(channels, path) for path in images}
        for patient, files in found.items():
            if part == "Tr" or patient.casefold() in masks:
                cells = {
                    role: tuple(dict.fromkeys(_cell(root, files.get(n, f"missing channel {n}")) for n in numbers))
                    for role, numbers in roles.items()
                }
                cases.append((patient, cells | _cells(root, {"mask": masks.get(patient.casefold(), [])}) | shared))
    return cases


def _channel_roles(channels: Mapping[int, str]) -> dict[str, list[int]]:
    """Give each channel its sequence by its name. A lone channel that is no whole sequence is measured as it is."""
    roles: dict[str, list[int]] = defaultdict(list)
    for number in sorted(channels):
        if sequence := naming.guess_sequence(channels[number]):
            roles[sequence].append(number)
    if len(channels) == 1 and not roles.keys() & {"T2WI", "ADC"}:
        return {"image": list(channels)}
    if not roles or len(roles.get("T2WI", ())) > 1 or len(roles.get("ADC", ())) > 1:
        raise InputError(
            "The channel_names in dataset.json do not tell the sequences. Call them pre, post1, post2, T2, ADC, "
            "dwi_b800 and so on, or list the files in a manifest."
        )
    if "DCE" in roles:
        roles["DCE"].sort(key=lambda number: not naming.is_pre_contrast(channels[number]))
        if naming.is_post_contrast(channels[roles["DCE"][0]]):
            raise InputError(f"The channel_names in dataset.json name no pre-contrast phase. {USE_A_MANIFEST}")
    return dict(roles)


def _regions(labels: Mapping[str, Any]) -> tuple[str, ...]:
    """List the labels as `Entry` takes them. Where some are named as lesions, the others mark normal tissue."""
    if all(key.isdecimal() for key in labels):
        labels = {name: key for key, name in labels.items()}
    values = {name: list(map(int, one if isinstance(one, list) else [one])) for name, one in labels.items()}
    values = {name: own for name, own in values.items() if own != [0] and name != "ignore"}
    lesions = [name for name in values if naming.names_a_lesion(name)]
    if not any(naming.guess_kind(name) == "tumour" for name in lesions):
        lesions = list(values)
    return tuple(f"{' '.join(map(str, values[name]))}={name}" for name in lesions)


def _bids(root: Path) -> list[tuple[str, Cells]]:
    """Each session is a case. Its masks lie among the derivatives, or beside its images."""
    cases = []
    for subject in sorted(path for path in root.glob("sub-*") if path.is_dir()):
        for session in sorted(path for path in subject.glob("ses-*") if path.is_dir()) or [subject]:
            own = _volumes(session.glob("*/*"))
            place = session.relative_to(root)
            derived = [
                path for pipeline in sorted(root.glob("derivatives/*")) for path in (pipeline / place).rglob("*")
            ]
            files = _bids_images(own) | {"mask": _bids_masks([*own, *_volumes(derived)])}
            cells = _cells(root, files)
            for role in ("T2WI", "ADC", "mask"):
                if sum(not is_node_file(path) for path in files.get(role, ())) > 1:
                    cells["problem"] = (f"Several files could be the case's {role}. {USE_A_MANIFEST}",)
            if session != subject:
                cells["session"] = (session.name,)
            cases.append((subject.name, cells))
    return cases


def _bids_images(paths: Sequence[Path]) -> dict[str, list[Path]]:
    """BIDS has no suffix for DCE. A run is named so, or is the T1w images without and then with contrast (ce-)."""
    files: dict[str, list[Path]] = defaultdict(list)
    plain, enhanced = [], []
    names = [re.sub(r"(?:sub|ses)-[^_]*_", "", volume_stem(path)) for path in paths]
    for index in naming.phase_order(names):
        name, suffix = names[index], names[index].rpartition("_")[2]
        if suffix in BIDS_MASKS or re.search("part-(?!mag)", name) or naming.is_derived(name):
            continue
        if role := {"T2w": "T2WI", "dwi": "DWI", "ADC": "ADC", "adc": "ADC"}.get(suffix):
            files[role].append(paths[index])
        elif suffix == "T1w" and re.search(r"(?:^|_)ce-", name) and not naming.is_pre_contrast(name):
            enhanced.append(paths[index])
        elif naming.guess_sequence(name) == "DCE":
            files["DCE"].append(paths[index])
        elif suffix == "T1w":
            plain.append(paths[index])
    if enhanced and (files["DCE"] or len(plain) == 1):
        files["DCE"] = (files["DCE"] or plain) + enhanced
    return files


def _bids_masks(paths: Sequence[Path]) -> list[Path]:
    masks = [path for path in paths if volume_stem(path).rpartition("_")[2] in BIDS_MASKS]
    masks = [path for path in masks if not ORGANS.search(volume_stem(path))]
    lesions = [path for path in masks if naming.names_a_lesion(volume_stem(path))]
    return lesions if any(naming.guess_kind(volume_stem(path)) == "tumour" for path in lesions) else masks


def _volumes(paths: Iterable[Path]) -> list[Path]:
    return once_each(sorted(path for path in paths if volume_suffix(path) and not path.name.startswith(".")))


def _by_stem(folder: Path) -> dict[str, list[Path]]:
    """MAMA-MIA's releases differ in the letter case of their files' names."""
    return {volume_stem(path).casefold(): [path] for path in _volumes(folder.glob("*"))}


def _channels(paths: Iterable[Path]) -> dict[str, dict[int, Path]]:
    """Group files such as ID_0001.nii.gz by their ID. A folder of that name gives the ID its spelling."""
    found: dict[str, dict[int, Path]] = defaultdict(dict)
    for path in _volumes(paths):
        if match := CHANNEL.fullmatch(volume_stem(path)):
            patient = path.parent.name if path.parent.name.casefold() == match[1].casefold() else match[1]
            found[patient][int(match[2])] = path
    return dict(found)


def _cells(root: Path, files: Files) -> Cells:
    return {role: tuple(_cell(root, path) for path in paths) for role, paths in files.items() if paths}


def _cell(root: Path, path: Path | str) -> str:
    return (root / path).relative_to(root).as_posix()
