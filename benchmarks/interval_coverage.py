"""How often the default 95% intervals hold the truth, on simulated decisions.

Run it as `make coverage`. It prints the table of statistics.md, and fails below 90%.
"""

import sys
from itertools import product

import numpy as np
from joblib import Parallel, delayed
from simulated import bound, sample
from tqdm import tqdm

from studylock.pipeline.stats.intervals import intervals
from studylock.specs.scoring import Scoring

STUDIES = 2_000
SIZES = [("subjects", n) for n in (2, 3, 5, 10, 30)] + [("units", n) for n in (20, 50, 100, 400)]
ACCURACIES = (0.6, 0.8, 0.95, 0.99)
LABEL_SHARES = ([0.5, 0.5], [0.85, 0.15], [0.3, 0.25, 0.2, 0.15, 0.1])
CORRELATIONS = (0.05, 0.2)  # between two units of one subject
SCORING = Scoring()
STATISTICS = [bound("accuracy"), bound("macro_f1")]


def simulate(random, kind, count, accuracy, shares, correlation):
    """Two models on the same units. The second redoes some of the first's decisions, less well."""
    sizes = random.integers(10, 91, count) if kind == "subjects" else np.ones(count, int)
    cluster, labels = np.repeat(np.arange(count), sizes), len(shares)
    truth = random.choice(labels, len(cluster), p=shares)

    def decide(rate):
        strength = 1 / correlation - 1
        right = (
            random.random(len(truth))
            < random.beta(rate * strength, (1 - rate) * strength, count)[cluster]
        )
        return np.where(right, truth, (truth + random.integers(1, labels, len(truth))) % labels)

    first = decide(accuracy)
    second = np.where(random.random(len(truth)) < 0.3, decide(accuracy - 0.1), first)
    clusters = cluster if kind == "subjects" else None
    return [sample(truth, [each], labels, clusters) for each in (first, second)]


def true_scores(accuracy, shares):
    shares, wrong = np.array(shares), 1 - accuracy
    hits, false = shares * accuracy, (1 - shares) * wrong / (len(shares) - 1)
    sums = 1e9 * np.concatenate([hits, shares - hits, false])
    return np.array([metric.value(sums) for metric in STATISTICS])


def coverage(seed, size, accuracy, shares, correlation):
    """For each of four scores, the studies whose interval held the truth and that had one."""
    random, first = np.random.default_rng(seed), true_scores(accuracy, shares)
    truths = [*first, *(first - true_scores(accuracy - 0.03, shares))]
    tally = np.zeros((4, 2))
    for _ in range(STUDIES):
        samples = simulate(random, *size, accuracy, shares, correlation)
        found = intervals(samples[:1], STATISTICS, SCORING) + intervals(
            samples, STATISTICS, SCORING
        )
        for row, truth, (low, high, *_) in zip(tally, truths, found, strict=True):
            row += (0, 0) if low is None else (low <= truth <= high, 1)
    return tally


def main():
    cells = [
        cell
        for cell in product(SIZES, ACCURACIES, LABEL_SHARES, CORRELATIONS)
        if cell[0][0] == "subjects" or cell[3] == CORRELATIONS[0]
    ]
    tasks = (delayed(coverage)(seed, *cell) for seed, cell in enumerate(cells))
    tallies = np.array(
        list(tqdm(Parallel(-1, return_as="generator")(tasks), total=len(cells), disable=None))
    )
    print(
        "| Sample | Accuracy | Macro-F1 | Difference in accuracy | Difference in macro-F1 "
        "| Macro-F1 withheld |"
    )
    print("|---|--:|--:|--:|--:|--:|")
    lowest = 1.0
    for size in SIZES:
        own = tallies[[cell[0] == size for cell in cells]]
        columns = []
        for held, given in own.transpose(1, 2, 0):
            shares = held[given >= 100] / given[given >= 100]  # fewer would say little
            columns.append(f"{shares.min():.1%} to {shares.max():.1%}")
            lowest = min(lowest, shares.min())
        withheld = 1 - own[:, 1, 1].mean() / STUDIES
        print(f"| {size[1]} {size[0]} | {' | '.join(columns)} | {withheld:.0%} |")
    sys.exit(bool(lowest < 0.9))


if __name__ == "__main__":
    main()
