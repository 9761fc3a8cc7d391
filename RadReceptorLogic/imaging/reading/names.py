"""What a volume's name or a series description says about it. A guess is shown to the user, who can correct it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import combinations, pairwise
from typing import TYPE_CHECKING, Literal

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
    "locator", "3 ?pl(?:ane)?", "pos ?disp", "reformat(?:s|ted)?", "pei",
    "ktrans", "field ?map",
)  # fmt: skip
_COMPUTED = _words("synth?(?:etic)?", "computed", "cdwi")
_ARITHMETIC = re.compile(r"\d\)+ ?[-+] ?\(+\d")
_ASIDE = _words(
    "test", "trial run", "check", "dry run", "for position", "prescan", "shim", "b[01] ?map", "t1 ?map(?:ping)?", "vfa",
    "needle", "biopsy", "silicone?", r"water ?s(?:at|up)\w*",
)  # fmt: skip
_IN_PHASE = re.compile(r"(?:^|[: ])ip ?:|_in$|(?<![a-z])in[ _-]?phase", re.IGNORECASE)
_FAT_OR_OPPOSED = re.compile(
    r"(?:^|[: ])(?:fat|op) ?:|(?<!no)_(?:f|fat|opp)$|fat[ _]only|(?:out|opp|opposed|out of)[ _-]?phase", re.IGNORECASE
)
_WATER = re.compile(r"(?<![a-z])water(?![a-z]| ?(?:sat|sup|exc))|_w$", re.IGNORECASE)
_COPY = _words(
    "reg", "(?:co)?registered", "moco", r"motion ?corr\w*", "aligned", "filt(?:er|ered)?", "cropped", "crop", "copy",
    "resampled", "n4", "denoised", "volser",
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
_PRE_CONTRAST = _words("pre(?:contrast|con|gado?|gd)?", "native?", "baseline", "unenhanced", "(?:non|no) ?contrast")
_POST_CONTRAST = _words("post(?:contrast|con|gado?|gd)?")
_DYNAMIC = _words("dce", "dyn(?:a|amics?|a?views?)?", "multi ?phase", "mph?")
_STAGES = (
    _words("early", "initial", "peak"),
    _words("mid(?:dle)?", "intermediate"),
    _words("late"),
    _words("delay(?:ed)?"),
)
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth")
_PHASE_FILLERS = _words(*_ORDINALS, "contrast", "ph(?:ase)?", "pass", "st", "nd", "rd", "th")
_PHASE_NUMBER = re.compile(
    r"(?<![a-z])(?:ph|phase|post|pass) ?(\d\d?)(?![\da-z])|(?<!\d)(\d\d?)(?:st|nd|rd|th)(?![a-z])"
)
_DURATION = re.compile(r"(\d+(?:[.,p]\d+)?)[ _-]?(m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)(?![a-z])", re.IGNORECASE)
_MEASURE = re.compile(r"\d+[.,]\d+|\d+ ?(?:mm|ml|cc|x|phases|dyn)", re.IGNORECASE)
_SIDES: dict[Literal["left", "right"], re.Pattern[str]] = {
    "left": _words("left", "lt", "l"),
    "right": _words("right", "rt", "r"),
}
_KEEPS_FAT = _words(r"(?:non?|without|w o|wo) ?(?:fs|fat ?(?:sat|sup\w*)?)", "nfs")
_LYMPH = _words("lymph(?:nodes?)?", "gtv ?n")
_NODE = _words("nodes?", "nodal", "[as]?ln")
_FAT_SUPPRESSED = _words("(?:t[12]w?)?fs", "fat ?sat", "ir", "stir", "tirm", "spair", "spir", "water")
_VISIT = _words(
    "(?:pre|post) ?(?:treat(?:ment)?|therapy|nact?|nst|chemo(?:therapy)?|op|surgery)",
    r"baseline(?= (?:.* )?(?:pre|post|early|mid|late|delay))",
)
"""These words tell the examination, and not the phase."""
_TISSUE = _words("fgt", r"fibro ?gland\w*", "gland(?:ular)?", "parenchyma", "vessels?", "body", "whole ?breasts?")
_BREAST_MASK = re.compile(r"breasts? (?:mask|seg)|(?:mask|seg|segmentation) breasts?$")
_CODE = re.compile(r"(?!(?:s|se|ser|series|seq|scan|run|img|image|t|dce|ph|phase)[ \d])[a-z][a-z ]*\d+(?= )")
_READER = re.compile(r"(?:reader|rater|observer|reading) ?(\d+)")
_B_VALUE = re.compile(r"(?<![a-z])b(?: ?val(?:ue)?)? ?(0|[1-9]\d{0,2}0)(?!\d)")


@lru_cache(maxsize=1024)
def _plain(name: str) -> str:
    """Split a name into lower-case words. A BIDS subject is dropped, since it would read as a subtraction."""
    name = re.sub(r"^sub-[A-Za-z0-9]+_", "", name)
    return _VISIT.sub("", re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name)).lower())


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
    return bool(_DERIVED.search(_plain(name)) or _ARITHMETIC.search(name))


def is_aside(name: str) -> bool:
    """Tell a test scan, a scan for another purpose, or Dixon's in-phase image."""
    return bool(_ASIDE.search(_plain(name)) or _IN_PHASE.search(name.strip()))


