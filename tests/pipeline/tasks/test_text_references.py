"""Texts against sacrebleu, rouge-score, jiwer and SQuAD 1.1's rules. All simulated."""

import logging
import re
import string
from collections import Counter
from functools import partial
from itertools import product, zip_longest

import jiwer
import numpy as np
import pytest
import simulated
from arrays import exactly, repeated, seen_value, weighed
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu.metrics import BLEU, CHRF

value = partial(seen_value, task="text")
WORDS = ["the", "The", "a", "an", "cat", "cats", "Cat", "running", "runs", "dog,", "(dog)", "it's", "3.5", "1,000", "naïve", "猫が", "—", ".", "\n", "co-op", "&amp;", "x\xa0y"]  # fmt: skip


class Corpus:
    """Up to three references a unit. Some texts are empty, and some answers missing."""

    def __init__(self, seed, size=14, most=3):
        random = np.random.default_rng(seed)
        longest, rate = (4, 0.6) if seed % 2 else (12, 0.25)  # short ones need smoothing

        def near(words):
            slipped = np.where(
                random.random(len(words)) < rate, random.choice(WORDS, len(words)), words
            )
            return " ".join(slipped[random.random(len(words)) < 0.85])

        bases = [random.choice(WORDS, random.integers(1, longest + 1)) for _ in range(size)]
        self.references = [
            [text for text in map(near, [base] * random.integers(1, most + 1)) if text.strip()]
            or [""]
            for base in bases
        ]
        self.answers = list(map(near, bases))
        self.references[0], self.references[1], self.references[2] = [""], [""], ["the"]
        self.answers[1:5] = "", "An.", "", ""
        self.missing = np.arange(size) == 4
        self.times = random.integers(0, 3, size)
        self.sample = simulated.answers(
            "text", self.references, [*self.answers[:4], None, *self.answers[5:]]
        )

    def readings(self, which="best"):
        """Without weights and with whole ones: our sample, and the rows that it stands for."""
        references = [texts[:1] if which == "first" else texts for texts in self.references]
        yield self.sample, references, self.answers
        yield (
            weighed(self.sample, self.times),
            repeated(references, self.times),
            repeated(self.answers, self.times),
        )


def squad_normal(text):
    text = "".join(mark for mark in text.lower() if mark not in string.punctuation)
    return " ".join(re.sub(r"\b(a|an|the)\b", " ", text).split())


def squad_f1(true, given, of_nothing):
    true, given = true.split(), given.split()
    if not (same := sum((Counter(true) & Counter(given)).values())):
        return of_nothing if true == given else 0
    precision, recall = same / len(given), same / len(true)
    return 2 * precision * recall / (precision + recall)


OVER_REFERENCES = {"best": max, "first": lambda scores: scores[0], "mean": np.mean}


@pytest.mark.parametrize("seed", range(4))
def test_answers_follow_squads_rules_and_a_missing_one_is_wrong(seed):
    corpus = Corpus(seed)
    for (which, pick), normalise, zero in product(OVER_REFERENCES.items(), (True, False), (0, 1)):
        spell = squad_normal if normalise else str
        for name, score in (
            ("exact_match", str.__eq__),
            ("token_f1", partial(squad_f1, of_nothing=zero)),
        ):
            scores = [
                pick([score(spell(text), spell(answer)) for text in texts])
                for texts, answer in zip(corpus.references, corpus.answers, strict=True)
            ]
            keys = {"references": which, "normalise": normalise, "zero_division": str(zero)}
            for weights in None, corpus.times / 3:
                expected = np.average(scores * ~corpus.missing, weights=weights)
                assert value(name, weighed(corpus.sample, weights), **keys) == exactly(expected)


def test_a_missing_answer_does_not_match_an_empty_reference():
    sample = simulated.answers("text", ["", "the"], [None, None])
    assert value("exact_match", sample) == value("token_f1", sample, zero_division="1") == 0


