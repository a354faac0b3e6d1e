CREATE VIEW evidence.population AS
SELECT dataset, unit, subject, truth, held_out, in_benchmark FROM evidence.units
UNION ALL
SELECT dataset, unit, subject, truth, true, in_benchmark
FROM evidence.decisions JOIN conditions USING (dataset, model, representation)
WHERE defines_units AND run IS NOT DISTINCT FROM runs[1];

-- Several logs may give one attribute. The evidence gate holds them to the same values.
CREATE VIEW evidence.unit_attributes AS
SELECT dataset, unit, attribute, min(value) AS value FROM evidence.attributes
WHERE attribute IS NOT NULL GROUP BY ALL;

CREATE VIEW evidence.attribute_maps AS
SELECT dataset, unit, map_from_entries(list((attribute, value) ORDER BY attribute)) AS attributes
FROM evidence.unit_attributes GROUP BY ALL;

-- A row for each unit of a dataset.
CREATE VIEW units AS
SELECT dataset, unit::id AS unit, coalesce(subject, unit)::id AS subject, truth, held_out,
       in_benchmark, attributes
FROM evidence.population LEFT JOIN evidence.attribute_maps USING (dataset, unit);

-- What stands for hidden ids in reports and findings.
CREATE VIEW evidence.numbered_ids AS
WITH hidden AS NOT MATERIALIZED (
    FROM evidence.population WHERE dataset IN (SELECT dataset FROM conditions WHERE ids = 'hidden'))
SELECT dataset, 'unit' AS role, unit AS id,
       row_number() OVER (PARTITION BY dataset ORDER BY strlen(unit), unit) AS number
FROM hidden
UNION ALL
SELECT dataset, 'subject', id, row_number() OVER (PARTITION BY dataset ORDER BY strlen(id), id)
FROM (SELECT DISTINCT dataset, coalesce(subject, unit) AS id FROM hidden);

-- In letters, since a number could be taken for the id of another row.
CREATE MACRO alias_of(number) AS 'hidden-' || translate(
    to_base(number - 1, 26), '0123456789ABCDEFGHIJKLMNOP', 'ABCDEFGHIJKLMNOPQRSTUVWXYZ');
-- A row for each hidden unit or subject.
CREATE VIEW ids AS SELECT *, alias_of(number) AS alias FROM evidence.numbered_ids;

-- With its ids as plain text, each query is spared the cost of their type.
CREATE VIEW evidence.plain_decisions AS
SELECT dataset, model, representation, unit, coalesce(subject, unit) AS subject,
       in_benchmark, truth, choice, status, reason,
       CASE WHEN len(labels) > 0 THEN coalesce(choice = truth, false) END AS correct,
       CASE WHEN probabilities IS NOT NULL
            THEN map(labels, list_resize(probabilities, len(labels))) END AS probabilities,
       probabilities_valid, vector_problem, labels[argmax_code + 1] AS argmax,
       coalesce(top_probability, CASE vectors WHEN 'top' THEN confidence END) AS confidence,
       fold, latency_s, input_tokens, output_tokens, cost_usd, provenance, run, attributes, score,
       true_probability, explained_by_rounding,
       CASE WHEN logits IS NOT NULL THEN map(labels, list_resize(logits, len(labels))) END AS logits,
       prediction, sample_weight,
       merit(dataset, truth, choice, score, prediction, stored_merit) AS merit
FROM evidence.decisions JOIN conditions USING (dataset, model, representation)
LEFT JOIN evidence.attribute_maps USING (dataset, unit);

-- A row for each condition, unit and run.
CREATE VIEW decisions AS
SELECT * REPLACE (unit::id AS unit, subject::id AS subject, try_cast(truth AS answer) AS truth,
                  try_cast(prediction AS answer) AS prediction)
FROM evidence.plain_decisions;

-- A row for each decision that a later version replaced.
CREATE VIEW earlier_decisions AS
SELECT dataset, model, representation, version, unit, run, coalesce(subject, unit) AS subject,
       in_benchmark, truth, choice,
       CASE WHEN len(labels) > 0 THEN coalesce(choice = truth, false) END AS correct, score, prediction,
       merit(dataset, truth, choice, score, prediction, stored_merit) AS merit
