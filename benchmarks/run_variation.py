"""The level and the power of a comparison between models with several runs, when simulated.

`make coverage` runs it. It prints the last table of statistics.md.
"""

from itertools import product

import numpy as np
from joblib import Parallel, delayed
from permutation_level import simulate
from simulated import bound

from studylock.pipeline.stats.intervals import intervals
from studylock.pipeline.stats.significance import permutation
from studylock.specs.scoring import Scoring

STUDIES, FEWER = 2_000, 500
UNITS = 400
RUNS = [(2, 2), (3, 3), (5, 5), (10, 10), (2, 10), (5, 1)]
LUCK = {"none": 0, "6 points": 0.27, "6 points in one model": (0.27, 0)}
"""By the standard deviation that seeds add to a run's accuracy."""
LEAD = 0.5  # about ten points


def shares(seed, runs, luck, lead=0, treated_as="random", studies=STUDIES):
    """How often p ≤ 0.05, and how often the 95% interval leaves out 0."""
    random, found = np.random.default_rng(seed), np.zeros(2)
    for study in range(studies):
        sides = list(simulate(random, UNITS, 1, runs, luck, lead))
        terms = {"runs": treated_as, "bootstrap": {"replicates": 199, "seed": study}}
        scoring = Scoring.model_validate(terms | {"intervals": {"method": "jackknife"}})
        statistic = bound("accuracy")
        [interval] = intervals(sides, [statistic], scoring)
        found += (
            permutation(sides, statistic, scoring) <= 0.05,
            not interval.low < 0 < interval.high,
        )
    return found / studies


def main():
    rows = [*product(RUNS, list(LUCK)[:2]), *product(RUNS[:3], list(LUCK)[2:])]
    columns = [(0, "random", STUDIES), (LEAD, "random", FEWER), (0, "fixed", FEWER)]
    jobs = (
        delayed(shares)(seed, runs, LUCK[luck], *column)
        for seed, (runs, luck) in enumerate(rows)
        for column in columns
    )
    found = iter(Parallel(-1)(jobs))
    print("| Runs | Seeds' sd | False alarms | The interval's | Power | False alarms if `fixed` |")
    print("|---|---|--:|--:|--:|--:|")
    for (ours, theirs), luck in rows:
        equal, better, fixed = next(found), next(found), next(found)
        cells = " | ".join(f"{share:.1%}" for share in (*equal, better[0], fixed[0]))
        print(f"| {ours} and {theirs} | {luck} | {cells} |")


if __name__ == "__main__":
    main()
