"""What a sentence says that its numbers are. One word that is not understood leaves it open."""

import re
from typing import Any

from studylock.checks.editing.binding.prose import Mention
from studylock.checks.editing.binding.slices import UNCLEAR, inherited
from studylock.checks.editing.binding.titles import keys_of_titles
from studylock.checks.editing.binding.vocabulary import Vocabulary
from studylock.checks.manuscripts.cells import Keys
from studylock.specs.printed import Printed

OURS, OTHER = "\x01", "\x02"  # stand for the number in question, and for any other
SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\bvs\.)\s+(?=[A-Z\x01\x02])")
ASIDE = re.compile(r"\(\s*(?:see\s+)?(?:Tab(?:le|\.)|Fig(?:ure|\.)|Section)[^()]*\)")
JOINT = re.compile(
    r"[,;]|\b(?:and|while|whereas|but|vs|versus|against|compared (?:to|with))\b", re.IGNORECASE
)
PLAIN = """a an the this we our ours of on in at for with is are was were has have had
    reach reaches reached reaching achieve achieves achieved achieving obtain obtains obtained get
    gets got attain attains attained yields yielded gives gave scores scored score model method
    system classifier approach one test set data dataset benchmark overall final only state art held
    out"""
NARROWING = {"where", "run", "fold", "label", "k"}


def keys_in_sentence(vocabulary: Vocabulary, mention: Mention) -> Keys | None:
    """A clause takes what it does not say from those before it."""
    if mention.spot.text.startswith("+"):  # a gain
        return None
    keys, unused, found = dict[str, Any](), set[str](), None
    for clause in JOINT.split(sentence := ASIDE.sub("", _sentence(mention))):
        numbers = clause.count(OURS) + clause.count(OTHER)
        own = vocabulary.of_phrase(clause, PLAIN.split())
        if found and own is None and numbers:  # it goes on to something else
            break
        is_a_list = own is not None and (unused & own.keys() or (numbers and not (own or unused)))
        if own is None or numbers > 1 or is_a_list:
            return None
        if found and (own.keys() - found.keys()) & (NARROWING if numbers else own.keys()):
            return None  # that may be said of the earlier numbers too
        keys |= own
        if numbers and "metric" not in keys:  # as in "With 10% of the data"
            return None
        unused = set() if numbers else unused | own.keys()
        if OURS in clause:
            found = dict(keys)
    if not found:
        return None
    around = keys_of_titles(vocabulary, mention.spot.reading.page, mention.paragraph.start)
    where = inherited(around.pop("where"), sentence) | found.get("where", {})
    if UNCLEAR in where.values():
        return None
    found = around | found | ({"where": where} if where else {})
    printed = Printed.try_parse(mention.spot.text)
    if printed and vocabulary.is_a_bare_percentage(str(found["metric"]), printed):
        found["percent"] = "true"
    return found


def _sentence(mention: Mention) -> str:
    text, slotted, offset = mention.spot.reading.page.text, "", mention.paragraph.start
    for number in mention.numbers:
        slotted += text[offset : number.start] + (OURS if number == mention.spot.span else OTHER)
        offset = number.stop
    slotted += text[offset : mention.paragraph.stop]
    return next(sentence for sentence in SENTENCE_END.split(slotted) if OURS in sentence)
