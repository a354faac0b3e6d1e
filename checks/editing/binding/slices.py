"""Which units a caption says that its table is about. To name a slice is not yet to choose it."""

import re

from studylock.checks.editing.binding.vocabulary import Vocabulary, words_of
from studylock.pipeline.drafts.columns import Ask
from studylock.specs.tasks import bare

Slice = dict[str, str | Ask]
"""By attribute: its value, or a question where the words leave it open."""
UNCLEAR = Ask("the slice that its caption or title means, or delete this for all units")
LABEL = re.compile(r"(?i)^\W*table\s*\w*\s*[.:]")
SENTENCE_END = re.compile(r"(?<=[.;])\s+")
LEADS_TO_A_SLICE = {"on", "for", "in", "among", "at", "of", "from"}
QUALIFIES = re.compile(
    r"(?i)\b(?:overall|all(?! (?:\w+ )?(?:models|methods|systems|metrics))|pooled|together"
    r"|exclu\w+|inclu\w+|except|others?|non|not|no|without|outside|than|apart|but|train\w*"
    r"|remov\w+|omit\w+|dropp\w+|left out|full|entire|whole|complete|total|every\w*|both|combined"
    r"|remaining|rest|external|general|elsewhere)\b"
)
SUMMED_UP = re.compile(
    r"(?i)\b(?:mean|median|averaged?|avg|worst|best)\b[^.;]*?\b(?:over|across|per)\s([^.;,]*)"
)
SUBJECTS = ("subject", "participant")


def inherited(of_section: Slice, text: str) -> Slice:
    """Under the title "Women", the words "all patients" may mean all of them, or everyone."""
    return dict.fromkeys(of_section, UNCLEAR) if QUALIFIES.search(text) else of_section


def slice_of_caption(vocabulary: Vocabulary, caption: str) -> Slice:
    where: Slice = {}
    is_qualified = bool(QUALIFIES.search(caption))
    for number, sentence in enumerate(SENTENCE_END.split(LABEL.sub("", caption).strip())):
        is_a_remark = number > 0 and "only" not in words_of(sentence)
        for attribute, value, before in vocabulary.slices_in(sentence):
            leading = [word for word in before if word not in ("the", "only", bare(attribute))]
            is_led_to = not leading or leading[-1] in LEADS_TO_A_SLICE
            is_plain = is_led_to and not (is_qualified or is_a_remark)
            is_alone = where.get(attribute, value) == value
            where[attribute] = value if is_plain and is_alone else UNCLEAR
    # A mean of the sites' scores is not the score of their units together.
    over = {word for text in SUMMED_UP.findall(caption) for word in words_of(text)[:3]}
    for attribute in *vocabulary.attributes, *SUBJECTS:
        if over & {bare(attribute) + ending for ending in ("", "s", "es")}:
            where[attribute] = UNCLEAR
    return where