def is_fat_or_opposed(name: str) -> bool:
    """Tell Dixon's fat and opposed-phase images."""
    return bool(_FAT_OR_OPPOSED.search(name.strip()))


def are_of_one_protocol(name: str, other: str) -> bool:
    """Tell whether two series' names are much the same, apart from what tells their phases."""
    ours, theirs = _without_phase(name), _without_phase(other)
    return ours in theirs or theirs in ours or SequenceMatcher(None, ours, theirs).ratio() >= 0.75


def is_copy(name: str) -> bool:
    """Tell a registered, filtered or cropped copy."""
    return bool(_COPY.search(_plain(name)))


def is_computed(name: str) -> bool:
    """Tell a diffusion image whose b-value was computed, and not acquired."""
    return bool(_COMPUTED.search(_plain(name)))


def is_water(name: str) -> bool:
    return bool(_WATER.search(name.strip()))


def is_dynamic(name: str) -> bool:
    return bool(_DYNAMIC.search(_plain(name)))


def keeps_fat(name: str) -> bool:
    return bool(_KEEPS_FAT.search(_plain(name)))


def named_side(name: str) -> Literal["left", "right"] | None:
    sides = [side for side, words in _SIDES.items() if words.search(_plain(name))]
    return sides[0] if len(sides) == 1 else None


def mentions_pre_contrast(name: str) -> bool:
    return bool(_PRE_CONTRAST.search(_plain(name)))


def phase_number(name: str) -> int | None:
    """Return the number in a series' name such as Ph2/ax dyn or 2nd pass."""
    found = _PHASE_NUMBER.search(_plain(_MEASURE.sub(" ", _DURATION.sub(" ", name))))
    return int(found[1] or found[2]) if found else None


def is_mask(name: str) -> bool:
    return bool(_MASK.search(_plain(name)) or (names_a_lesion(name) and not named_sequence(name)))


def is_tissue_mask(name: str, images: Sequence[str]) -> bool:
    """Tell a mask of the breast or its gland. Beside images such as breast_dce0, breast_mask is a lesion's."""
    plain = _plain(name)
    is_of_breast = _BREAST_MASK.search(plain) and not any("breast" in _plain(image) for image in images)
    return bool(_TISSUE.search(plain) or is_of_breast) and not names_a_lesion(name)


def is_fat_suppressed(name: str) -> bool:
    return bool(_FAT_SUPPRESSED.search(_plain(name)) or re.search("t2w?fs(?!e)", _plain(name)))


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


@dataclass(frozen=True, order=True)
class _PhasePlace:
    """Where a name puts its phase in a run. Places sort as the phases do."""

    follows_contrast: bool
    lateness: int
    """This is 0 for early or unsaid, and rises through mid and late to delayed."""
    time_s: float
    numbers: tuple[float, ...]


def _place(name: str) -> _PhasePlace:
    time_s = sum(
        float(re.sub("[,pP]", ".", amount)) * (60 if unit.lower().startswith("m") else 1)
        for amount, unit in _DURATION.findall(name)
    )
    plain = _COPY.sub("", _plain(_DURATION.sub(" ", name)))
    stage = next((stage for stage, words in enumerate(_STAGES) if words.search(plain)), None)
    numbers = [float(number) for number in re.findall(r"\d+", re.sub(r"\b(?:t1w?|[23]d)\b(?=.*\d)", "", plain))]
    numbers += [number for number, word in enumerate(_ORDINALS, 1) if word in plain.split()]
    if stage == 0:
        numbers.append(0.5)  # An early phase follows phase 0 and comes before phase 1.
    return _PhasePlace(not _PRE_CONTRAST.search(plain), stage or 0, time_s, tuple(numbers))


