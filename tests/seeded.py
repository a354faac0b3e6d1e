"""What pandas and statsmodels make of the study with runs and slices."""

from samples import (
    audit_with,
    repeated_frame,
)
from sklearn import metrics as sk
from statsmodels.stats.contingency_tables import mcnemar

FRAME = repeated_frame().assign(right=lambda f: f.truth == f.choice)
NEW, OLD = (FRAME[FRAME.model == each] for each in ("new", "old"))
OURS, THEIRS = (each.groupby("seed").right.mean() for each in (NEW, OLD))
GERMAN, FIRST = NEW[NEW.language == "de"], NEW[NEW.seed == 0]
AGAINST = "metric: accuracy, minus: {model: old}"
TESTED = "metric: p_value, minus: {model: old}"


def p_value(language):
    first, second = (f[(f.seed == 0) & f.language.isin(language)].right for f in (NEW, OLD))
    return mcnemar(sk.confusion_matrix(first, second, labels=[True, False])).pvalue


def judged(study, *claims):
    return audit_with(study, [f"{{id: c{i}, model: new, {each}}}" for i, each in enumerate(claims)])
