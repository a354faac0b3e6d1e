"""How often the default intervals of the other metrics hold the truth, on simulated probabilities.

`make coverage` runs it. It prints the second table of statistics.md.
"""

from itertools import product

import numpy as np
from joblib import Parallel, delayed
from scipy import special
from simulated import bound, sample
from tqdm import tqdm

from studylock.pipeline.stats.intervals import intervals
from studylock.pipeline.stats.score import estimate
from studylock.specs.scoring import Scoring

STUDIES = 1_000
SIZES = [("subjects", n) for n in (5, 10, 30)] + [("units", n) for n in (50, 100, 400)]
SEPARATIONS, POSITIVE_SHARES, RUNS = (1.0, 2.5), (0.5, 0.2), (1, 3)
SCORING = Scoring()
# Each column's metric, and how the second model comes into it.
COLUMNS = {
    "ROC AUC": ("roc_auc", None),
    "Average precision": ("average_precision", None),
    "AURC": ("aurc", None),
    "Brier": ("brier", None),
    "NLL": ("nll", None),
    "Accuracy": ("accuracy", None),
    "Difference in ROC AUC": ("roc_auc", "minus"),
    "Ratio of accuracies": ("accuracy", "over"),
}


def simulate(random, kind, count, separation, share, runs):
    """Two models, whose runs share a unit's and a subject's difficulty."""
    sizes = random.integers(10, 91, count) if kind == "subjects" else np.ones(count, int)
    cluster = np.repeat(np.arange(count), sizes)
    truth = (random.random(len(cluster)) < share).astype(int)
    ease = 0.4 * random.normal(size=count)[cluster] + 0.8 * random.normal(size=len(truth))

    def model(gap):
        margins = gap / 2 + ease + 0.45 * random.normal(size=(runs, len(truth)))
        p = special.expit(gap * margins * (2 * truth - 1) + np.log(share / (1 - share)))
        vectors = np.stack([1 - p, p], axis=-1)
        return sample(truth, p > 0.5, 2, cluster if kind == "subjects" else None, vectors)

    return model(separation), model(0.85 * separation)


def true_values(*setting):
    sides = simulate(np.random.default_rng(0), "units", 2_000_000, *setting, 1)
    for metric, operation in COLUMNS.values():
        first, second = (estimate(bound(metric), side).estimate for side in sides)
        yield {None: first, "minus": first - second, "over": first / second}[operation]


def coverage(seed, size, separation, share, runs):
    random, truths = np.random.default_rng(seed), list(true_values(separation, share))
    tally = np.zeros((len(COLUMNS), 2))
    for _ in range(STUDIES):
        sides = simulate(random, *size, separation, share, runs)
        for row, truth, (metric, how) in zip(tally, truths, COLUMNS.values(), strict=True):
            used = sides[: 1 + bool(how)]
            [(low, high, *_)] = intervals(used, [bound(metric)], SCORING, how or "minus")
            row += (0, 0) if low is None else (low <= truth <= high, 1)
    return tally[:, 0] / tally[:, 1]


def main():
    cells = list(product(SIZES, SEPARATIONS, POSITIVE_SHARES, RUNS))
    tasks = (delayed(coverage)(seed, *cell) for seed, cell in enumerate(cells))
    done = Parallel(-1, return_as="generator")(tasks)
    shares = np.array(list(tqdm(done, total=len(cells), disable=None)))
    print(f"| Sample | {' | '.join(COLUMNS)} |\n|---{'|--:' * len(COLUMNS)}|")
    for size in SIZES:
        own = shares[[cell[0] == size for cell in cells]]
        print(f"| {size[1]} {size[0]} | {' | '.join(f'{each:.1%}' for each in own.min(0))} |")


if __name__ == "__main__":
    main()
