"""A text for each unit, against one or more references, which are stored as a JSON list.

sacrebleu, rouge-score and jiwer tokenise, count and align. Their results become statistics here.
"""

import ast
import json
import re
import string
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache, partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from studylock.pipeline.metrics.scales import in_points, rescaled
from studylock.pipeline.stats.metric import NOT_NEGATIVE, SHARE, Metric, of_mean, quotient
from studylock.pipeline.stats.sample import Array, Sample, ratio
from studylock.pipeline.tasks import EVERY_ROW, GENERAL, metrics_in
from studylock.specs.scoring import Convention, References
from studylock.specs.tasks import Labelled, Structure, Task, Worst

Count = Callable[..., Sequence[float]]
"""From a list of references, a prediction and any settings, to that unit's statistics."""
PUNCTUATION = str.maketrans("", "", string.punctuation)
PRINTED_LIST = re.compile(r"""(?s)\[\s*['"].*['"]\s*\]|\(['"].*(?:, ['"].*['"]|['"],)\)""")
BRACKETED = re.compile(r"""(?s)\[.*\]|\(['"].*\)""")
CHARACTER_ORDER, BETA = 6, 2  # chrF's


def _text(cell: Any, _: Labelled | None = None) -> str:
    if isinstance(cell, list) and len(cell) == 1:
        [cell] = cell
    if isinstance(cell, list | dict):
        raise ValueError(f"should be one text, found {cell!r:.60}. A dot goes into a nested field")
    if cell != cell:
        raise ValueError("is NaN, and no text. For none, write null")
    return cell if isinstance(cell, str) else json.dumps(cell)


def _references(cell: Any, _: Labelled) -> str:
    listed = cell if isinstance(cell, list) else [cell]
    texts = [_text(text) for text in listed if text is not None]
    # An empty text beside others pads a unit that has fewer references than the rest.
    return json.dumps([text for text in texts if text.strip()] or [""], ensure_ascii=False)


def _are_printed_lists(cells: list[Any]) -> bool:
    filled = [cell for cell in cells if cell not in (None, "", "[]")]
    return bool(filled) and all(PRINTED_LIST.fullmatch(str(cell)) for cell in filled)


def _printed_list(cell: str) -> Any:
    with suppress(ValueError):
        return json.loads(cell)
    with suppress(ValueError, SyntaxError):
        # Python would join the texts of NumPy's ['a' 'b'] into one.
        if repr(texts := ast.literal_eval(cell)) == cell:
            return list(texts)
    raise ValueError(f"has lists that cannot be read, such as {cell!r:.60}. Save it as JSON Lines")


def _unprint_references(cells: list[Any]) -> list[Any]:
    if not any(PRINTED_LIST.fullmatch(str(cell)) for cell in cells):
        return cells
    if plain := [cell for cell in cells if cell and not BRACKETED.fullmatch(cell)]:
        raise ValueError(f"has lists, and also {plain[0]!r:.60}. Save it as JSON Lines")
    return [cell and _printed_list(cell) for cell in cells]


def _refuse_printed_lists(cells: list[Any]) -> list[Any]:
    if _are_printed_lists(cells):
        raise ValueError("has a printed list in each row. Save the text itself, or use JSON Lines")
    return cells


def _over_references(
    truth: str, prediction: str, count: Count, which: References, *settings: Any
) -> Sequence[float]:
    references = json.loads(truth)
    if which == "mean" and len(references) > 1:
        return list(np.mean([count([one], prediction, *settings) for one in references], axis=0))
    return count(references[:1] if which == "first" else references, prediction, *settings)


def _counted(sample: Sample, convention: Convention, count: Count, *settings: Any) -> Array:
    """A row of statistics for each decision."""
    return np.array(sample.of_each_row(_over_references, count, convention.references, *settings))


def _normalised(text: str) -> str:
    return " ".join(re.sub(r"\b(?:a|an|the)\b", " ", text.lower().translate(PUNCTUATION)).split())


def _matches(references: list[str], prediction: str, normalise: bool) -> list[float]:
    spell = _normalised if normalise else str
    return [spell(prediction) in map(spell, references)]


@lru_cache(16)
def _words(text: str, normalise: bool) -> Counter[str]:
    return Counter((_normalised(text) if normalise else text).split())


def _overlap(
    references: list[str], prediction: str, normalise: bool = True, of_nothing: int = 0
) -> list[float]:
    given, scores = _words(prediction, normalise), []
    for reference in references:
        true = _words(reference, normalise)
        shared = sum(min(true[word], given[word]) for word in true.keys() & given.keys())
        size = true.total() + given.total()
        scores.append(2 * shared / size if size else of_nothing)
    return [max(scores)]


_mean = partial(of_mean, better="higher", limits=SHARE, needs=EVERY_ROW)


@_mean(
    "answers that equal a reference / units, by SQuAD's rules",
    conventions=(*GENERAL, "references", "normalise"),
    form="share",
    rests_on="units",
    aliases=("em", "exact", "accuracy?"),
)
def exact_match(sample: Sample, convention: Convention) -> Any:
    return _counted(sample, convention, _matches, convention.normalise)[:, 0] * sample.answered


