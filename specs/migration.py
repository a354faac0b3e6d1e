"""Terms that were frozen before a key existed get the value that was then in force."""

from copy import deepcopy

from studylock.specs.terms import Terms


def migrated(frozen: Terms) -> Terms:
    terms = deepcopy(frozen)
    for dataset in _mappings(terms.get("datasets")):
        dataset.setdefault("ids", "shown")
        if dataset.get("kind") != "log":
            dataset.setdefault("algorithm", 1)
    for model in _mappings(terms.get("models")):
        model.setdefault("algorithm", 1)
        validity = model.get("probabilities")
        if isinstance(validity, dict) and validity.get("invalid") == "exclude":
            validity.setdefault("max_invalid_share", 1.0)
    scoring = terms.get("scoring")
    if isinstance(scoring, dict):
        scoring.setdefault("runs", "fixed")
        if isinstance(intervals := scoring.setdefault("intervals", {}), dict):
            intervals.setdefault("method", "percentile")
    return terms


def _mappings(section: object) -> list[Terms]:
    """The mappings in a section. Anything else is damage, which validation reports later."""
    parts = section.values() if isinstance(section, dict) else ()
    return [part for part in parts if isinstance(part, dict)]
