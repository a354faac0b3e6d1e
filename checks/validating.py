"""Running Great Expectations on a frame, with no project, no analytics and no silent error."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import great_expectations as gx
import pandas as pd
from great_expectations.data_context.data_context.context_factory import project_manager
from great_expectations.data_context.types import base


class SuiteError(Exception):
    """An expectation could not be evaluated, which Great Expectations reports as a failure."""


@cache
def _batches() -> Any:
    config = base.DataContextConfig(
        store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        analytics_enabled=False,
        progress_bars=base.ProgressBarsConfig(globally=False),
    )
    context = gx.data_context.EphemeralDataContext(config)
    with _active(context):
        frames = context.data_sources.add_pandas("studylock").add_dataframe_asset("frame")
        return context, frames.add_batch_definition_whole_dataframe("all")


@contextmanager
def _active(context: Any) -> Iterator[None]:
    """The active context is global, and a program that calls us may have one of its own."""
    previous = getattr(project_manager, "_ProjectManager__project", None)
    project_manager.set_project(context)
    try:
        yield
    finally:
        project_manager.set_project(previous)


def validate(
    frame: pd.DataFrame, expectations: Sequence[Any], detail: str, **about: Any
) -> tuple[Any, Any, list[Any]]:
    """The suite, its validation, and the result of each expectation in their order."""
    context, batches = _batches()
    for index, expectation in enumerate(expectations):
        expectation.meta = {**(expectation.meta or {}), "index": index}
    with _active(context):
        suite = gx.ExpectationSuite(expectations=list(expectations), **about)
        batch = batches.get_batch({"dataframe": frame})
        validation = batch.validate(suite, result_format=detail)
    results = validation.results
    for result in results:
        info = result.exception_info or {}
        for outcome in [info] if "raised_exception" in info else info.values():
            if outcome["raised_exception"]:
                raise SuiteError(outcome["exception_message"])
    if len(results) != len(expectations):
        raise SuiteError("not every expectation was evaluated")
    results.sort(key=lambda result: result.expectation_config.meta["index"])
    return suite, validation, results