@_mean(
    "the mean of each answer's F1 over words with its best reference, by SQuAD 1.1's rules",
    conventions=(*GENERAL, "references", "normalise", "zero_division"),
    title="Token F1",
    aliases=("f1", "f1 score", "squad f1"),
)
def token_f1(sample: Sample, convention: Convention) -> Any:
    of_nothing = 1 if convention.zero_division == "1" else 0
    scores = _counted(sample, convention, _overlap, convention.normalise, of_nothing)
    return scores[:, 0] * sample.answered


def _of_sentences(metric: Metric, convention: Convention) -> Metric:
    """With `over: sentences`, a metric of summed counts becomes a mean of each row's own score."""
    stats, value = metric.stats, metric.value
    if convention.over == "corpus" or not (stats and value):
        return metric

    def of_each(sample: Sample, convention: Convention) -> tuple[Array, Array]:
        return value(stats(sample, convention), convention), np.broadcast_to(1, len(sample))

    formula = f"the mean over units of {metric.formula}"
    return replace(
        metric, formula=formula, stats=of_each, value=quotient, denominator=1, adapt=None
    )


def _adapted(metric: Metric, convention: Convention) -> Metric:
    return rescaled(_of_sentences(metric, convention), convention)


def _of_corpus(formula: str, *conventions: str, **traits: Any) -> Metric:
    keys = (*GENERAL, "references", "over", *conventions)
    traits.setdefault("better", "higher")
    return Metric(formula, needs=EVERY_ROW, conventions=keys, adapt=_adapted, **traits)


@cache
def _bleu_scorer(tokenize: str, lowercase: bool) -> Any:
    from sacrebleu.metrics.bleu import BLEU

    return BLEU(lowercase=lowercase, tokenize=tokenize, smooth_method="none", effective_order=True)


def _bleu_counts(references: list[str], prediction: str, *settings: Any) -> list[float]:
    score = _bleu_scorer(*settings).sentence_score(prediction, references)
    return [score.sys_len, score.ref_len, *score.counts, *score.totals]


def _bleu(sums: Array, convention: Convention) -> Array:
    """sacrebleu's formula, for many sums at once. Its own takes only whole numbers."""
    sums = np.where(sums > 1e-9, sums, 0)
    given, true, shared, grams = sums[..., 0], sums[..., 1], sums[..., 2:6], sums[..., 6:]
    has_any = shared.any(-1)
    if convention.smooth == "add-k":
        shared, grams = (counts + np.array([0, 1, 1, 1]) for counts in (shared, grams))
    elif convention.smooth != "none":
        halved = 0.5 ** (shared == 0).cumsum(-1)
        shared = np.where(shared > 0, shared, halved if convention.smooth == "exp" else 0.1)
    # A sentence's score leaves out the orders that it is too short for.
    counted = grams > 0 if convention.over == "sentences" else np.ones(grams.shape, bool)
    product = np.where(counted, ratio(shared, grams, 0), 1).prod(-1)
    brevity = np.exp(np.minimum(1 - ratio(true, given, 1), 0))
    return np.asarray(100 * has_any * brevity * product ** (1 / np.maximum(counted.sum(-1), 1)))


bleu = _of_corpus(
    "sacrebleu's BLEU",
    "tokenize",
    "lowercase",
    "smooth",
    "scale",
    stats=lambda sample, convention: _counted(
        sample, convention, _bleu_counts, convention.tokenize, convention.lowercase
    ),
    value=_bleu,
    limits=(0, 100),
    library="sacrebleu",
    **in_points((0, 100)),
    title="BLEU",
    aliases=("sacrebleu", "bleu4", "bleu score"),
)


def _grams(text: str, word_order: int) -> list[Counter[Any]]:
    from sacrebleu.metrics.helpers import extract_all_char_ngrams, extract_word_ngrams

    grams = extract_all_char_ngrams(text, CHARACTER_ORDER)
    if word_order:
        words = [part for word in text.split() for part in _without_a_mark(word)]
        grams += (extract_word_ngrams(words, order + 1) for order in range(word_order))
    return list(grams)


def _without_a_mark(word: str) -> list[str]:
    """chrF++ parts one punctuation mark from a word: the last, or else the first."""
    if len(word) > 1 and word[-1] in string.punctuation:
        return [word[:-1], word[-1]]
    return [word[0], word[1:]] if len(word) > 1 and word[0] in string.punctuation else [word]


def _chrf_counts(references: list[str], prediction: str, words: int, lowercase: bool) -> list[int]:
    """For each order: the prediction's n-grams, the best reference's, and those in both."""
    given, *of_references = (
        _grams(text.lower() if lowercase else text, words) for text in (prediction, *references)
    )
    options = []
    for reference in of_references:
        counts: list[int] = []
        for ours, theirs in zip(given, reference, strict=True):
            shared = sum(min(ours[gram], theirs[gram]) for gram in ours.keys() & theirs.keys())
            counts += ours.total() if theirs else 0, theirs.total(), shared
        options.append(counts)
    return options[int(_chrf(np.array(options)).argmax()) if options[1:] else 0]


