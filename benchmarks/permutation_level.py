"""How often each test gives p ≤ 0.05 for two equally good models, when simulated.

`make coverage` runs it. It prints a table of statistics.md.
"""

from itertools import product

import numpy as np
from joblib import Parallel, delayed
from simulated import bound, sample

from studylock.pipeline.stats.significance import mcnemar, of_jackknife, permutation
from studylock.specs.scoring import Bootstrap, Scoring

STUDIES = 2_000
SETTINGS = {
    "200 units": (200, 1, (1, 1)),
    "200 units, 5 runs each": (200, 1, (5, 5)),
    "200 units, 5 runs against 1": (200, 1, (5, 1)),
    "10 subjects": (10, 30, (1, 1)),
    "30 subjects": (30, 30, (1, 1)),
    "30 subjects, 5 runs each": (30, 30, (5, 5)),
}


def simulate(random, count, size, runs, luck=0, lead=0):
    """Each model has subjects and units that suit it, the same ones in each of its runs.

    `luck` is the spread of a seed's effect on a whole run, for both models or for each.
    `lead` is the first model's advantage.
    """
    cluster = np.repeat(np.arange(count), size)
    truth, ease = random.integers(0, 3, len(cluster)), random.normal(1, 1, len(cluster))
    for own, skill, sd in zip(runs, (lead, 0), np.broadcast_to(luck, 2), strict=True):
        suits = 0.7 * random.normal(size=count)[cluster] + 0.5 * random.normal(size=len(truth))
        noise = 0.5 * random.normal(size=(own, len(truth))) + sd * random.normal(size=(own, 1))
        wrong = (truth + random.integers(1, 3, (own, len(truth)))) % 3
        choices = np.where(skill + ease + suits + noise > 0, truth, wrong)
        yield sample(truth, choices, 3, cluster if size > 1 else None)


def level(seed, setting, metric, test=permutation, studies=STUDIES):
    """With no metric, of McNemar's test on all rows, as if each were independent."""
    random, found = np.random.default_rng(seed), 0
    for study in range(studies):
        sides = list(simulate(random, *setting))
        if metric:
            scoring = Scoring(bootstrap=Bootstrap(replicates=199, seed=study))
            found += test(sides, bound(metric), scoring) <= 0.05
        else:
            rows = np.arange(len(sides[0])) % len(sides[1])
            found += mcnemar(sides[0].correct, sides[1].correct[rows]) <= 0.05
    return found / studies


def main():
    metrics = list(enumerate(["accuracy", "macro_f1"]))  # both tests see the same studies
    columns = [(*metric, test) for test in (permutation, of_jackknife) for metric in metrics]
    columns.append((2, None))
    cells = product(enumerate(SETTINGS.values()), columns)
    work = (delayed(level)(3 * row + seed, setting, *how) for (row, setting), (seed, *how) in cells)
    found = iter(Parallel(-1)(work))
    print(
        "| Sample | Permutation: accuracy | Macro-F1 | Jackknife: accuracy | Macro-F1 | McNemar |"
    )
    print("|---|--:|--:|--:|--:|--:|")
    for name in SETTINGS:
        print(f"| {name} | {' | '.join(f'{next(found):.1%}' for _ in columns)} |")


if __name__ == "__main__":
    main()
