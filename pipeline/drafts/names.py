"""The words that people put in their columns' names, and what they write for a missing label."""

import re


def _words(text: str) -> set[str]:
    return set(text.split())


def words_in(text: str) -> set[str]:
    return set(re.findall("[a-z]+", text.lower()))


TRUTH = _words(
    """truth truths true gold golden groundtruth gt ytrue ytest actual expected target targets obs
    observed reference references ideal truelabel goldlabel real"""
)
CHOICE = _words(
    """choice pred preds predict prediction predictions predicted ypred yhat hat output guess
    response estimate decision chosen"""
)
EITHER = _words("label labels class answer category result outcome")
PADDING = EITHER | _words("y ground id idx index name model test correct value top 1")
MEASURES = _words("tokens time ms seconds length len count cost hash")
GRADES = _words("correct match error wrong right hit acc accuracy success")
COUNTS = _words("freq frequency count counts n weight")

REFERENCE = _words("ref refs answers transcript tags")
PREDICTION = _words(
    """hyp hyps hypothesis hypotheses generated generation completion candidate forecast outputs
    retrieved ranked"""
)
SPREADS = _words("std sd stddev var variance sigma lower upper lo hi low high start end residual")
TRUTH_FILE = _words("label labels qrels qrel judgments ann anns annotated annotations tgt solution")
INPUT_FILE = _words("src source sources input inputs ids prompts")
PASSED = _words("correct pass passed passes success solved resolved acc em match")
RATED = _words("score grade rating reward")
GRADED = PASSED | RATED
QUERY = _words("query qid q topic queryid")
DOCUMENT = _words("document doc docid docno did pid passage corpus item")
RELEVANCE = _words("relevance relevant rel grade judgment is")
SCORING = _words("score similarity sim pred prediction predicted logit prob probability")
RANKED = _words("ranked ranking retrieved top docs documents")
TAG = re.compile(r"O|[BIESLU](?:[-_]\S+)?")
LONGEST_LABEL = 30
FOLD = _words("fold folds kfold cv")

CONFIDENCE = _words("confidence conf certainty top max")
PROBABILITY = _words("probability probabilities prob probs proba probas p softmax")
LOGITS = _words("logit logits")
SCORE = _words("score scores prediction predictions pred output y hat")
PROBABILITY_LIKE = CONFIDENCE | PROBABILITY | SCORE | {"model"}
NEGATIVE = _words("0 -1 no n neg negative")
POSITIVE = _words("1 +1 yes y pos positive")

BASELINES = re.compile(r"(?i)(?<![a-z])(old|base|baseline|before|previous|prev|control)(?![a-z])")
MODEL = _words("model method system classifier algorithm")
UNIT = _words("unit id uid uuid guid idx index row rowid qid")
FILE = _words("path file filename filepath fname image img url uri")
SUBJECT = _words("subject customer user participant patient speaker person subj")
CLUSTER = _words(
    """group cluster session site family household author client pid mrn slide video recording
    document conversation"""
)
PART = _words(
    """split set subset partition phase stage train training test holdout usage seed run repeat rep
    repetition trial epoch checkpoint ckpt dataset data corpus benchmark task source config variant
    experiment subtask tasks"""
)
DATASET = _words("dataset corpus benchmark")
RUN = _words("seed run repeat rep repetition trial")
SLICE = _words(
    """sex gender age race ethnicity group arm cohort language lang locale dialect country region
    site domain genre topic difficulty device"""
)
FITTED = _words("train training fit fitting fitted")
HELD_OUT = _words("test testing val valid validation dev holdout")
SPLITS = FITTED | HELD_OUT
POOLED = _words("fold resample batch shard chunk time timestamp date day latency cost tokens")
"""Columns whose values come in blocks of rows that are still meant to be scored together."""
NAMING = _words("id name no nr num number code")

MISSING = _words(r"na n/a #n/a <na> nan null n.a. \n")
NO_ANSWER = re.compile(
    r"\W*|-1|.*[?!:{}<>].*|.*\.|(?:none|nil|unknown|error|invalid|refus|abstain|timeout|fail|sorry)\w*"
    r"|i .*|no answer"
)
"""What a log has where the model gave no label."""
MAYBE_MISSING = re.compile(
    r"\W+|-\d+|99+|255|\W*(?:none|nil|tbd|missing|blank|skip|pending|ignore|total|mean|average"
    r"|accuracy|un[a-z]+|no\b|not\b).*|.*[|;].*"
)
TOTAL = r"((grand )?totals?|sum|mean|average|avg|overall|std)[.:]?"
"""What opens a spreadsheet's last rows."""
