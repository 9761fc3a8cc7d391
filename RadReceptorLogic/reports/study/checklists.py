"""The radiomics quality score (Lambin et al. 2017) and TRIPOD (Collins et al. 2015), as far as a run knows them."""

from RadReceptorLogic.reports.study.document import Section, Table
from RadReceptorLogic.training.recipe import SplitAnalysis
from RadReceptorLogic.training.study import Study

OPEN = "For the authors"
RQS = {
    "Image protocol documented": 2,
    "Several segmentations": 1,
    "Phantom study on all scanners": 1,
    "Imaging at several time points": 1,
    "Feature reduction": 3,
    "Non-radiomic features in the model": 1,
    "Biological correlates": 1,
    "Cut-off analysis": 1,
    "Discrimination statistics": 2,
    "Calibration statistics": 2,
    "Prospective, registered study": 7,
    "Validation": 5,
    "Comparison with the gold standard": 2,
    "Potential clinical utility": 2,
    "Cost-effectiveness": 1,
    "Open science and data": 4,
}
TRIPOD = {
    "1": "Title",
    "2": "Abstract",
    "3a": "Background",
    "3b": "Objectives",
    "4a": "Study design",
    "4b": "Study dates",
    "5a": "Setting",
    "5b": "Eligibility",
    "5c": "Treatments",
    "6a": "Outcome",
    "6b": "Blinding of the outcome",
    "7a": "Predictors",
    "7b": "Blinding of predictors",
    "8": "Sample size",
    "9": "Missing data",
    "10a": "Handling of predictors",
    "10b": "Model building",
    "10d": "Performance measures",
    "11": "Risk groups",
    "13a": "Flow of participants",
    "13b": "Characteristics",
    "14a": "Participants and events",
    "14b": "Unadjusted associations",
    "15a": "Full model",
    "15b": "Use of the model",
    "16": "Performance",
    "18": "Limitations",
    "19b": "Interpretation",
    "20": "Implications",
    "21": "Supplementary information",
    "22": "Funding",
}
"""The items for a study that develops a model."""


def checklist_section(study: Study) -> Section:
    points, answers = _rqs_points(study), _tripod_answers(study)
    rqs = []
    for item, most in RQS.items():
        score, basis = points.get(item, (None, OPEN))
        rqs.append({"Item": item, "Points": score, "Most": most, "Basis": basis})
    tripod = [{"Item": item, "Topic": topic, "Answer": answers.get(item, OPEN)} for item, topic in TRIPOD.items()]
    earned = sum(score for score, _ in points.values())
    text = (
        f"This run can judge {len(points)} of the {len(RQS)} items of the radiomics quality score, which come to "
        f"{earned} of its {sum(RQS.values())} points, and answers {len(answers)} of TRIPOD's {len(TRIPOD)} items."
    )
    rqs_table = Table("rqs", "Radiomics quality score (Lambin et al. 2017)", rqs)
    tripod_table = Table("tripod", "TRIPOD, model development (Collins et al. 2015)", tripod)
    return Section("Checklists", [text], tables=[rqs_table, tripod_table])


def _rqs_points(study: Study) -> dict[str, tuple[int, str]]:
    data, analysis = study.table.data, study.recipe.analysis
    points = {
        "Feature reduction": (3, "Selection inside the folds") if study.recipe.selection else (-3, "No selection"),
        "Cut-off analysis": (1, "Performance is reported over all thresholds, and at one chosen inside the folds"),
        "Discrimination statistics": (2, "AUC with its interval, by resampling"),
        "Calibration statistics": (2, "Calibration curve and slope, by resampling"),
        "Validation": (-5, "Cross-validation alone; run `radreceptor validate` on another cohort"),
        "Potential clinical utility": (2, "Decision curve"),
        "Non-radiomic features in the model": (0, "No clinical variables"),
    }
    if analysis:
        points["Validation"] = (2, "Held-out patients of the same cohort")
    if data.clinical.any() and study.recipe.clinical != "ignore":
        points["Non-radiomic features in the model"] = (1, "Clinical variables were candidates")
    has_cutoff = study.recipe.minimum_icc or (isinstance(analysis, SplitAnalysis) and analysis.icc_cutoffs)
    if data.icc is not None and has_cutoff:
        points["Several segmentations"] = (1, "Features were filtered by ICC")
    return points


def _tripod_answers(study: Study) -> dict[str, str]:
    data, record, model = study.table.data, study.validation, study.model
    events = min(record.positives, record.cases - record.positives)
    answers = {
        "6a": f"{model.target.positive} against {model.target.negative}; how it was assessed is for the authors",
        "7a": f"{len(data.columns)} candidates; see Cohort",
        "8": f"All labelled rows: {events / len(study.fit.features):.1f} of the smaller class for each model feature",
        "9": "Unlabelled rows are left out; gaps are filled with the training median inside each fold",
        "10a": "See Methods",
        "10b": "See Methods; the whole procedure is validated by nested cross-validation",
        "10d": "AUC, DeLong's test, calibration slope, Brier score and net benefit",
        "11": f"{len(record.bands)} bands of held-out scores, in model.json",
        "13a": "From the table onward: see the notes at the top",
        "14a": f"{record.patients} patients, {record.cases} rows, {record.positives} positive",
        "14b": "See Single features",
        "15a": "model.json holds every parameter",
        "15b": "Give model.json to the panel, or to `radreceptor predict --model`",
        "16": f"AUC {record.auc:.2f}, 95% interval {record.auc_interval[0]:.2f} to {record.auc_interval[1]:.2f}",
        "21": "summary.json, and the figures and tables folders",
    }
    if len(study.table.variables.columns):
        answers["13b"] = "See Cohort"
    return answers
