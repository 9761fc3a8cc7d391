"""What a volume's name or a series description says about it. A guess is shown to the user, who can correct it."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from RadReceptorLogic.imaging.case import LesionKind
    from RadReceptorLogic.imaging.sequences import SequenceName


def _words(*patterns: str) -> re.Pattern[str]:
    """Match any pattern that no other letter adjoins."""
    return re.compile(rf"(?<![a-z])(?:{'|'.join(patterns)})(?![a-z])")


_MASK = _words("masks?", "seg", "segmentations?", "labels?", "labelmap", "roi", "voi", "outlines?", "rtstruct")
_TUMOUR = _words("tumou?rs?", "lesions?", "mass", "gtvp?", "cancer", "carcinoma", "neoplasm")
_DERIVED = _words(
    r"sub(?:tract\w*|s)?", "mips?", "sdyn", "sthrive", r"ser(?! ?\d)", "pe", "loc", "locali[sz]er", "scout", "survey",
    "calibration", "eadc", "exp", "exponential", r"fa(?! ?\d)", "colfa", "calc", "wash ?(?:in|out)", "ttp", "mpr",
)  # fmt: skip
_SEQUENCES: dict["SequenceName", re.Pattern[str]] = {
    "ADC": _words("d?adc(?:map)?", "apparent diffusion"),
    "DWI": _words("dwi?", "dwibs", "dwssh", "diff(?:usion)?", "tracew?", "resolve", "dti"),
    "T2WI": _words(r"e?t2(?:wi?)?(?:fs|tse|fse)?(?!\d)", "stir", "tirm"),
    "DCE": _words(
        "dce", r"dyn(?:a|amic|aviews?)?", "vibrant", "vibe", "e?thrive", "bliss", "fl3d", "twist", "disco",
        "multiphase", "(?:pre|post)(?:contrast|gad|gd)?", r"ph(?:ase)? ?\d+", "3dfgre", "ir3dfgre",
    ),
}  # fmt: skip
_PRE_CONTRAST = _words("pre(?:contrast|gad|gd)?", "native", "baseline", "unenhanced", "non ?contrast")
_POST_CONTRAST = _words("post(?:contrast|gad|gd)?")
_LYMPH = _words("lymph(?:nodes?)?", "gtv ?n")
_NODE = _words("nodes?", "nodal", "[as]?ln")
_FAT_SUPPRESSED = _words("(?:t[12]w?)?fs", "fat ?sat", "stir", "tirm", "spair", "spir", "water")
_READER = re.compile(r"(?:reader|rater|observer|reading) ?(\d+)")
_B_VALUE = re.compile(r"(?<![a-z])b(?: ?val(?:ue)?)? ?(0|[1-9]\d{0,2}0)(?!\d)")


def _plain(name: str) -> str:
    """Split a name into lower-case words. A BIDS subject is dropped, since it would read as a subtraction."""
    name = re.sub(r"^sub-[A-Za-z0-9]+_", "", name)
    return re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name)).lower()


def guess_sequence(name: str) -> "SequenceName | None":
    """Guess an image's sequence. Masks, subtractions, projections and localisers have none."""
    plain = _plain(name)
    if _MASK.search(plain) or _DERIVED.search(plain):
        return None
    return named_sequence(name)


def named_sequence(name: str) -> "SequenceName | None":
    """Return the sequence that a name mentions, even if it is the name of a mask."""
    plain = _plain(name)
    if re.search(r"(?<![a-z])(?:dce|dyn)", plain):
        plain = re.sub(r"\bt2\b", "", plain)  # Here it is a time point.
    named = next((sequence for sequence, words in _SEQUENCES.items() if words.search(plain)), None)
    return named or ("DWI" if named_b_value(name) is not None else None)


def is_derived(name: str) -> bool:
    return bool(_DERIVED.search(_plain(name)))


def is_mask(name: str) -> bool:
    return bool(_MASK.search(_plain(name)) or (names_a_lesion(name) and not named_sequence(name)))


def is_fat_suppressed(name: str) -> bool:
    return bool(_FAT_SUPPRESSED.search(_plain(name)))


def is_pre_contrast(name: str) -> bool:
    plain = _plain(name)
    return bool(_PRE_CONTRAST.search(plain) and not _POST_CONTRAST.search(plain))


def is_post_contrast(name: str) -> bool:
    plain = _plain(name)
    return bool(_POST_CONTRAST.search(plain) and not _PRE_CONTRAST.search(plain))


def names_a_lesion(name: str) -> bool:
    return bool(_TUMOUR.search(_plain(name))) or guess_kind(name) == "node"


def guess_kind(name: str) -> "LesionKind":
    plain = _plain(name)
    return "node" if _LYMPH.search(plain) or (_NODE.search(plain) and not _TUMOUR.search(plain)) else "tumour"


def named_b_value(name: str) -> float | None:
    """Return the b-value in a name such as dwi_b800, if it holds exactly one."""
    found = _B_VALUE.findall(_plain(name))
    return float(found[0]) if len(found) == 1 else None


def named_reader(name: str) -> int:
    """Return the reader's number in a name such as mask_reader2. A mask that names no reader is the first one's."""
    found = _READER.search(_plain(name))
    return int(found[1]) if found else 1


def phase_order(names: Sequence[str]) -> list[int]:
    """Return the indices that order phases: pre-contrast first, then by the names' numbers, 2 before 10."""

    def key(index: int) -> tuple[bool, list[int], str]:
        plain = _plain(names[index])
        return not _PRE_CONTRAST.search(plain), [int(number) for number in re.findall(r"\d+", plain)], plain

    return sorted(range(len(names)), key=key)


def differ_by_phase_alone(names: Sequence[str]) -> bool:
    """Tell whether names are the same but for their numbers and the words pre and post."""
    bare = (_POST_CONTRAST.sub("", _PRE_CONTRAST.sub("", _plain(name))) for name in names)
    return len({re.sub(r"[\d ]", "", name) for name in bare}) == 1
