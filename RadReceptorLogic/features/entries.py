"""Which of a case's biopsy results and form answers hold for one of its lesions."""

from dataclasses import replace

from RadReceptorLogic.errors import InputError
from RadReceptorLogic.features.clinical_form import FORM
from RadReceptorLogic.imaging.case import Case, Lesion


def case_of(case: Case, lesion: Lesion) -> Case:
    """The case with this lesion alone, and its entries. A lymph node shares the biopsy of a case's only tumour."""
    tumours = [one for one in case.lesions if one.kind == "tumour"]
    if len(tumours) > 1 and (case.biopsy or any(field.of_lesion and field.name in case.clinical for field in FORM)):
        raise InputError(
            f"Biopsy results and the clinical form describe one tumour, but the case has {len(tumours)}. "
            "Give a mask with that tumour alone, or enter them for each tumour in the panel."
        )
    primary = tumours[0].biopsy if lesion.kind == "node" and len(tumours) == 1 else {}
    return replace(
        case,
        lesions=(lesion,),
        clinical={**case.clinical, **lesion.clinical},
        biopsy={**case.biopsy, **primary, **lesion.biopsy},
    )
