"""A study's gates as pytest tests."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import pytest

from studylock import api
from studylock.reports.terminal.verdict import describe
from studylock.specs.registry import built_in


def gate_tests(study: str | Path, **options: Any) -> Callable[[str], None]:
    """`test_study = gate_tests("study")` gives one test for each gate. Options are `audit`'s."""
    audited = cache(lambda: api.audit(study, **options))

    @pytest.mark.parametrize("gate", list(built_in("gates")))
    def test(gate: str) -> None:
        result = next(result for result in audited().gates if result.gate == gate)
        if result.status == "not_applicable":
            pytest.skip("the protocol gives this gate nothing to do")
        if result.blocks:
            lines = [line for finding in result.findings for line in describe(finding)]
            pytest.fail("\n".join(lines), pytrace=False)

    return test