def check_sacrebleu(name, corpus, of_corpus, of_sentence, **keys):
    for sample, references, answers in corpus.readings(keys.get("references")):
        expected = of_corpus.corpus_score(answers, list(zip_longest(*references))).score
        assert value(name, sample, **keys) == exactly(expected)
        expected = np.mean(
            [score.score for score in map(of_sentence.sentence_score, answers, references)]
        )
        assert value(name, sample, over="sentences", **keys) == exactly(expected)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "keys",
    [{}, {"lowercase": True}, {"references": "first"}]
    + [{"tokenize": name} for name in ("intl", "none", "char", "zh")]
    + [{"smooth": name} for name in ("floor", "add-k", "none")],
    ids=str,
)
def test_bleu_agrees_with_sacrebleu(keys, seed):
    scorer = partial(
        BLEU,
        keys.get("lowercase", False),
        tokenize=keys.get("tokenize"),
        smooth_method=keys.get("smooth", "exp"),
    )
    check_sacrebleu("bleu", Corpus(seed), scorer(), scorer(effective_order=True), **keys)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "keys", [{}, {"word_order": 1}, {"word_order": 2}, {"lowercase": True}], ids=str
)
def test_chrf_agrees_with_sacrebleu(keys, seed):
    check_sacrebleu("chrf", Corpus(seed), CHRF(**keys), CHRF(**keys), **keys)


def test_sacrebleu_logs_nothing_about_tokenised_sentences(caplog):
    texts = [f"sentence {number} ends here ." for number in range(120)]
    with caplog.at_level(logging.INFO):
        assert value("bleu", simulated.answers("text", texts, texts)) == exactly(100)
    assert not caplog.records


@pytest.mark.parametrize(("seed", "stemming"), list(product(range(2), (False, True))))
def test_rouge_agrees_with_rouge_score(seed, stemming):
    corpus = Corpus(seed)
    kinds = {"rouge1": ("rouge_1", False), "rouge2": ("rouge_2", False), "rougeL": ("rouge_l", False), "rougeLsum": ("rouge_l", True)}  # fmt: skip
    scorer = RougeScorer(list(kinds), use_stemmer=stemming)
    rows = list(zip(corpus.references, corpus.answers, strict=True))
    scores = {
        "best": [[scorer.score_multi(texts, answer)] for texts, answer in rows],
        "first": [[scorer.score(texts[0], answer)] for texts, answer in rows],
        "mean": [[scorer.score(text, answer) for text in texts] for texts, answer in rows],
    }
    for which, (kind, (name, by_line)), weights in product(
        scores, kinds.items(), (None, corpus.times / 3)
    ):
        of_units = [np.mean([score[kind] for score in unit], axis=0) for unit in scores[which]]
        keys = {"references": which, "stemming": stemming, "by_line": by_line}
        sample = weighed(corpus.sample, weights)
        ours = [
            value(name, sample, measure=measure, **keys) for measure in ("precision", "recall", "f")
        ]
        assert ours == exactly(list(np.average(of_units, 0, weights)))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("name", ["wer", "cer"])
def test_error_rates_agree_with_jiwer(name, seed):
    rate = getattr(jiwer, name)
    clean = jiwer.Compose(
        [jiwer.ToLowerCase(), jiwer.RemovePunctuation(), lambda text: " ".join(text.split())]
    )
    for (sample, references, answers), normalise in product(
        Corpus(seed).readings("first"), (False, True)
    ):
        spell = clean if normalise else str
        pair = [spell(texts[0]) for texts in references], list(map(spell, answers))
        keys = {"references": "first", "normalise": normalise}
        assert value(name, sample, **keys) == exactly(rate(*pair))
        assert value(name, sample, over="sentences", **keys) == exactly(
            np.mean(list(map(rate, *pair)))
        )


def test_an_error_rate_takes_the_reference_that_needs_the_fewest_edits():
    sample = simulated.answers("text", [["a b c d", "a x"], ["p q r"]], ["a b c", "p q r"])
    assert value("wer", sample) == exactly(jiwer.wer(["a b c d", "p q r"], ["a b c", "p q r"]))


def test_the_mean_over_references_of_a_corpus_score_pools_their_counts():
    first, second, answers = (
        ["a b c d e", "p q r s"],
        ["a b c d x y z", "p r"],
        ["a b c d f", "p q r s"],
    )
    sample = simulated.answers("text", list(map(list, zip(first, second, strict=True))), answers)
    assert value("wer", sample, references="mean") == exactly(
        jiwer.wer(first + second, answers * 2)
    )
    expected = BLEU().corpus_score(answers * 2, [first + second]).score
    assert value("bleu", sample, references="mean") == exactly(expected)
