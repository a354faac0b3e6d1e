"""How often each task's default 95% intervals hold the truth, on samples of independent units.

Run it as `make coverage`, or give words of the settings to simulate only those. It prints a table
for the docs, and fails below 93%. Samples are drawn from one large population, whose own score is
the truth.
"""

import sys
from functools import partial

import numpy as np
import simulated
from numpy.random import Generator
from scipy.special import expit
from simulated import bound
from tqdm import tqdm

from studylock.pipeline.stats.intervals import intervals
from studylock.pipeline.stats.sample import Sample
from studylock.pipeline.stats.score import estimate
from studylock.specs.scoring import Scoring

STUDIES = 2_000
SIZES = (50, 400)
NUMBERS, STRUCTURES = 200_000, 5_000  # units in a population
WANTED = 0.93
SCORING = Scoring()


def regression(errors, random, size=NUMBERS):
    """Errors have half the truths' standard deviation."""
    truth, error = random.normal(0, 1, size), errors(random, size=size)
    population = Sample.of(
        {"truth": truth, "prediction": truth + (error - error.mean()) / error.std() / 2}
    )
    names = ("rmse", "mae", "r2", "pearson", "spearman", "kendall")
    return population, {name: bound(name, task="regression") for name in names}


def judged(random, size=NUMBERS):
    """Most grades are high, and a few are very low."""
    scores = 1 + random.binomial(9, random.beta(3, 1, size))
    metric = bound("mean_score", task="graded", graded_on=(1, 10))
    return simulated.grades([scores], 10), {"mean_score": metric}


def programs(random, size=STRUCTURES):
    """Ten runs. Most problems are nearly always solved, or nearly never."""
    passes = random.random((10, size)) < random.beta(0.4, 0.5, size)
    metrics = {f"pass_at_k, k = {k}": bound("pass_at_k", task="graded", k=k) for k in (1, 5)}
    return simulated.grades(passes), metrics


def weighted(random, size=NUMBERS):
    """The weights are log-normal, and heavier units are harder."""
    logs, truth = random.normal(0, 0.75, size), random.integers(0, 2, size)
    choice = np.where(random.random(size) < expit(1.7 - logs / 2), truth, 1 - truth)
    population = simulated.sample(truth, [choice], 2).with_columns(sample_weight=np.exp(logs))
    return population, {"accuracy": bound("accuracy")}


def _f1s(task, **changes):
    return {name: bound(name, task=task, **changes) for name in ("micro_f1", "macro_f1")}


def sets(random, size=STRUCTURES):
    """Six labels, on 40% to 10% of the units. A hard unit is hard for all of them."""
    has = random.random((size, 6)) < [0.4, 0.3, 0.25, 0.2, 0.15, 0.1]
    given = has ^ (random.random(has.shape) < random.beta(1, 7, (size, 1)))
    labels = list("abcdef")
    population = simulated.answers("multi_label", has.tolist(), given.tolist(), labels)
    return population, _f1s("multi_label")


def entities(random, size=STRUCTURES):
    """Four uneven types, and about two entities a sentence."""
    types, truths, predictions = ["LOC", "PER", "ORG", "MISC"], [], []
    for _ in range(size):
        tags = ["O"]
        for name in random.choice(types, random.poisson(2), p=[0.4, 0.3, 0.2, 0.1]):
            tags += [f"B-{name}", *[f"I-{name}"] * random.integers(3), "O", "O"]
        slips = random.choice(["O", *(f"B-{name}" for name in types)], len(tags))
        truths.append(tags)
        predictions.append(np.where(random.random(len(tags)) < random.beta(1, 11), slips, tags))
    population = simulated.answers("spans", truths, [tags.tolist() for tags in predictions], types)
    return population, _f1s("spans", classes="present")


