"""What a heading or a caption names. Only words count here, and never a value."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import Any

from studylock.checks.manuscripts.cells import SIZE, UNIT, Keys
from studylock.checks.scored import Scored
from studylock.specs import limits
from studylock.specs.registry import registered
from studylock.specs.spellings import METRICS, UNSURE, bare

Term = tuple[str, Any]
"""A key and its value. A slice's value is its attribute and that attribute's value."""
FILLERS = {"the", "of", "on", "in", "test", "model", "dataset", "score", "baseline", "only"}
OURS = ("ours", "our", "proposed", "thiswork", "ourmethod", "ourmodel")
TRIMMINGS = re.compile(
    r"[0-9]{2}\s*%\s*(?:CI|interval)|±\s*\w+\.?|\[[0-9, ]+\]|\^\S+", re.IGNORECASE
)
CORNERS = {"model": ("model", "method", "system"), "dataset": ("dataset", "task")}
OURS_MARK = rf"(?i)\((?:{'|'.join(OURS)})\)"
SIZES = ("n", "size", "count", "samples", "examples")
VALUES = [("f", "female", "females", "women", "woman"), ("m", "male", "males", "men", "man")]
LABELS = {"neg": "negative", "neu": "neutral", "pos": "positive"}
MODELS = [
    ("svm", "svc", "supportvectormachine"),
    ("xgb", "xgboost"),
    ("lgbm", "lgb", "lightgbm"),
    ("knn", "nearestneighbours", "nearestneighbors"),
    ("lr", "logreg", "logit", "logistic"),
]
# In a caption, these are ordinary words.
COMMON = """runs units labels subjects decisions correct chosen support p_value errors coverage
    agreement"""
DOUBTS = {
    "metric": r"\b(?:gains?|improvements?|differences?|drops?|changes?|error(?<!standard error)"
    r"|best\s+\w+\s+(?:of|over|across)|best (?:seed|run))\b",
    "dataset": r"trained on|training on|transfer",
}
"""With these words, a caption may name something other than what the table shows."""
LONGEST = 6  # words in a name


def words_of(text: str) -> list[str]:
    text = TRIMMINGS.sub(" ", SIZE.sub(" ", UNIT.sub(" ", text)))
    return re.findall(r"[^\W_]+", text.replace("+", " plus ").casefold())


def abbreviates(short: str, words: tuple[str, ...]) -> bool:
    """As rf does "random forest", and logreg "logistic regression". Digits must all be there."""
    if not words or not short:
        return not (words or short)
    first = words[0]
    lengths = range(1, len(first) + 1) if first.isalpha() else [len(first)]
    return any(short.startswith(first[:n]) and abbreviates(short[n:], words[1:]) for n in lengths)


class Vocabulary:
    def __init__(self, scored: Scored) -> None:
        protocol = scored.protocol
        self._terms: dict[str, set[Term]] = defaultdict(set)
        self._under: dict[str, dict[str, Term]] = defaultdict(dict)
        """What a heading means under a corner such as "Seed"."""
        self._named = [("dataset", name) for name in protocol.datasets]
        self._named += [("model", name) for name in (*protocol.models, *protocol.fusions)]
        self._named += {("representation", each.representation) for each in protocol.conditions}
        self._ours = [("model", each) for each in protocol.models if bare(each) in OURS]
        for key, name in self._named:
            others = next((each for each in MODELS if key == "model" and bare(name) in each), ())
            for each in {bare(name), *others} - set(OURS):
                self._terms[each].add((key, name))
            for corner in CORNERS.get(key, ()):
                self._under[corner][bare(name)] = key, name
        metrics = METRICS | {
            bare(n): n for n in (*registered("metrics"), *protocol.scoring.variants)
        }
        for spelling, name in metrics.items():
            sure = spelling not in UNSURE or name in protocol.scoring.variants
            self._terms[spelling].add(("metric", name if sure else None))
        for name, dataset in protocol.datasets.items():
            for label in dataset.labels:
                self._add(
                    ("label", label),
                    [bare(label), LABELS.get(bare(label), "")],
                    ("class", "label", "category"),
                )
            for attribute in protocol.attributes[name]:
                values = scored.scorer.samples.slices.values(name, attribute).values()
                for value in islice(values, limits.SLICES):
                    spelt = next((each for each in VALUES if bare(value) in each), [bare(value)])
                    self._add(("where", (attribute, value)), spelt, (bare(attribute),))
        for run in {run for each in protocol.conditions for run in protocol.runs(each)}:
            self._add(("run", run), [bare(run)], ("seed", "run"))
        self._meanings = cache(self._look_up)

    def _add(self, term: Term, spellings: Any, kinds: tuple[str, ...]) -> None:
        for spelling in filter(None, spellings):
            if not spelling.isdigit() and term[0] != "run":
                self._terms[spelling].add(term)
            for kind in kinds:
                self._terms[kind + spelling].add(term)
                self._under[kind][spelling] = term

    def of_heading(self, text: str, corner: str = "") -> Keys | None:
        """None unless every word is understood, and in one way only."""
        words = words_of(text)
        if term := self._under.get(bare(corner), {}).get("".join(words)):
            return as_keys([term])
        if "".join(words) in SIZES or text == "#":
            return None if self._exact(tuple(words)) else {"metric": "decisions"}
        found = [*self._read(words, self._meanings)]
        terms = [term for _, each in found for term in each]
        rest = [word for word, each in found if not each and word not in FILLERS]
        if any(word in OURS for word in rest):
            rest = [word for word in rest if word not in OURS]
            if all(key != "model" for key, _ in terms):  # whatever the paper calls it
                variant = len(rest) > 1 or (rest and not re.search(OURS_MARK, text))
                terms, rest = terms + self._ours, rest if variant or not self._ours else []
        kinds = [(key, value[0]) if key == "where" else key for key, value in terms]
        unclear = any(len(each) > 1 and ("k" not in dict(each)) for _, each in found)
        if (
            rest
            or unclear
            or not terms
            or len(set(kinds)) < len(kinds)
            or ("metric", None) in terms
        ):
            return None
        return as_keys(terms)

    def of_caption(self, text: str) -> Keys:
        """The keys of which it names exactly one value."""
        found = defaultdict(set)
        for word, terms in self._read(words_of(text), self._exact):
            for key, value in self._ours if word in OURS else terms:
                common = key == "metric" and (value in COMMON.split() or word in ("rec", "spec"))
                if not common and (
                    len(word) > 2 or key in ("model", "representation") or word == "f1"
                ):
                    found[key].add(value)
        keys = as_keys([(key, each.pop()) for key, each in found.items() if len(each) == 1])
        for key, doubt in DOUBTS.items():
            keys[key] = None if re.search(doubt, text, re.IGNORECASE) else keys.get(key)
        if re.search(r"(?i)standard error|\bs\.?e\.?m?\b|std\.? ?err", text):
            keys["spread"] = "se"
        return {key: value for key, value in keys.items() if value}

    def _read(self, words: list[str], look_up: Any) -> Iterator[tuple[str, set[Term]]]:
        """The longest name at each place. A word that begins none has no terms."""
        at = 0
        while at < len(words):
            ends = range(min(len(words), at + LONGEST), at, -1)
            end = next((each for each in ends if look_up(tuple(words[at:each]))), at + 1)
            joined = next((n for n in ends if "".join(words[at:n]) in OURS), None)
            end = max(end, joined or 0)
            yield "".join(words[at:end]), look_up(tuple(words[at:end]))
            at = end

    def _exact(self, words: tuple[str, ...]) -> set[Term]:
        joined = "".join(words)
        if top := re.fullmatch(r"(?:top|acc)([2-9]|[1-9][0-9])(?:acc|accuracy)?", joined):
            return {("metric", "top_k_accuracy"), ("k", int(top[1]))}
        return self._terms.get(joined, set())

    def _look_up(self, words: tuple[str, ...]) -> set[Term]:
        def fits(name: str) -> bool:
            own = tuple(words_of(name))
            # "BERT tuned" is no long form of bert.
            short = not "".join(words[:-1]).startswith(bare(name)) and len(words) > 1
            short = short and abbreviates(bare(name), words)
            return short or (len(own) > 1 and len(words) == 1 and abbreviates(words[0], own))

        return self._exact(words) or {each for each in self._named if fits(each[1])}


def as_keys(terms: list[Term]) -> Keys:
    keys = dict(sorted(terms, key=lambda each: (each[0] != "metric", each[0])))
    where = dict(value for key, value in terms if key == "where")
    return keys | ({"where": where} if where else {})
