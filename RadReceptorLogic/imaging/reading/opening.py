"""The one way to a case, for the panel, the console, the command line, Python and batches.

Opening finds the images, then whose they are, then the lesions. Each step adds to one `Survey` what it leaves in doubt.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import SimpleITK as sitk

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.files import PathLike
from RadReceptorLogic.imaging.adc import with_adc
from RadReceptorLogic.imaging.case import Case, Lesion
from RadReceptorLogic.imaging.dynamics.phase_check import phase_problem
from RadReceptorLogic.imaging.geometry import outline_points_mm
from RadReceptorLogic.imaging.identity import Identity, id_of_plain_files, image_digest
from RadReceptorLogic.imaging.reading import case_folder, images
from RadReceptorLogic.imaging.reading import names as naming
from RadReceptorLogic.imaging.reading.case_folder import Paths, listed
from RadReceptorLogic.imaging.reading.images import Loaded
from RadReceptorLogic.imaging.reading.lesion_files import marked_as_nodes, read_masks, with_further_outlines
from RadReceptorLogic.imaging.reading.study_files import Unpacked, is_dicom, is_dicomdir, is_zip
from RadReceptorLogic.imaging.reading.survey import Doubt, ListedSeries, Survey
from RadReceptorLogic.imaging.reading.volumes.frame_labels import parse_numbers
from RadReceptorLogic.imaging.reading.volumes.volume_file import no_images, volume_stem
from RadReceptorLogic.imaging.sequences import SEQUENCES, SequenceName, by_rank
from RadReceptorLogic.progress import Progress, silent

if TYPE_CHECKING:
    from RadReceptorLogic.imaging.reading.dicom import Examination

Nodes = str | int | Iterable[str | int]
Corrections = Mapping[SequenceName, Sequence[int]]
IMAGE_OPTIONS = ", ".join(f"--{SEQUENCES[name].option}" for name in by_rank())


def open_case(
    study: PathLike | None = None,
    *,
    dce: Paths = None,
    t2: Paths = None,
    dwi: Paths = None,
    adc: Paths = None,
    mask: Paths = None,
    node: Nodes = (),
    series: Corrections | None = None,
    times: Iterable[float] | None = None,
    b_values: Iterable[float] | None = None,
    case_id: str | None = None,
    accept_phases: bool = False,
    reader_masks: Paths = None,
    sequence_masks: Mapping[SequenceName, Paths] | None = None,
    last_phase: int | None = None,
    progress: Progress = silent,
) -> Case:
    """Open one patient's examination, with its lesions.

    Parameters
    ----------
    study
        A DICOM study or its DICOMDIR, a folder of files named by their sequence, or a zip file of either.
        The other arguments replace what it holds.
    dce, t2, dwi, adc
        Each sequence's files or DICOM folders. DCE phases stand in order, with the pre-contrast one first.
        Without `adc`, a map is computed from DWI.
    mask
        One or more label maps, Slicer segmentations, DICOM SEGs or RTSTRUCTs.
    node
        The labels or names of the lesions that are lymph nodes, or "all".
    series
        Corrections to the guess in a DICOM study, such as ``{"DCE": [5, 6, 7], "ADC": []}``.
    times, b_values
        Each DCE phase's seconds after the injection, from 0, and each DWI image's b-value in s/mm2.
    case_id
        The ID that results carry, in place of DICOM's patient ID or the folder's name.
    accept_phases
        Use the DCE phases even if their names or voxels speak against them.
    reader_masks, sequence_masks
        A mask for each further reader, and masks drawn for single sequences, whatever the files' names.
    last_phase
        The last DCE phase that is needed, counting from 0. Later files may be left unread.
    progress
        A function that is called with the share done and a short text.

    Returns
    -------
    Case
        Its `series` hold the images by sequence, its `lesions` the outlines, and its `identity` whose they are.

    Raises
    ------
    InputError
        If a file cannot be read, the files are from different examinations, or a choice is in doubt.
        The message names the option that settles a doubt; the argument has the same name.

    Examples
    --------
    >>> case = open_case("study", mask="tumour.seg.nrrd")
    >>> case = open_case(dce=["pre.nii.gz", "post1.nii.gz"], times=[0, 90], mask="mask.nii.gz")
    >>> case.identity.id, [lesion.name for lesion in case.lesions]
    """
    return survey_case(**locals()).certain_case()


def survey_case(
    study: PathLike | None = None,
    *,
    files: Paths = (),
    onto: Case | None = None,
    progress: Progress = silent,
    **options: Any,
) -> Survey:
    """Open a case as far as it is certain, and report the rest. The options are those of `open_case`.

    `files` is a loose selection, which is sorted by name as a folder's files are. `onto` is the case at hand: the
    survey's case then has its series and any new ones, and the lesions of the new masks.
    """
    given = {name: paths for name, kind in SEQUENCES.items() if (paths := listed(options.pop(kind.option, None)))}
    folder = next(iter(listed(study)), None)
    if len(listed(study)) > 1:
        raise InputError("Several folders were given as one study. Open each in turn, or measure them with `batch`.")
    if corrections := options.get("series"):
        options["series"] = {name: np.ravel(numbers).astype(int).tolist() for name, numbers in corrections.items()}
    masks = listed(options.pop("mask", None))
    selection, case = listed(files), onto or Case({})
    if folder is None and len(selection) == 1 and (is_zip(selection[0]) or is_dicomdir(selection[0])):
        folder = selection.pop()
    if folder is None or not is_zip(folder):
        folder = folder.parent if folder and is_dicomdir(folder) else folder
        return _Opening(folder, selection, given, masks, case, progress, **options).survey()
    with closing(Unpacked(folder)) as archive:
        return _Opening(archive.folder, selection, given, masks, case, progress, archive=folder, **options).survey()


@dataclass
class _Opening:
    """What the user gave, and what has been found so far."""

    folder: Path | None
    selection: list[Path]
    given: dict[SequenceName, list[Path]]
    masks: list[Path]
    onto: Case
    progress: Progress
    node: Nodes = ()
    series: Corrections | None = None
    times: Iterable[float] | None = None
    b_values: Iterable[float] | None = None
    case_id: str | None = None
    accept_phases: bool = False
    reader_masks: Paths = None
    sequence_masks: Mapping[SequenceName, Paths] | None = None
    last_phase: int | None = None
    with_lesions: bool = True
    """A caller that brings its own outlines is spared the folder's masks and the doubts about them."""
    archive: Path | None = None
    """The folder was unpacked from this zip file."""
    study: "Examination | None" = None
    side: Literal["left", "right"] | None = None
    """This breast's series are taken, where each has its own."""

    needs_side: bool = field(init=False, default=False)
    loaded: dict[SequenceName, Loaded] = field(init=False, default_factory=dict)
    unnamed: dict[str, Loaded] = field(init=False, default_factory=dict)
    listing: tuple[ListedSeries, ...] = field(init=False, default=())
    dicom_masks: list[Path] | None = field(init=False, default=None)
    offered: dict[str, tuple[Lesion, ...]] = field(init=False, default_factory=dict)
    doubts: list[Doubt] = field(init=False, default_factory=list)
    notes: list[str] = field(init=False, default_factory=list)

    def survey(self) -> Survey:
        """Open the case. Where each breast has its own series, open both and keep the one that holds the lesions."""
        content = case_folder.folder_content(self.folder) if self.folder else []
        content = [path for path in content if not (is_zip(path) or is_dicomdir(path))]
        files = case_folder.sort_case_files([*content, *self.selection])
        self._load_images(files)
        if not self.needs_side or not (self.masks or files.masks or self.dicom_masks):
            return self._survey(files)
        fitting, failures = [], []
        for side in ("left", "right"):
            try:
                survey = replace(self, side=side, with_lesions=True)._opened(files)
            except InputError as error:
                failures.append(error)
                continue
            if _holds_its_lesions(survey.case):
                fitting.append(survey if self.with_lesions else replace(survey, case=replace(survey.case, lesions=())))
        if len(failures) == 2:
            raise failures[0]
        return fitting[0] if len(fitting) == 1 else self._survey(files)

    def _opened(self, files: case_folder.CaseFiles) -> Survey:
        self._load_images(files)
        return self._survey(files)

    def _survey(self, files: case_folder.CaseFiles) -> Survey:
        case = self._case()
        if not (case.series or self.unnamed or self.listing):
            if self.folder:
                raise no_images("the case's folder")
            self.doubts.append(
                Doubt(
                    "No image was given or recognised.",
                    f"Give --study, or name the images with {IMAGE_OPTIONS}.",
                    "images",
                )
            )
        drawn_on = case
        if self.unnamed and not case.series:  # An RTSTRUCT needs a grid, even that of an unknown sequence.
            drawn_on = replace(case, series={"DCE": next(iter(self.unnamed.values())).series})
        lesions = self._lesions(files, drawn_on) if self.with_lesions and not self.needs_side else ()
        if not self.doubts:
            lesions = marked_as_nodes(lesions, _each(self.node))
        unnamed: dict[str, sitk.Image] = {}
        for name, one in self.unnamed.items():
            frames = one.series.frames
            unnamed |= {name if len(frames) == 1 else f"{name} {index}": frame for index, frame in enumerate(frames)}
        case = replace(case, lesions=lesions)
        return Survey(case, self.offered, unnamed, self.listing, tuple(self.doubts), tuple(self.notes))

    def _load_images(self, files: case_folder.CaseFiles) -> None:
        times_s, b_values = _numbers(self.times), _numbers(self.b_values)
        named = files.images | self.given
        if self.series and not (self.folder or files.others):
            raise InputError("--series chooses among the series of a DICOM study. Give --study too.")
        if self.folder and not times_s and (self.folder / case_folder.TIMES_FILE).is_file():
            beside = "DCE" in named and case_folder.times_beside(images.in_phase_order(named["DCE"]))
            times_s = beside or case_folder.times_beside([self.folder])
        if files.others and (self.series or not files.images):
            self._load_study(files.others, times_s, b_values)
        for done, (name, paths) in enumerate(named.items()):
            self.progress(done / len(named), f"Reading {name}")
            if name == "DCE":
                case_folder.check_phases(images.in_phase_order(paths))
            if name not in self.loaded:
                self.loaded[name] = images.load_files(paths, name, times_s, b_values, self.last_phase)
        self._load_unnamed(files.unnamed)
        self._check_names(files)
        if "DCE" in self.loaded and not self.accept_phases:
            self._check_phases(named.get("DCE", []))

    def _check_names(self, files: case_folder.CaseFiles) -> None:
        """Doubt a folder in which the phases carry one patient's code, and a file that would be used another's."""
        used = {name: paths for name, paths in files.images.items() if name not in self.given}
        phases = used.pop("DCE", [])
        others = [*(path for paths in used.values() for path in paths), *(() if self.masks else files.masks)]
        if naming.are_of_two_patients(list(map(volume_stem, phases)), list(map(volume_stem, others))):
            question = "The files' names carry two patients' codes. Put each patient's files in their own folder."
            self.doubts.append(Doubt(question, f"Or name the files with {IMAGE_OPTIONS} and --mask.", "images"))

    def _check_phases(self, paths: list[Path]) -> None:
        """Check DCE against its files' names, unless the user has timed each file, and against its voxels."""
        by_names = (
            None if self.times is not None else images.naming_problem(images.in_phase_order(paths), "DCE" in self.given)
        )
        if problem := by_names or phase_problem(self.loaded["DCE"].series):
            option = "--series DCE=N,N" if self.listing else "--dce"
            self.doubts.append(Doubt(problem, f"Name them with {option}, or insist with --accept-phases.", "phases"))

    def _load_study(self, paths: list[Path], times_s: images.Numbers, b_values: images.Numbers) -> None:
        from RadReceptorLogic.imaging.reading import dicom

        study = self.study = self.study or dicom.scan_study(paths, "the study", self.progress)
        self.dicom_masks = study.masks
        corrections = {**(self.series or {}), **dict.fromkeys(self.given, ())}
        chosen = dicom.choose_series(study.series, corrections, self.side) if corrections or self.side else study.guess
        choice, self.needs_side = chosen.series, chosen.needs_side
        self.doubts += chosen.doubts
        self.notes += study.notes
        used = {one.number: name for name, found in choice.items() for one in found}
        self.listing = tuple(one.listed(used.get(one.number)) for one in study.series)
        for name, found in choice.items():
            if any(one.problem for one in found):
                continue
            loaded = images.load_dicom(found, name, times_s, b_values)
            folder = str(self.folder or loaded.identity.folder)
            self.loaded[name] = replace(loaded, identity=replace(loaded.identity, folder=folder))
        if study.series and not (choice or self.given or self.doubts):
            self.doubts.append(
                Doubt("No DICOM series was recognised as a sequence.", "Say which is which with --series.")
            )

    def _load_unnamed(self, paths: list[Path]) -> None:
        """Load the images of unknown sequence that the user selected, or that are all a folder has."""
        has_images = bool(self.loaded or self.listing)
        passed_over = 0
        for path in paths:
            if path in self.selection or not has_images:
                self.unnamed[volume_stem(path)] = images.load_unnamed(path)
            elif not naming.is_derived(case_folder.telling_name(path)) and not self._is_given(path):
                passed_over += 1
        if passed_over:
            self.notes.append(f"{passed_over} image file(s) are not used, since their names tell no sequence.")
        if self.unnamed and not has_images:
            self.doubts.append(
                Doubt(
                    "The files' names say no sequence.",
                    f"Name them dce0, dce1, t2, dwi_b800, adc and mask, or give them with {IMAGE_OPTIONS} and --mask.",
                    "images",
                )
            )

    def _is_given(self, path: Path) -> bool:
        return any(path in paths for paths in (*self.given.values(), self.masks))

    def _case(self) -> Case:
        """Join the new images to those at hand, and find whose they are."""
        at_hand = dict(self.onto.series)
        if "DWI" in self.loaded and "ADC" in at_hand and at_hand["ADC"].b_values:
            del at_hand["ADC"]  # It was computed from the DWI that is being replaced.
        series = at_hand | {name: one.series for name, one in self.loaded.items()}
        sources = [Loaded(at_hand[name], self.onto.identity, self.onto.synthetic) for name in by_rank(at_hand)]
        sources += [*(self.loaded[name] for name in by_rank(self.loaded)), *self.unnamed.values()]
        images.check_one_examination([one.identity for one in sources], "The sequences")
        if not sources:
            return Case({}, identity=self.onto.identity)
        leading = next((one for one in sources if one.identity.examination), sources[0])
        case = Case(
            {name: series[name] for name in SEQUENCES if name in series},
            synthetic=all(one.synthetic for one in sources),
            identity=self._identity(leading),
        )
        return with_adc(case)

    def _identity(self, leading: Loaded) -> Identity:
        identity = leading.identity
        if self.archive:
            name = identity.name if identity.examination else self.archive.stem
            identity = replace(identity, name=name, folder=str(self.archive))
        if not (identity.examination or identity.name):
            identity = replace(identity, name=Path(identity.folder).name)
        if self.case_id:
            dicom_id = identity.dicom_id or identity.id
            return replace(identity, id=str(self.case_id), dicom_id=dicom_id if identity.examination else "")
        if identity.id:
            return identity
        folder_name = "" if identity.examination else identity.name
        return replace(identity, id=id_of_plain_files(folder_name, image_digest(leading.series.frames[0])))

    def _lesions(self, files: case_folder.CaseFiles, case: Case) -> tuple[Lesion, ...]:
        """Read the masks that were named, or else those found, or else the study's own segmentation."""
        paths = self.masks or self._without_tissue_masks(files, case)
        if not self.masks and self.selection and not (self.loaded or self.unnamed or self.listing):
            # A segmentation that is selected without images is meant, whatever its segments are called.
            paths = [*paths, *(self.dicom_masks or ())] or self.selection
        readers = listed(self.reader_masks)
        of_sequences = {name: own for name, one in (self.sequence_masks or {}).items() if (own := listed(one))}
        if not self.masks:
            paths = [path for path in paths if not any(path in own for own in (readers, *of_sequences.values()))]
        masks = case_folder.sort_masks(paths, has_main=bool(self.onto.lesions))
        masks = replace(
            masks,
            of_sequences={**masks.of_sequences, **of_sequences},
            of_readers=[[path] for path in readers] or masks.of_readers,
        )
        tumour_masks = sum(not case_folder.is_node_file(path) for path in masks.main)
        if tumour_masks > 1 and not self.masks:
            self.doubts.append(
                Doubt(f"There are {tumour_masks} masks.", "Name the one to use with --mask, or keep only it.", "mask")
            )
            self._offer({path.name: path for path in paths}, case)
            return ()
        if masks.main:
            lesions = read_masks(masks.main, case)
        else:
            lesions = self.onto.lesions if paths else self._lesions_of_study(files.others, case)
        case, notes = with_further_outlines(replace(case, lesions=lesions), masks)
        self.notes += notes
        return case.lesions

    def _without_tissue_masks(self, files: case_folder.CaseFiles, case: Case) -> list[Path]:
        """A folder's mask of the breast or its gland is no lesion, unless the user picks it."""
        names = [case_folder.telling_name(path) for paths in files.images.values() for path in paths]
        found = [path for path in files.masks if path not in self.selection]
        tissue = [path for path in found if naming.is_tissue_mask(case_folder.telling_name(path), names)]
        if tissue:
            self.notes.append("A mask that is named for the breast or its tissue is not used unless given as the mask.")
            self._offer({path.name: path for path in tissue}, case)
        return [path for path in files.masks if path not in tissue]

    def _lesions_of_study(self, others: list[Path], case: Case) -> tuple[Lesion, ...]:
        """A study's own segmentations often mark breast or gland, so only segments named as lesions are chosen."""
        if self.dicom_masks is None and (beside := [path for path in others if path.is_file() and is_dicom(path)]):
            from RadReceptorLogic.imaging.reading import dicom

            self.dicom_masks = dicom.scan_files(beside, "the case's folder").masks
        if not self.dicom_masks:
            return ()
        self._offer({f"DICOM segmentation {n}": path for n, path in enumerate(self.dicom_masks, 1)}, case)
        candidates = {
            name: lesions
            for name, segments in self.offered.items()
            if (lesions := tuple(one for one in segments if one.kind == "node" or naming.names_a_lesion(one.name)))
        }
        if len(candidates) == 1:
            name, lesions = candidates.popitem()
            if len(lesions) == len(self.offered[name]):
                del self.offered[name]
            return lesions
        if candidates:
            self.doubts.append(
                Doubt(f"The study has {len(candidates)} segmentations of lesions.", "Name one with --mask.", "mask")
            )
        elif self.offered:
            self.notes.append("The study's segmentation names no lesion, so it is not used unless given as the mask.")
        return ()

    def _offer(self, paths: Mapping[str, Path], case: Case) -> None:
        """Read masks that the user may choose. One that cannot be used does not stand in the way of the rest."""
        for number, (name, path) in enumerate(paths.items(), 1):
            try:
                lesions = read_masks([path], case, f"segmentation {number}")
            except InputError as error:
                self.notes.append(f"A segmentation was passed over. {error}")
            else:
                self.offered[name if volume_stem(name) in self.offered else volume_stem(name)] = lesions


def _holds_its_lesions(case: Case) -> bool:
    """Tell whether the centre of each tumour, or else of each node, lies within every sequence's images."""
    lesions = [one for one in case.lesions if one.kind == "tumour"] or case.lesions
    centres_mm = [points.mean(axis=0).tolist() for one in lesions if len(points := outline_points_mm(one.outline))]
    frames = [series.frames[0] for series in case.series.values()]
    return bool(centres_mm and frames) and all(
        0 <= index < size
        for frame in frames
        for centre_mm in centres_mm
        for index, size in zip(frame.TransformPhysicalPointToIndex(centre_mm), frame.GetSize(), strict=True)
    )


def _numbers(given: Iterable[float] | str | None) -> list[float] | None:
    """Take times or b-values as numbers, or as the text that the command line takes."""
    if not isinstance(given, str):
        return None if given is None else list(map(float, given))
    if not (numbers := parse_numbers(given)):
        raise InputError("The times or b-values are not numbers. Give them as a list, such as [0, 90, 180].")
    return numbers


def _each(nodes: Nodes | None) -> Iterable[str | int]:
    if nodes is None:
        return ()
    return nodes if isinstance(nodes, Iterable) and not isinstance(nodes, str) else [nodes]