FROM evidence.earlier_decisions JOIN conditions USING (dataset, model, representation);

-- A row for each answer that differs from an earlier version's, on the units that they share.
CREATE VIEW changes AS
SELECT dataset, model, representation, earlier.version, unit::id AS unit,
       coalesce(now.subject, unit)::id AS subject, now.run, now.in_benchmark, truth,
       earlier.choice AS earlier_choice, now.choice, earlier.score AS earlier_score, now.score,
       direction(earlier.merit, now.merit) AS direction,
       attributes, earlier.prediction AS earlier_prediction, now.prediction,
       earlier.merit AS earlier_merit, now.merit
FROM (SELECT *, merit(dataset, truth, choice, score, prediction, stored_merit) AS merit
      FROM evidence.decisions) AS now
JOIN (SELECT *, merit(dataset, truth, choice, score, prediction, stored_merit) AS merit
      FROM evidence.earlier_decisions) AS earlier USING (dataset, model, representation, unit, truth)
JOIN conditions USING (dataset, model, representation)
LEFT JOIN evidence.attribute_maps USING (dataset, unit)
WHERE coalesce(now.run = earlier.run, true)
  AND (now.choice, now.score, now.prediction)
      IS DISTINCT FROM (earlier.choice, earlier.score, earlier.prediction);

-- A row for each exchange with an asked model.
CREATE VIEW requests AS
SELECT * REPLACE (decode(request, 'replace') AS request, decode(response, 'replace') AS response)
FROM evidence.requests;

-- A row for each execution of a fold.
CREATE VIEW folds AS FROM evidence.folds;
-- A row for each rule of a dataset's reader.
CREATE VIEW cleaning AS FROM evidence.cleaning;
-- A row for each feature of a benchmark's unit.
CREATE VIEW features AS FROM evidence.features;
-- A row for each text that a template may name.
CREATE VIEW inputs AS FROM evidence.inputs;
-- A row for each solved example in a prompt.
CREATE VIEW examples AS FROM evidence.examples;
-- A row for each feature's cut points.
CREATE VIEW thresholds AS FROM evidence.thresholds;

CREATE MACRO per_run(total, runs) AS (total / greatest(len(runs), 1))::tally;

-- A row for each truth and choice.
CREATE VIEW confusions AS
SELECT dataset, model, representation, truth, choice, provenance, per_run(n, runs) AS n
FROM (SELECT dataset, model, representation, truth, choice, provenance, count(*) AS n
      FROM evidence.decisions WHERE in_benchmark GROUP BY ALL)
JOIN conditions USING (dataset, model, representation) WHERE has_labels;

-- A row for each pair of labels.
CREATE VIEW pair_errors AS
SELECT *, errors / sum(errors) OVER (PARTITION BY dataset, model, representation) AS share
FROM (SELECT dataset, model, representation, least(truth, choice) AS first,
             CASE WHEN choice IS NOT NULL THEN greatest(truth, choice) END AS second,
             provenance, sum(n)::tally AS errors
      FROM confusions WHERE choice IS DISTINCT FROM truth GROUP BY ALL);

-- A row for each subject.
CREATE VIEW subject_scores AS
SELECT dataset, model, representation, subject::id AS subject, provenance, per_run(total, runs) AS n,
       per_run(hits, runs) AS correct, hits / total AS accuracy
FROM (SELECT dataset, model, representation, subject, provenance, count(*) AS total,
             count(*) FILTER (choice = truth) AS hits
      FROM evidence.decisions WHERE in_benchmark AND subject IS NOT NULL GROUP BY ALL)
JOIN conditions USING (dataset, model, representation) WHERE len(labels) > 0;

-- A row for each subject and compared pair.
CREATE VIEW subject_changes AS
SELECT pair.*, a.subject, a.accuracy, b.accuracy AS minus_accuracy,
       a.accuracy - b.accuracy AS difference, a.provenance
FROM (SELECT DISTINCT dataset, model, representation, minus_model, minus_representation
      FROM differences WHERE run IS NULL AND attribute IS NULL) AS pair
JOIN subject_scores AS a USING (dataset, model, representation)
JOIN subject_scores AS b
  ON (b.dataset, b.model, b.representation, b.subject)
   = (pair.dataset, pair.minus_model, pair.minus_representation, a.subject);
