"""The sections of the three papers' analyses."""

from RadReceptorLogic.reports.study.document import Section
from RadReceptorLogic.reports.study.papers.normalisers import normaliser_sections
from RadReceptorLogic.reports.study.papers.signatures import signatures_section
from RadReceptorLogic.reports.study.papers.splits import splits_section
from RadReceptorLogic.training.papers.normalisers import NormaliserStudy
from RadReceptorLogic.training.papers.signatures import SignatureStudy
from RadReceptorLogic.training.papers.splits import SplitStudy
from RadReceptorLogic.training.study import Study


def analysis_sections(study: Study) -> list[Section]:
    match study.analysis:
        case NormaliserStudy() as analysis:
            return normaliser_sections(analysis, study)
        case SignatureStudy() as analysis:
            return [signatures_section(analysis)]
        case SplitStudy() as analysis:
            return [splits_section(analysis)]
    return []
