"""Executing folds: in this process, in parallel processes, or on a Dask cluster."""

import warnings
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from itertools import islice
from platform import python_version
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from studylock.pipeline.models.trained.fold import FoldData, Prediction
from studylock.pipeline.models.trained.kind import Learner
from studylock.specs.errors import RunError, StudylockError
from studylock.specs.libraries import require_extra

Task = tuple[int, Learner, FoldData, bool]
Result = tuple[int, Prediction, dict[str, str]]


def execute_one(tag: int, model: Learner, data: FoldData, simulated: bool) -> Result:
    stand_in = _nearest_centroid if data.labels else _least_squares
    learn = stand_in if simulated else model.learner()
    try:
        with threadpool_limits(1):  # so that the number of cores changes no sum
            prediction = learn(model, data)
    except StudylockError:
        raise
    except Exception as error:
        raise RunError(f"A fold of the {model.kind} model failed: {error!r}") from error
    libraries = (Learner if simulated else model).libraries
    versions = {"python": python_version(), **{name: version(name) for name in libraries}}
    return tag, prediction, versions


def _nearest_centroid(model: Learner, data: FoldData) -> Prediction:
    """Takes the place of every classifier in a rehearsal."""
    training, test = np.nan_to_num(data.training.inputs), np.nan_to_num(data.test)
    spread = training.std(0) + 1e-9
    closeness = np.full((len(test), data.label_count), -np.inf)
    for label in np.unique(data.training.truths):
        centre = training[data.training.truths == label].mean(0)
        closeness[:, label] = -np.linalg.norm((test - centre) / spread, axis=1)
    probabilities = np.exp(closeness - closeness.max(1, keepdims=True))
    probabilities /= probabilities.sum(1, keepdims=True)
    exported = probabilities if model.vectors == "full" else None
    return Prediction(probabilities.argmax(1), exported, {"stand_in": "nearest centroid"})


def _least_squares(model: Learner, data: FoldData) -> Prediction:
    """Takes the place of every regressor in a rehearsal."""
    training, test = np.nan_to_num(data.training.inputs), np.nan_to_num(data.test)
    centre, mean = training.mean(0), data.training.truths.mean()
    slopes, *_ = np.linalg.lstsq(training - centre, data.training.truths - mean)
    return Prediction((test - centre) @ slopes + mean, None, {"stand_in": "least squares"})


def execute(tasks: Iterable[Task], jobs: int, scheduler: str | None) -> Iterator[Result]:
    """Yields results as they finish, in any order. Each carries its task's tag."""
    if scheduler:
        return _on_cluster(iter(tasks), scheduler)
    from joblib import Parallel, delayed

    parallel = Parallel(jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None)
    return parallel(delayed(execute_one)(*task) for task in tasks)  # type: ignore[no-any-return]


def _on_cluster(tasks: Iterator[Task], scheduler: str) -> Iterator[Result]:
    require_extra("dask", "distributed")
    from distributed import Client, KilledWorker, as_completed

    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RunError(
            f"Cannot reach the Dask scheduler at {scheduler}: {error}. "
            "Check --scheduler, or leave it out to run here."
        ) from None

    def submit(count: int) -> list[Any]:
        # A fold's data travels inside its task, so the scheduler can send it to another worker.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return [client.submit(execute_one, *task, pure=False) for task in islice(tasks, count)]

    with client:
        threads = max(1, sum(client.nthreads().values()))
        running = as_completed(submit(2 * threads), loop=client.loop)
        for future in running:
            try:
                yield future.result()
            except KilledWorker as error:
                raise RunError(f"A fold keeps killing its Dask worker: {error}") from None
            running.update(submit(1))


def version_changes(then: dict[str, str], now: dict[str, str]) -> str:
    changed = [
        f"{name} {then.get(name)} against {now.get(name)}"
        for name in sorted(then.keys() | now.keys())
        if then.get(name) != now.get(name)
    ]
    return f"libraries differ: {', '.join(changed)}" if changed else "library versions are the same"
