"""Simulated studies, each in a shape that the report must fit."""

from pathlib import Path

import numpy as np
import pandas as pd
from samples import start, write

LONG = "a_very_long_name_that_many_share_"
CHINESE = [
    "账单和退款问题以及其他相关咨询一",
    "账单和退款问题以及其他相关咨询二",
    "网络中断",
    "Modèle ą Ж",
]


def recorded(frame, protocol):
    Path("study").mkdir(exist_ok=True)
    frame.to_csv("study/log.csv", index=False)
    write("study/protocol.yaml", "format: 1\ntitle: Modèle, simulated\n" + protocol)
    start()
    return Path("study")


def binary(scoring="{}"):
    """With vectors at the NLL's floor, gaps, subjects, latencies and costs."""
    random = np.random.default_rng(0)
    truth = random.random(400) < 0.3
    p = (1 / (1 + np.exp(-random.normal(2 * truth - 1.2, 1.2)))).round(3)
    p[:6], p[6] = 1 - truth[:6], 0.7
    choice = np.where(p > 0.45, "spam", "ham").astype(object)
    choice[10:13], p[20:22] = None, np.nan
    columns = {
        "truth": np.where(truth, "spam", "ham"),
        "choice": choice,
        "p": p,
        "who": np.arange(400) // 25,
    }
    frame = pd.DataFrame(columns | {"s": random.random(400).round(2), "usd": 0.001})
    fields = (
        "truth: truth, choice: choice, probability: p, subject: who, latency_s: s, cost_usd: usd"
    )
    model = f"kind: log, path: log.csv, positive: spam, probabilities: {{invalid: exclude}}, fields: {{{fields}}}"
    return recorded(
        frame,
        f"datasets: {{mail: {{labels: [spam, ham]}}}}\nmodels: {{filter: {{{model}}}}}\nscoring: {scoring}\n",
    )


def two_models():
    random, labels = (
        np.random.default_rng(1),
        np.array([*CHINESE, *(f"{LONG}{n}_and_an_ending" for n in range(6))]),
    )
    truth = random.integers(10, size=2000)
    guesses = {
        name: labels[np.where(random.random(2000) < skill, truth, random.integers(10, size=2000))]
        for name, skill in (("old", 0.8), ("new", 0.9))
    }
    models = "".join(
        f"  {LONG}{name}: {{kind: log, path: log.csv, fields: {{truth: truth, choice: {name}}}}}\n"
        for name in guesses
    )
    pair = f"{{kind: differences, status: confirmatory, pairs: [[{LONG}new, {LONG}old]], test: mcnemar}}"
    protocol = f"datasets: {{d: {{labels: [{', '.join(labels)}]}}}}\nmodels:\n{models}analyses: {{gain: {pair}}}\n"
    return recorded(pd.DataFrame({"truth": labels[truth], **guesses}), protocol)


def many_labels():
    random = np.random.default_rng(2)
    truth = np.arange(10_000) % 1000
    choice = np.where(
        random.random(10_000) < 0.8, truth, (truth + random.integers(1, 4, 10_000)) % 1000
    )
    frame = pd.DataFrame(
        {"truth": truth, "choice": choice, "top": random.random(10_000), "who": truth % 7}
    )
    fields = "{truth: truth, choice: choice, confidence: top, subject: who}"
    return recorded(
        frame,
        f"datasets: {{d: {{labels: 0..999}}}}\nmodels: {{m: {{kind: log, path: log.csv, fields: {fields}}}}}\n",
    )
