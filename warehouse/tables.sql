-- Everything here is derived. The evidence schema itself is made from schemas.py.
-- A count is a `tally`: a whole number, or with runs their mean.

CREATE MACRO natural_key(id) AS array_to_string([
    CASE WHEN part[1] BETWEEN '0' AND '9'
         THEN repeat('0', 20 - len(ltrim(part, '0'))) || ltrim(part, '0') ELSE part END
    FOR part IN regexp_extract_all(id, '[0-9]+|[^0-9]+')
], '');

CREATE MACRO direction(before, after) AS
    CASE WHEN after > before THEN 'fixed' WHEN after < before THEN 'broken' ELSE 'changed' END;

CREATE TABLE conditions (
    dataset TEXT, model TEXT, representation TEXT, kind TEXT, labels TEXT[], vectors TEXT,
    defines_units BOOLEAN, ids TEXT, runs TEXT[], task TEXT, has_labels BOOLEAN
);

-- A row for each condition, scope and metric.
CREATE TABLE scores (
    dataset TEXT, model TEXT, representation TEXT, scope TEXT, metric TEXT,
    estimate DOUBLE, low DOUBLE, high DOUBLE, n BIGINT, status TEXT, provenance TEXT,
    interval_problem TEXT, missing BIGINT, sd DOUBLE
);

-- A row for each run and main or planned metric.
CREATE TABLE run_scores AS SELECT * EXCLUDE (sd), NULL::TEXT AS run FROM scores;
-- A row for each slice and main or planned metric.
CREATE TABLE slice_scores AS
SELECT *, NULL::TEXT AS attribute, NULL::TEXT AS value, NULL::TEXT AS run
FROM scores;

-- A row for each score that an amendment changed.
CREATE TABLE earlier_scores (
    version INTEGER, dataset TEXT, model TEXT, representation TEXT, scope TEXT, metric TEXT,
    estimate DOUBLE, low DOUBLE, high DOUBLE, n BIGINT, current_estimate DOUBLE, provenance TEXT,
    interval_problem TEXT
);

-- A row for each version of a tracked log, or of decisions that an amendment replaced.
CREATE TABLE versions (
    dataset TEXT, model TEXT, representation TEXT, version INTEGER, recorded_at TEXT,
    units BIGINT, shared_units BIGINT, is_current BOOLEAN, is_previous BOOLEAN
);

-- A row for each version and metric.
CREATE TABLE version_scores (
    dataset TEXT, model TEXT, representation TEXT, version INTEGER, metric TEXT,
    estimate DOUBLE, low DOUBLE, high DOUBLE, n BIGINT, interval_problem TEXT
);

-- A row for each compared pair and metric.
CREATE TABLE differences (
    analysis TEXT, dataset TEXT, model TEXT, representation TEXT,
    minus_model TEXT, minus_representation TEXT, metric TEXT,
    estimate DOUBLE, low DOUBLE, high DOUBLE, n BIGINT, status TEXT, provenance TEXT,
    label TEXT, interval_problem TEXT, missing BIGINT, sd DOUBLE,
    run TEXT, attribute TEXT, value TEXT, test TEXT, p_value DOUBLE, adjusted_p_value DOUBLE
);

-- A row for each difference that an amendment changed.
CREATE TABLE earlier_differences AS
SELECT 0 AS version, *, estimate AS current_estimate FROM differences;

-- A row for each dataset, weight and metric.
CREATE TABLE fusion (
    analysis TEXT, dataset TEXT, weight DOUBLE, metric TEXT,
    estimate DOUBLE, low DOUBLE, high DOUBLE,
    difference DOUBLE, difference_low DOUBLE, difference_high DOUBLE,
    errors_corrected tally, errors_introduced tally, n BIGINT, status TEXT, provenance TEXT,
    interval_problem TEXT, difference_problem TEXT
);

