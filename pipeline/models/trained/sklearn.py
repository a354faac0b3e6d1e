"""The `sklearn` kind."""

from collections.abc import Iterator
from pkgutil import resolve_name
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from studylock.pipeline.datasets.population import Floats, Population
from studylock.pipeline.models.trained.kind import Learn, Learner
from studylock.specs.base import Name, Options, algorithm
from studylock.specs.datasets import ReadDataset
from studylock.specs.errors import suggest
from studylock.specs.models import Setting, Vectors
from studylock.specs.tasks import Task

ESTIMATOR_MODULE = "studylock.pipeline.models.trained.estimator"
# A protocol cannot name arbitrary code. The values are modules of sklearn.
CLASSIFIERS = {
    "AdaBoostClassifier": "ensemble",
    "DecisionTreeClassifier": "tree",
    "DummyClassifier": "dummy",
    "ExtraTreesClassifier": "ensemble",
    "GaussianNB": "naive_bayes",
    "GradientBoostingClassifier": "ensemble",
    "HistGradientBoostingClassifier": "ensemble",
    "KNeighborsClassifier": "neighbors",
    "LinearDiscriminantAnalysis": "discriminant_analysis",
    "LinearSVC": "svm",
    "LogisticRegression": "linear_model",
    "MLPClassifier": "neural_network",
    "MultinomialNB": "naive_bayes",
    "QuadraticDiscriminantAnalysis": "discriminant_analysis",
    "RandomForestClassifier": "ensemble",
    "RidgeClassifier": "linear_model",
    "SGDClassifier": "linear_model",
    "SVC": "svm",
}
REGRESSORS = {
    "AdaBoostRegressor": "ensemble",
    "BayesianRidge": "linear_model",
    "DecisionTreeRegressor": "tree",
    "DummyRegressor": "dummy",
    "ElasticNet": "linear_model",
    "ExtraTreesRegressor": "ensemble",
    "GradientBoostingRegressor": "ensemble",
    "HistGradientBoostingRegressor": "ensemble",
    "HuberRegressor": "linear_model",
    "KNeighborsRegressor": "neighbors",
    "KernelRidge": "kernel_ridge",
    "Lasso": "linear_model",
    "LinearRegression": "linear_model",
    "LinearSVR": "svm",
    "MLPRegressor": "neural_network",
    "RandomForestRegressor": "ensemble",
    "Ridge": "linear_model",
    "SGDRegressor": "linear_model",
    "SVR": "svm",
}
ESTIMATORS = CLASSIFIERS | REGRESSORS
PER_LABEL_PARAMETERS = ("class_weight", "priors", "class_prior")
WITHOUT_PROBABILITIES = ("LinearSVC", "RidgeClassifier", "SGDClassifier", "SVC", *REGRESSORS)


def _allowed(estimator: str) -> str:
    if estimator not in ESTIMATORS:
        raise ValueError(f"{estimator!r} is not allowed; {suggest(estimator, ESTIMATORS)}")
    return estimator


class SklearnModel(Learner):
    algorithm: int = algorithm(2)
    estimator: Annotated[str, AfterValidator(_allowed)]
    """One of a fixed list, so that a protocol cannot name arbitrary code. Another name gets the
    list in its error."""
    parameters: Options = Field(default_factory=dict)
    """The estimator's own."""
    features: Name | None = None
    """One of the dataset's named sets. By default, every feature."""
    standardise: bool = False
    """Scale features by the training fold's mean and standard deviation."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if {"random_state", "n_jobs"} & set(self.parameters):
            raise ValueError("use the model's `seed` for random_state, and --jobs for n_jobs")
        if self.reproduce is None:
            self.__dict__["reproduce"] = self.estimator.startswith("RandomForest")
        return self

    @property
    def is_regressor(self) -> bool:
        return self.estimator in REGRESSORS

    def can_answer(self, task: Task) -> bool:
        return task.has_numbers if self.is_regressor else task.has_labels

    @property
    def answer_in_words(self) -> str:
        if self.is_regressor:
            return f"{self.estimator} is a regressor, which predicts a number"
        return f"{self.estimator} is a classifier, which chooses a label"

    @property
    def label_parameters(self) -> dict[str, Any]:
        """The parameters that name a label, or hold a value for each."""
        if self.is_regressor:
            return {}
        return {
            name: value
            for name, value in self.parameters.items()
            if (name == "constant" and value is not None)
            or (name in PER_LABEL_PARAMETERS and isinstance(value, dict | list))
        }

    @property
    def vectors(self) -> Vectors:
        return "none" if self.estimator in WITHOUT_PROBABILITIES else "full"

    def learner(self) -> Learn:
        learn: Learn = resolve_name(f"{ESTIMATOR_MODULE}:learn")
        return learn

    def problem_in(self, setting: Setting) -> str | None:
        sets = setting.dataset.feature_sets if isinstance(setting.dataset, ReadDataset) else None
        if self.features and sets is not None and self.features not in sets:
            hint = suggest(self.features, sets)
            return f"{setting.name!r} has no set of `features` named {self.features!r}; {hint}"
        return super().problem_in(setting)

    def parameter_problems(self, labels: list[str]) -> Iterator[tuple[str, str]]:
        if problem := resolve_name(f"{ESTIMATOR_MODULE}:parameter_problem")(self, labels):
            yield "parameters", problem

    @property
    def latest_fix(self) -> str | None:
        if self.label_parameters:
            return f"`{min(self.label_parameters)}` now names labels, and not their positions"
        return None

    def inputs_of(self, population: Population, dataset: ReadDataset) -> Floats:
        return population.features[:, dataset.feature_sets.get(self.features or "", slice(None))]

    def normalised_on(self, training: list[str], everyone: list[str]) -> list[str]:
        return training if self.standardise else []