def texts(names, length, slips, random, size=STRUCTURES):
    """Words follow Zipf's law. Each text has its own rate of wrong and of dropped words."""
    words = ["".join(random.choice(list("aeioubdfgklmnprst"), 5)) for _ in range(500)]
    shares = 1 / np.arange(1, 501)
    draw = partial(random.choice, np.array(words), p=shares / shares.sum())
    truths, predictions = [], []
    for count in 1 + random.negative_binomial(3, 3 / (2 + length), size):
        true, rate = draw(count), random.beta(*slips)
        given = np.where(random.random(count) < rate, draw(count), true)
        truths.append(" ".join(true))
        predictions.append(" ".join(given[random.random(count) > rate / 4]))
    population = simulated.answers("text", truths, predictions)
    return population, {name: bound(name, task="text") for name in names}


def queries(random, size=STRUCTURES):
    """Thirty documents with three grades, of which some are not retrieved."""
    truths, predictions = [], []
    for _ in range(size):
        grades = random.binomial(2, random.beta(1, 12), 30)
        grades[0] = max(grades[0], 1)
        scores = random.gamma(2, 0.6) * grades + random.normal(0, 1, 30)
        truths.append({f"d{place}": grade for place, grade in enumerate(grades.tolist())})
        predictions.append({f"d{place}": scores[place] for place in np.argsort(-scores)[:20]})
    population = simulated.answers("ranking", truths, predictions)
    return population, {name: bound(name, task="ranking") for name in ("ndcg", "map", "mrr")}


SETTINGS = {
    "Regression, normal errors": partial(regression, Generator.normal),
    "Regression, skewed errors (gamma, shape 2)": partial(
        regression, partial(Generator.gamma, shape=2)
    ),
    "Regression, heavy tails (t, 5 degrees)": partial(
        regression, partial(Generator.standard_t, df=5)
    ),
    "Grades from 1 to 10": judged,
    "Programs, 10 runs": programs,
    "Sets of 6 labels": sets,
    "Entities of 4 types": entities,
    "Short answers": partial(texts, ("exact_match", "token_f1"), 3, (0.3, 0.9)),
    "Translations": partial(texts, ("bleu", "chrf", "rouge_l"), 18, (3, 5)),
    "Transcripts": partial(texts, ("wer",), 18, (0.7, 10)),
    "Rankings": queries,
    "Classification, with sample weights": weighted,
}


def drawn(population, size, random):
    """Units with all of their runs. They share the population's `memo`, so none is rescored."""
    runs = len(population.runs) or 1
    units = len(population) // runs
    rows = random.integers(0, units, size) + units * np.arange(runs)[:, None]
    return population.take(rows.ravel()).with_columns(units=np.tile(np.arange(size), runs))


def coverage(population, metric, size, random):
    """Of the intervals that are not marked, the share that held the truth; and the share marked."""
    population = metric.metric.rows(population, metric.convention)
    truth, held = estimate(metric, population).estimate, []
    for _ in range(STUDIES):
        [interval] = intervals([drawn(population, size, random)], [metric], SCORING)
        if not interval.problem:
            held.append(interval.low <= truth <= interval.high)
    return np.mean(held) if len(held) >= 100 else np.nan, 1 - len(held) / STUDIES


def cell(share, marked):
    if np.isnan(share):
        return "marked"
    text = f"**{share:.1%}**" if share < WANTED else f"{share:.1%}"
    return f"{text} ({marked:.0%} marked)" if marked >= 0.005 else text


def main():
    lines = [f"| Setting | Metric | {' | '.join(f'{size} units' for size in SIZES)} |"]
    lines.append("|---|---|" + "--:|" * len(SIZES))
    shares = []
    for seed, (setting, simulate) in enumerate(tqdm(SETTINGS.items(), disable=None)):
        if sys.argv[1:] and not any(word in setting for word in sys.argv[1:]):
            continue
        population, metrics = simulate(np.random.default_rng(seed))
        for name, metric in metrics.items():
            results = [
                coverage(population, metric, size, np.random.default_rng([seed, size]))
                for size in SIZES
            ]
            shares += [share for share, _ in results]
            cells = " | ".join(cell(*result) for result in results)
            lines.append(f"| {setting} | `{name}` | {cells} |")
    print("\n".join(lines))
    sys.exit(bool(np.nanmin(shares) < WANTED))


if __name__ == "__main__":
    main()