-- A row for each condition, beside an analysis's reference.
CREATE TABLE overlap (
    analysis TEXT, dataset TEXT, model TEXT, representation TEXT, reference TEXT,
    errors_shared tally, errors_corrected tally, errors_introduced tally, n BIGINT,
    status TEXT, provenance TEXT
);

-- A row for each condition and label.
CREATE TABLE label_scores (
    dataset TEXT, model TEXT, representation TEXT, label TEXT, support tally, chosen tally,
    chosen_share DOUBLE, collapsed BOOLEAN, precision DOUBLE, recall DOUBLE, f1 DOUBLE,
    status TEXT, provenance TEXT, roc_auc DOUBLE, average_precision DOUBLE
);

-- A row for each condition with two labels and threshold, up to 1,000.
CREATE TABLE curves (
    dataset TEXT, model TEXT, representation TEXT, label TEXT, threshold DOUBLE, recall DOUBLE,
    precision DOUBLE, false_positive_rate DOUBLE, status TEXT, provenance TEXT
);

-- A row for each condition and bin of confidence.
CREATE TABLE reliability (
    dataset TEXT, model TEXT, representation TEXT, bin INTEGER, lower DOUBLE, upper DOUBLE,
    n tally, accuracy DOUBLE, mean_confidence DOUBLE, status TEXT, provenance TEXT
);

-- A row for each condition and threshold, up to 1,000.
CREATE TABLE risk_coverage (
    dataset TEXT, model TEXT, representation TEXT, threshold DOUBLE, coverage DOUBLE, risk DOUBLE,
    status TEXT, provenance TEXT
);

-- A row for each printed number.
CREATE TABLE claims (
    id TEXT, printed TEXT, recomputed TEXT, verdict TEXT, estimate DOUBLE, low DOUBLE, high DOUBLE,
    n BIGINT, published BOOLEAN, blocking BOOLEAN, status TEXT, evidence TEXT, detail TEXT,
    interval_problem TEXT, sd DOUBLE, value DOUBLE
);

CREATE TABLE violations (stage TEXT, "table" TEXT, rule TEXT, key TEXT);

-- Beside each `status`: whether the log was there before its terms were frozen.
ALTER TABLE scores ADD plan_after_log BOOLEAN;
ALTER TABLE run_scores ADD plan_after_log BOOLEAN;
ALTER TABLE slice_scores ADD plan_after_log BOOLEAN;
ALTER TABLE differences ADD plan_after_log BOOLEAN;
ALTER TABLE earlier_differences ADD plan_after_log BOOLEAN;
ALTER TABLE fusion ADD plan_after_log BOOLEAN;
ALTER TABLE overlap ADD plan_after_log BOOLEAN;
ALTER TABLE label_scores ADD plan_after_log BOOLEAN;
ALTER TABLE curves ADD plan_after_log BOOLEAN;
ALTER TABLE reliability ADD plan_after_log BOOLEAN;
ALTER TABLE risk_coverage ADD plan_after_log BOOLEAN;
ALTER TABLE claims ADD plan_after_log BOOLEAN;

-- For a metric that a library works out: its version and its settings.
ALTER TABLE scores ADD signature TEXT;
ALTER TABLE run_scores ADD signature TEXT;
ALTER TABLE slice_scores ADD signature TEXT;

-- A row for each log's fold and main or planned metric.
CREATE TABLE fold_scores AS SELECT *, NULL::TEXT AS fold FROM run_scores;
-- A row for each condition and k.
CREATE TABLE pass_at_k AS SELECT * EXCLUDE (run), NULL::INTEGER AS k FROM run_scores;

-- A row for each subject's main score, where `subject_scores` and its plain accuracy will not do.
CREATE TABLE subject_estimates (
    dataset TEXT, model TEXT, representation TEXT, subject TEXT, metric TEXT, estimate DOUBLE,
    n tally, status TEXT, provenance TEXT, plan_after_log BOOLEAN
);

ALTER TABLE version_scores ADD label TEXT;