def _chrf(sums: Array, *_: Any) -> Array:
    given, true, shared = sums[..., 0::3], sums[..., 1::3], sums[..., 2::3]
    counted = (given > 1e-9) & (true > 1e-9)
    precision, recall = (
        ratio(ratio(shared, grams * counted, 0).sum(-1), counted.sum(-1), 0)
        for grams in (given, true)
    )
    return 100 * ratio((1 + BETA**2) * precision * recall, BETA**2 * precision + recall, 0)


chrf = _of_corpus(
    "sacrebleu's chrF, of six character orders with β = 2",
    "word_order",
    "scale",
    "lowercase",
    stats=lambda sample, convention: _counted(
        sample, convention, _chrf_counts, convention.word_order, convention.lowercase
    ),
    value=_chrf,
    limits=(0, 100),
    library="sacrebleu",
    **in_points((0, 100)),
    title="chrF",
    aliases=("chrf2",),
)


@cache
def _rouge_scorer(kind: str, stemming: bool) -> Any:
    from rouge_score.rouge_scorer import RougeScorer

    return RougeScorer([kind], tokenizer=_rouge_tokenizer(stemming))


@cache
def _rouge_tokenizer(stemming: bool) -> Any:
    """rouge-score's own, with a stemmer that remembers its words."""
    from nltk.stem.porter import PorterStemmer
    from rouge_score.tokenize import tokenize

    stemmer = SimpleNamespace(stem=lru_cache(100_000)(PorterStemmer().stem)) if stemming else None
    return SimpleNamespace(tokenize=partial(tokenize, stemmer=stemmer))


def _rouge_scores(references: list[str], prediction: str, kind: str, stemming: bool) -> Any:
    """Precision, recall and F, with the reference that gives the best F."""
    scores = (_rouge_scorer(kind, stemming).score(text, prediction)[kind] for text in references)
    return max(scores, key=lambda score: score.fmeasure)


def _rouge(order: str, what: str, *conventions: str) -> Metric:
    @_mean(
        f"the mean of rouge-score's F over {what}, with each unit's best reference",
        conventions=(*GENERAL, "references", "stemming", "measure", *conventions),
        library="rouge-score",
        always=True,
        title=f"ROUGE-{order}",
        aliases=(f"r{order}", f"rg{order}"),
    )
    def metric(sample: Sample, convention: Convention) -> Any:
        kind = "rougeLsum" if order == "L" and convention.by_line else f"rouge{order}"
        scores = _counted(sample, convention, _rouge_scores, kind, convention.stemming)
        return scores[:, ("precision", "recall", "f").index(convention.measure)]

    return metric


rouge_1 = _rouge("1", "words")
rouge_2 = _rouge("2", "pairs of words")
rouge_l = _rouge("L", "the longest common subsequence", "by_line")


def _edits(references: list[str], prediction: str, of_words: bool, normalise: bool) -> list[int]:
    """The fewest edits that give a reference, and that reference's length."""
    import jiwer

    if normalise:
        clean = jiwer.Compose([jiwer.ToLowerCase(), jiwer.RemovePunctuation()])
        prediction, *references = (
            " ".join(clean(text).split()) for text in (prediction, *references)
        )
    options = []
    for reference in references:
        aligned = (jiwer.process_words if of_words else jiwer.process_characters)(
            reference, prediction
        )
        wrong = aligned.substitutions + aligned.deletions
        options.append([wrong + aligned.insertions, wrong + aligned.hits])
    return min(options)


def _error_rate(noun: str, title: str) -> Metric:
    return _of_corpus(
        f"jiwer's substitutions, deletions and insertions / the references' {noun}s",
        "normalise",
        stats=lambda sample, convention: _counted(
            sample, convention, _edits, noun == "word", convention.normalise
        ),
        # Against references with nothing in them, jiwer gives the number of insertions.
        value=lambda sums, _: sums[..., 0] / np.where(sums[..., 1] > 1e-9, sums[..., 1], 1),
        denominator=1,
        better="lower",
        limits=NOT_NEGATIVE,
        long_tailed=True,
        units=("%", "points"),
        library="jiwer",
        always=True,
        title=title,
        aliases=(f"{noun} error rate",),
    )


wer = _error_rate("word", "WER")
cer = _error_rate("character", "CER")

TASK = Task(
    fields={
        "truth": Structure(store=_references, unprint=_unprint_references, is_private=True),
        "prediction": Structure(
            store=_text, load=str, unprint=_refuse_printed_lists, empty="", is_private=True
        ),
    },
    metrics=metrics_in(globals()),
    headline=("exact_match", "token_f1", "bleu", "chrf"),
    merit=lambda truth, prediction: _overlap(json.loads(truth), prediction, of_nothing=1)[0],
    merit_in_words="A text is fixed if its token F1 rose, and broken if it fell.",
    references_in=json.loads,
    worst=Worst(measure="Token F1"),
    sections=("text", "exact_match", "token_f1", "bleu", "chrf", "rouge", "wer", "cer"),
)
