"""The sections of the three papers' analyses."""

from RadReceptorLogic.reports.study.analyses.normalisers import normaliser_sections
from RadReceptorLogic.reports.study.analyses.signatures import signatures_section
from RadReceptorLogic.reports.study.analyses.splits import splits_section
from RadReceptorLogic.reports.study.document import Section
from RadReceptorLogic.study.analyses.normalisers import NormaliserStudy
from RadReceptorLogic.study.analyses.signatures import SignatureStudy
from RadReceptorLogic.study.analyses.splits import SplitStudy
from RadReceptorLogic.study.study import Study


def analysis_sections(study: Study) -> list[Section]:
    match study.analysis:
        case NormaliserStudy() as analysis:
            return normaliser_sections(analysis, study)
        case SignatureStudy() as analysis:
            return [signatures_section(analysis)]
        case SplitStudy() as analysis:
            return [splits_section(analysis)]
    return []
