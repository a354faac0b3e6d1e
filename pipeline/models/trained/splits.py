"""Split rules: which subjects each fold tests, validates and trains on."""

import warnings
from dataclasses import dataclass, replace

import numpy as np

from studylock.pipeline.datasets.population import Population
from studylock.pipeline.models.trained.kind import Learner
from studylock.specs import limits
from studylock.specs.datasets import Split
from studylock.specs.errors import InputError, some
from studylock.specs.hashing import natural_key


@dataclass(frozen=True)
class Fold:
    fold: int
    test_subjects: list[str]
    training_subjects: list[str]
    validation_subjects: list[str]
    normalisation_subjects: list[str]
    run: str | None = None


def make_folds(population: Population, split: Split, model: Learner) -> list[Fold]:
    everyone = sorted(set(population.subjects or population.units), key=natural_key)
    folds = []
    for run in model.each_run:
        groups = _test_groups(population, split, everyone, model.for_run(run).first_seed)
        for number, test in enumerate(groups, 1):
            folds.append(replace(fold_for(number, test, everyone, model), run=run))
    return folds


def fold_for(number: int, test: list[str], everyone: list[str], model: Learner) -> Fold:
    """The roles that the protocol gives to everyone else, once the test subjects are known."""
    tested = set(test)
    others = [subject for subject in everyone if subject not in tested]
    validation = model.validated_on(test, others)
    training = [subject for subject in others if subject not in validation]
    if not training:
        raise InputError(
            f"Fold {number} has no subject left to train on. "
            "Add subjects, or choose another `split`."
        )
    return Fold(number, test, training, validation, model.normalised_on(training, everyone))


def _test_groups(
    population: Population, split: Split, everyone: list[str], seed: int
) -> list[list[str]]:
    subjects = np.array(population.subjects or population.units)
    if population.held_out is not None:
        tested = set(subjects[population.held_out].tolist())
        if both := sorted(tested & set(subjects[~population.held_out].tolist()), key=natural_key):
            raise InputError(
                f"The fixed split has subjects on both sides: {some(both)}. "
                "Keep the rows of each on one side, or split by `test_subjects`."
            )
        return [[subject for subject in everyone if subject in tested]]
    if split.folds is None:
        if len(everyone) > limits.FOLDS:
            raise InputError(
                f"Leaving out each of {len(everyone):,} subjects passes the limit of "
                f"{limits.FOLDS:,} folds. Use `split: {{rule: group_k_fold, folds: 5}}`."
            )
        return [[subject] for subject in everyone]
    if split.folds > len(everyone):
        raise InputError(
            f"{split.folds} folds need as many subjects, and there are {len(everyone)}. "
            "Lower `folds`."
        )
    from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

    rank = {subject: index for index, subject in enumerate(everyone)}
    ranks = np.array([rank[subject] for subject in subjects])
    # A splitter sorts the groups, and pandas would give it numeric ids as numbers.
    ids = ranks if all(map(str.isdigit, everyone)) else subjects
    if split.rule == "group_k_fold":
        folds = GroupKFold(split.folds).split(ranks, groups=ranks)
    elif split.rule == "k_fold" and population.subjects:
        folds = GroupKFold(split.folds, shuffle=True, random_state=seed).split(ranks, groups=ids)
    elif split.rule == "k_fold":
        folds = KFold(split.folds, shuffle=True, random_state=seed).split(ranks)
    elif np.bincount(population.codes).max() < split.folds:
        raise InputError(
            f"{split.folds} stratified folds need a label with as many units. Lower `folds`."
        )
    elif population.subjects:
        splitter = StratifiedGroupKFold(split.folds, shuffle=True, random_state=seed)
        folds = splitter.split(ranks, population.codes, ids)
    else:
        splitter = StratifiedKFold(split.folds, shuffle=True, random_state=seed)
        folds = splitter.split(ranks, population.codes)
    with warnings.catch_warnings(action="ignore"):  # a rare label need not be in every fold
        groups = [[everyone[index] for index in np.unique(ranks[rows])] for _, rows in folds]
    if not all(groups):
        raise InputError(
            f"With the seed {seed}, a stratified fold has no subject. Use fewer folds."
        )
    return groups