def phase_order(names: Sequence[str]) -> list[int]:
    """Return the indices that order phases: pre-contrast, early, late and delayed, then by time, then by number."""
    return sorted(range(len(names)), key=lambda index: (_place(names[index]), _plain(names[index])))


def differ_by_phase_alone(names: Sequence[str]) -> bool:
    """Tell whether names are the same but for what puts them in order: numbers, times, and words such as pre."""
    return len(set(map(_without_phase, names))) == 1


def _without_phase(name: str) -> str:
    plain = _plain(_DURATION.sub(" ", name))
    for words in (_PRE_CONTRAST, _POST_CONTRAST, *_STAGES, _PHASE_FILLERS):
        plain = words.sub("", plain)
    return re.sub(r"[\d ]", "", plain)


def tell_times(names: Sequence[str]) -> bool:
    """Tell whether the names of phases after contrast each say when, by a time or by a word such as early."""
    later = [name for name in names if _place(name).follows_contrast]
    return all(_place(name).time_s or any(words.search(_plain(name)) for words in _STAGES) for name in later)


def is_phase_beside(name: str, phase: str) -> bool:
    """Tell whether a name that mentions no sequence is a later phase's, as early or 3min is beside pre."""
    return _place(name).follows_contrast and tell_times([name]) and differ_by_phase_alone([name, phase])


def are_of_two_runs(names: Sequence[str]) -> bool:
    """Tell whether phases' names stand under two headings, as anna_dce0 and berta_dce1, or p1_dce0 and p2_dce0 do."""
    phases: dict[str, set[str]] = {}
    headings: dict[str, set[str]] = {}
    for plain in map(_plain, names):
        if word := _SEQUENCES["DCE"].search(plain):
            phases.setdefault(plain[: word.start()], set()).add(plain[word.start() :])
            headings.setdefault(word[0], set()).add("" if is_copy(plain) else plain[: word.start()])
    if not all(are_of_one_protocol(*pair) for own in headings.values() for pair in combinations(own, 2)):
        return True
    return any(len(ours & theirs) > 1 for ours, theirs in combinations(phases.values(), 2))


def are_of_two_patients(phases: Sequence[str], others: Sequence[str]) -> bool:
    """Tell whether a name begins with another number of the code that all phases have, as p02_mask beside p01_dce0."""
    codes = set(map(_code, phases))
    if len(phases) < 2 or len(codes) > 1 or not (code := codes.pop()):
        return False
    return any(other and other[0] == code[0] and other != code for other in map(_code, others))


def _code(name: str) -> tuple[str, int] | None:
    found = _CODE.match(_plain(name))
    if not found or named_sequence(found[0]) or is_mask(found[0]):
        return None
    return re.sub(r"[\d ]", "", found[0]), int(re.sub(r"\D", "", found[0]))


def repeated_phase(names: Sequence[str]) -> bool:
    """Tell whether two names claim the same place in a run, as dce1 and dce1_n4 do."""
    return len(set(map(_place, names))) < len(names)


def unplaced_phase(names: Sequence[str]) -> bool:
    """Tell whether a name leaves its place open: dce_mean beside pre and post1, or post2 beside post_90s."""
    untimed = [name for name in names if not _place(name).time_s]
    if len(untimed) < len(names) and any((phase_number(name) or 0) > 1 for name in untimed):
        return True
    silent = [name for name in names if _place(name) == _PhasePlace(True, 0, 0, ()) and not is_post_contrast(name)]
    has_start = any(not place.follows_contrast or place.numbers == (0,) for place in map(_place, names))
    return bool(silent) and has_start and len(names) > 2


def missing_phase(names: Sequence[str]) -> int | None:
    """Find the number that is left out of names in phase order, such as 1 in dce0, dce2, dce3.

    Numbers that do not begin at 0, 1 or 2 are times or series numbers, which may skip.
    """
    places = list(map(_place, names))
    if any(place.time_s or place.lateness for place in places):
        return None
    numbered = [place for place in places if place.follows_contrast and place.numbers]
    if not numbered or len({len(place.numbers) for place in numbered}) > 1:
        return None
    columns = list(zip(*(place.numbers for place in numbered), strict=True))
    counts = next((column for column in reversed(columns) if len(set(column)) > 1), columns[-1])
    if not places[0].follows_contrast and len(numbered) == len(places) - 1:
        counts = (1 if places[0].numbers[-1:] == (1,) else 0, *counts)
    if counts[0] > 2 or counts[-1] > 2 * len(names) + 4:
        return None
    return next((int(early) + 1 for early, late in pairwise(counts) if late - early >= 2), None)
