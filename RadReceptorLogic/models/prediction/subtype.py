"""The St Gallen (2011) surrogate subtype, where biopsy results and validated calls leave only one."""

import itertools
from collections.abc import Iterable, Iterator, Mapping

from RadReceptorLogic.models.prediction.result import Prediction

TARGETS = ("ER", "PR", "HER2", "Ki67", "HR", "TN")


def st_gallen_subtype(biopsy: Mapping[str, bool], predictions: Iterable[Prediction] = ()) -> str | None:
    """Name the subtype and what it rests on. A biopsy overrules a call, and only stable calls count."""
    known = [(target, result) for target, result in biopsy.items() if target in TARGETS]
    if subtype := _only_subtype(known):
        return f"{subtype} (by biopsy)"
    possible = list(_states(known))
    calls = [
        (one["target"], one["level"] == "above")
        for one in predictions
        if one["status"] == "call"
        and (one["stability"] is None or one["stability"]["stable"])
        and len({state.get(one["target"]) for state in possible}) > 1
    ]
    if subtype := _only_subtype(known + calls):
        predicted = ", ".join(dict.fromkeys(target for target, _ in calls)).replace("Ki67", "Ki-67")
        return f"{subtype} ({predicted} predicted from MRI{', the rest by biopsy' if known else ''})"
    return None


def _only_subtype(facts: list[tuple[str, bool]]) -> str | None:
    subtypes = set(map(_subtype, _states(facts)))
    return subtypes.pop() if len(subtypes) == 1 else None


def _states(facts: list[tuple[str, bool]]) -> Iterator[dict[str, bool]]:
    """Yield every set of results that agrees with the facts."""
    states = itertools.starmap(_results, itertools.product((False, True), repeat=4))
    return (state for state in states if all(state[target] == result for target, result in facts))


def _results(er: bool, pr: bool, her2: bool, ki67: bool) -> dict[str, bool]:
    return {"ER": er, "PR": pr, "HER2": her2, "Ki67": ki67, "HR": er or pr, "TN": not (er or pr or her2)}


def _subtype(state: dict[str, bool]) -> str:
    if not state["HR"]:
        return "HER2-positive, non-luminal" if state["HER2"] else "Triple-negative"
    if state["HER2"]:
        return "Luminal B, HER2-positive"
    return "Luminal B, HER2-negative" if state["Ki67"] else "Luminal A"
