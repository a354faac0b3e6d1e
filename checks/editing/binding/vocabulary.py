"""What a heading or a caption names. Only words count here, and never a value."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cache
from itertools import islice
from typing import Any

from studylock.checks.manuscripts.cells import SIZE, UNIT, Keys
from studylock.checks.scored import Scored
from studylock.pipeline.scores.targets import is_a_fraction, task_metric
from studylock.specs import limits
from studylock.specs.printed import Printed
from studylock.specs.protocol import Protocol
from studylock.specs.tasks import bare, metric_spellings

Term = tuple[str, Any]
"""A key and its value. A slice's value is its attribute and that attribute's value."""
LookUp = Callable[[tuple[str, ...]], set[Term]]
FILLERS = {"the", "of", "on", "in", "test", "model", "dataset", "score", "baseline", "only"}
NEUTRAL = re.compile(r"(?i)(?:est\.?|estimate|value|result|test set)\s*(?:\(n\s*=[\d\s,]+\))?")
OURS = ("ours", "our", "proposed", "thiswork", "ourmethod", "ourmodel")
TRIMMINGS = re.compile(
    r"[0-9]{2}\s*%\s*(?:CI|interval)|confidence\s+intervals?|±\s*\w+\.?|\[[0-9, ]+\]|\^\S+",
    re.IGNORECASE,
)
OF_A_FILE = re.compile(r"(?i)[_.-](?:preds?|predictions|outputs)$|^(?:preds?|predictions)[_.-]")
CORNERS = {"model": ("model", "method", "system"), "dataset": ("dataset", "task")}
OURS_MARK = rf"\((?i:{'|'.join(OURS)})\)"
SUMMARIES = ("avg", "average", "mean", "all", "overall", "total")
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
OVER_FOLDS = r"(?i)\b(?:over|across|of)\b(?:\s+\S+){0,3}?[\s-]+folds?\b"
LONGEST = 6  # words in a name


def words_of(text: str) -> list[str]:
    text = re.sub(r"(?i)\bR(?:\^2|²)", "R squared", text)  # any other superscript is a footnote's
    text = TRIMMINGS.sub(" ", SIZE.sub(" ", UNIT.sub(" ", text)))
    return re.findall(r"[^\W_]+", text.replace("+", " plus ").casefold())


def abbreviates(short: str, words: tuple[str, ...]) -> bool:
    """Whether `short` joins a prefix of each word, as "logreg" does. Numbers must be whole."""
    if not words or not short:
        return not (words or short)
    first = words[0]
    lengths = range(1, len(first) + 1) if first.isalpha() else [len(first)]
    return any(short.startswith(first[:n]) and abbreviates(short[n:], words[1:]) for n in lengths)


class Vocabulary:
    def __init__(self, scored: Scored, meanings: Mapping[str, str] | None = None) -> None:
        """`meanings` has the study's own words for some of a manuscript's."""
        self._protocol = protocol = scored.protocol
        said = sorted((meanings or {}).items(), key=lambda pair: -len(pair[0]))
        self._said = [(" ".join(words_of(text)), " ".join(words_of(meant))) for text, meant in said]
        self._terms: dict[str, set[Term]] = defaultdict(set)
        self._under: dict[str, dict[str, Term]] = defaultdict(dict)
        """What a heading means under a corner such as "Seed"."""
        self._named = [("dataset", name) for name in protocol.datasets]
        self._named += [("model", name) for name in (*protocol.models, *protocol.fusions)]
        self._named += {("representation", name) for _, _, name in protocol.conditions}
        self._our_models = [("model", name) for name in protocol.models if bare(name) in OURS]
        for key, name in self._named:
            synonyms = {bare(name)}
            if key == "model":
                synonyms = {*_synonyms(name, MODELS), *_synonyms(OF_A_FILE.sub("", name), MODELS)}
            for spelling in synonyms - set(OURS):
                self._terms[spelling].add((key, name))
            for corner in CORNERS.get(key, ()):
                self._under[corner][bare(name)] = key, name
        self._with_cut_off: dict[str, set[str]] = defaultdict(set)
        for dataset_name in protocol.datasets:
            self._add_metrics(protocol, dataset_name)
        for name in protocol.scoring.variants:
            self._terms[bare(name)] = {("metric", name)}
        self.attributes: set[str] = set()
        """Those that part a dataset's units."""
        for name in protocol.datasets:
            for label in scored.scorer.samples.labels(name):
                spellings = [bare(label), LABELS.get(bare(label), "")]
                self._add(("label", label), spellings, ("class", "label", "category"))
            for attribute in protocol.attributes[name]:
                values = scored.scorer.samples.slices.values(name, attribute).values()
                if len(values) > 1:
                    self.attributes.add(attribute)
                for value in islice(values, limits.SLICES):
                    term = "where", (attribute, value)
                    self._add(term, _synonyms(value, VALUES), (bare(attribute),))
        for run in {run for condition in protocol.conditions for run in protocol.runs(condition)}:
            self._add(("run", run), [bare(run)], ("seed", "run"))
        folds = (protocol.folds(condition) or () for condition in protocol.conditions)
        for fold in set().union(*folds):
            self._add(("fold", fold), [bare(fold)], ("fold",))
        self._has_folds = any(protocol.folds(condition) != {} for condition in protocol.conditions)
        self._meanings = cache(self._look_up)

    def _add_metrics(self, protocol: Protocol, dataset: str) -> None:
        """A word that means one metric in one task and another in the next stays a question."""
        suited = {name: task_metric(protocol, dataset, name) for name in protocol.metric_names}
        metrics = {name: metric for name, metric in suited.items() if metric}
        for spelling, (name, sure) in metric_spellings(metrics).items():
            self._terms[spelling].add(("metric", name if sure else None))
        cut_off = {name: metric for name, metric in metrics.items() if "k" in metric.conventions}
        for spelling, (name, _) in metric_spellings(cut_off).items():
            self._with_cut_off[spelling].add(name)

    def _add(self, term: Term, spellings: Iterable[str], kinds: tuple[str, ...]) -> None:
        for spelling in filter(None, spellings):
            if not spelling.isdigit() and term[0] != "run":
                self._terms[spelling].add(term)
            for kind in kinds:
                self._terms[kind + spelling].add(term)
                self._under[kind][spelling] = term

    def of_heading(self, text: str, corner: str = "") -> Keys | None:
        """None unless every word is understood, and in one way only."""
        words = self._words(text)
        if words_of(text) and not words:  # it is said to mean nothing
            return {}
        if term := self._under.get(bare(corner), {}).get("".join(words)):
            return as_keys([term])
        if "".join(words) in SIZES or text == "#":
            return None if self._exact(tuple(words)) else {"metric": "decisions"}
        keys = self._of_words(words, text)
        return {} if keys is None and NEUTRAL.fullmatch(text) else keys

    def _of_words(self, words: list[str], text: str) -> Keys | None:
        names = [*self._split_names(words, self._meanings)]
        terms = [term for _, meanings in names for term in meanings]
        unknown = [name for name, meanings in names if not meanings and name not in FILLERS]
        if any(word in OURS for word in unknown):
            unknown = [word for word in unknown if word not in OURS]
            if all(key != "model" for key, _ in terms):
                terms += self._our_models
                # In "FooNet (ours)", the one unknown word is the paper's name for the model.
                if self._our_models and len(unknown) == 1 and re.search(OURS_MARK, text):
                    unknown = []
        kinds = [(key, value[0]) if key == "where" else key for key, value in terms]
        ambiguous = any(len(meanings) > 1 and "k" not in dict(meanings) for _, meanings in names)
        repeated = len(set(kinds)) < len(kinds)
        if unknown or ambiguous or repeated or not terms or ("metric", None) in terms:
            return None
        return as_keys(terms)

    def of_phrase(self, text: str, plain: Collection[str]) -> Keys | None:
        """As for a heading, where the `plain` words name nothing, and the phrase need not."""
        words = [
            word
            for word in self._words(text)
            if word not in plain or any(key in CORNERS for key, _ in self._exact((word,)))
        ]
        if any(word in FILLERS and not self._exact((word,)) for word in words):
            return None  # such as "baseline", which may be some other model
        keys = self._of_words(words, text) if words else {}
        if keys is None or keys.get("metric") in COMMON.split():
            return None
        is_ours = {"we", *OURS} & set(self._words(text))
        return as_keys(list(self._our_models)) | keys if is_ours else keys

    def may_be_ours(self, text: str) -> bool:
        """Whether any of its words names something in the study, or a summary."""
        words = self._words(text)
        names = self._split_names(words, self._meanings)
        return any(terms or name in (*OURS, *SUMMARIES) for name, terms in names)

    def is_a_bare_percentage(self, metric: str, printed: Printed) -> bool:
        """A fraction that passes 1 is in percent."""
        first = printed.numbers[0]
        is_bare = not first.unit and printed.form != "ratio" and 1 < abs(first.shown) <= 100
        return is_bare and is_a_fraction(self._protocol, metric)

    def _words(self, text: str) -> list[str]:
        spaced = " ".join(words_of(text))
        for written, meant in self._said:
            spaced = re.sub(rf"(?<!\S){re.escape(written)}(?!\S)", meant, spaced)
        return spaced.split()

    def of_caption(self, text: str) -> Keys:
        """The keys for which the caption names exactly one value, but for its slice."""
        named = defaultdict(set)
        for word, terms in self._split_names(self._words(text), self._exact):
            for key, value in self._our_models if word in OURS else terms:
                common = key == "metric" and (value in COMMON.split() or word in ("rec", "spec"))
                distinctive = len(word) > 2 or key in ("model", "representation") or word == "f1"
                if distinctive and not common and key != "where":
                    named[key].add(value)
        keys = as_keys([(key, values.pop()) for key, values in named.items() if len(values) == 1])
        for key, doubt in DOUBTS.items():
            if re.search(doubt, text, re.IGNORECASE):
                keys.pop(key, None)
        if re.search(r"(?i)standard error|\bs\.?e\.?m?\b|std\.? ?err", text):
            keys["spread"] = "se"
        if self._has_folds and re.search(OVER_FOLDS, text):
            keys["among"] = "folds"
        return {key: value for key, value in keys.items() if value}

    def slices_in(self, text: str) -> Iterator[tuple[str, str, list[str]]]:
        """Each attribute and value that it names, with the words before them, less other slices."""
        before: list[str] = []
        for name, terms in self._split_names(self._words(text), self._exact):
            named = sorted(value for key, value in terms if key == "where" and len(name) > 2)
            for attribute, value in named:
                if attribute in self.attributes:
                    yield attribute, value, before.copy()
            if not named:
                before.append(name)

    def _split_names(self, words: list[str], look_up: LookUp) -> Iterator[tuple[str, set[Term]]]:
        """Take the longest known name at each position. A word that begins none has no terms."""
        start = 0
        while start < len(words):
            ends = range(min(len(words), start + LONGEST), start, -1)
            phrases = (tuple(words[start:end]) for end in ends)
            known = (phrase for phrase in phrases if look_up(phrase) or "".join(phrase) in OURS)
            name = next(known, (words[start],))
            yield "".join(name), look_up(name)
            start += len(name)

    def _exact(self, words: tuple[str, ...]) -> set[Term]:
        joined = "".join(words)
        if top := re.fullmatch(r"(?:top|acc)([2-9]|[1-9][0-9])(?:acc|accuracy)?", joined):
            return {("metric", "top_k_accuracy"), ("k", int(top[1]))}
        at = re.fullmatch(r"([a-z]+?)(?:at)?([1-9][0-9]{0,4})(k?)", joined)
        if at and len(names := self._with_cut_off.get(at[1], ())) == 1 and len(words) > 1:
            return {("metric", min(names)), ("k", int(at[2]) * (1000 if at[3] else 1))}
        return self._terms.get(joined, set())

    def _look_up(self, words: tuple[str, ...]) -> set[Term]:
        def fits(name: str) -> bool:
            if len(words) == 1:
                name_words = tuple(words_of(name))
                return len(name_words) > 1 and abbreviates(words[0], name_words)
            # "BERT tuned" is no long form of bert.
            is_variant = "".join(words[:-1]).startswith(bare(name))
            return not is_variant and abbreviates(bare(name), words)

        return self._exact(words) or {
            (key, name) for key, name in self._named if fits(OF_A_FILE.sub("", name))
        }


def _synonyms(name: str, groups: Iterable[tuple[str, ...]]) -> tuple[str, ...]:
    return next((group for group in groups if bare(name) in group), (bare(name),))


def as_keys(terms: list[Term]) -> Keys:
    keys = dict(sorted(terms, key=lambda term: (term[0] != "metric", term[0])))
    where = dict(value for key, value in terms if key == "where")
    return keys | {"where": where} if where else keys
