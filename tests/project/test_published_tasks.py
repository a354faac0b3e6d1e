"""Twelve public sets of predictions, gated from their own files against their published numbers.

Each set's SOURCE.md says where its numbers are from.
"""

import re
import shutil
from pathlib import Path

import pytest
from samples import cli, write

import studylock

ICD = "{{kind: log, header: false, path: {}-en_preds_test.txt, fields: {{unit: 1, truth: 2, prediction: 2}}, truth_file: {{path: anns_test.txt, unit: 1, missing_truths: empty}}}}"
CRUX = "{{kind: log, path: codellama-7b_temp{}_output.json, records: 'raw_scored_generations.{{id}}.{{sample}}', runs: 0..9, fields: {{unit: id, run: sample, score: value}}}}"
SETS = {
    "code-cruxeval": (
        f"""
        datasets: {{crux: {{task: graded, expected_units: 800}}}}
        models: {{cold: {CRUX.format(0.2)}, warm: {CRUX.format(0.8)}}}""",
        {
            "model: cold, metric: pass_at_k, k: 1": "34.2%",
            "model: warm, metric: pass_at_k, k: 5": "48.4%",
        },
    ),
    "kfold-matbench-steels": (
        """
        datasets: {steels: {task: regression, expected_units: 312}}
        models:
          forest:
            kind: log
            path: results.json.gz
            records: "tasks.matbench_steels.results.{fold}.data.{mbid}"
            folds: [fold_0, fold_1, fold_2, fold_3, fold_4]
            fields: {unit: mbid, fold: fold, prediction: value, truth: yield strength}
            truth_file: {path: matbench_steels.json.bz2, records: "{column}", unit: mbid}""",
        {
            "metric: mae, among: folds, spread: population_sd": "90.5896 ± 6.7138",
            "metric: rmse, among: folds, spread: population_sd": "128.0865 ± 10.0906",
            "metric: mape, among: folds": "0.0647",
            "metric: max_error, fold: fold_1": "422.3500",
        },
    ),
    "multilabel-icd-bert": (
        f"""
        datasets: {{icd: {{task: multi_label, labels: LABELS, expected_units: 407}}}}
        models: {{baseline: {ICD.format("baseline")}, biobert: {ICD.format("biobert")}}}
        scoring:
          macro_f1: {{classes: present}}
          variants: {{gold_f1: {{metric: macro_f1, classes: truth}}, kind_f1: {{metric: samples_f1, zero_division: 1}}}}""",
        {
            "model: baseline, metric: micro_precision": "0.883117",
            "model: baseline, metric: micro_recall": "0.607918",
            "model: baseline, metric: micro_f1": "0.720121",
            "model: baseline, metric: kind_f1": "0.6950",
            "model: biobert, metric: micro_f1": "0.730245",
            "model: biobert, metric: macro_f1": "0.417648",
            "model: biobert, metric: gold_f1": "0.463274",
        },
    ),
    "ner-wnut17": (
        """
        datasets: {wnut: {task: spans, expected_units: 1287}}
        models:
          ritual: {kind: log, format: conll, path: uh_ritual, fields: {tokens: token}, truth_file: {path: emerging.test.annotated}}
          spinning: {kind: log, format: conll, path: spinningbytes.txt, truth_file: {path: emerging.test.annotated}}
        scoring: {variants: {strict_f1: {metric: micro_f1, scheme: strict}}}""",
        {
            "model: ritual, metric: micro_f1": "41.86%",
            "model: ritual, metric: macro_f1": "31.58%",
            "model: ritual, metric: token_accuracy": "94.18%",
            "model: spinning, metric: micro_f1": "40.78%",
            "model: spinning, metric: strict_f1": "41.31%",
        },
    ),
    "qa-xquad-en": (
        """
        datasets: {xquad: {task: text, metrics: [exact_match, token_f1]}}
        models:
          system:
            kind: log
            path: output-xquad-en.json
            fields: {prediction: predicted_answers.text, truth: answers.text}
            truth_file: {path: dataset-xquad-en.json}""",
        {"metric: exact_match": "0.6974789916", "metric: token_f1": "0.8235975261"},
    ),
    "ranking-trec-eval": (
        """
        datasets: {plain: {task: ranking}, graded: {task: ranking}}
        models:
          whole: {kind: log, dataset: plain, format: trec, path: results.test, truth_file: {path: qrels.test}}
          cut: {kind: log, dataset: plain, format: trec, path: results.trunc, truth_file: {path: qrels.test, missing_rows: unanswered}}
          levels: {kind: log, dataset: graded, format: trec, path: results.test, truth_file: {path: qrels.rel_level}}
        scoring:
          variants:
            map_2: {metric: map, min_grade: 2}
            mrr_2: {metric: mrr, min_grade: 2}
            map_of_run: {metric: map, failures: dropped}
            steep: {metric: ndcg, k: 10, gain: exponential}""",
        {
            "model: whole, metric: map": "0.1785",
            "model: whole, metric: mrr": "0.4064",
            "model: whole, metric: ndcg, k: 10": "0.3016",
            "model: whole, metric: precision_at_k, k: 25": "0.3333",
            "model: levels, metric: map_2": "0.1667",
            "model: levels, metric: mrr_2": "0.3520",
            "model: levels, metric: ndcg, k: 10": "0.2656",
            "model: levels, metric: steep": "0.2553",
            "model: cut, metric: map": "0.1016",
            "model: cut, metric: ndcg, k: 10": "0.1717",
            "model: cut, metric: map_of_run": "0.1523",
        },
    ),
    "regression-binderbench": (
        """
        datasets: {skempi: {task: regression}}
        models:
          oof: {kind: log, path: oof_predictions.csv, fields: {subject: pdb_complex, truth: ddg_kcal_mol, prediction: prediction_oof}}""",
        {
            "metric: spearman": "0.547",
            "metric: pearson": "0.523",
            "metric: rmse": "1.479",
            "metric: mae": "0.993",
        },
    ),
    "regression-mljar-housing": (
        """
        datasets: {housing: {task: regression}}
        models: {xgboost: {kind: log, path: predictions_validation.csv, fields: {truth: target, prediction: prediction}}}""",
        {
            "metric: mae": "2.19466",
            "metric: mse": "10.2974",
            "metric: rmse": "3.20896",
            "metric: r2": "0.888638",
        },
    ),
    "score-wildbench": (
        """
        datasets: {wild: {task: graded, scale: [1, 10]}}
        models:
          large: {kind: log, path: gemma-7b-it.json, fields: {unit: session_id, score: score}}
          small:
            kind: log
            path: gemma-2b-it.json
            fields: {unit: session_id, score: score}
            truth_file: {path: gemma-7b-it.json, unit: session_id, missing_rows: unanswered}
        scoring: {variants: {adjusted: {metric: mean_graded_score, scale: [-8, 10]}}}""",
        {
            "model: large, metric: mean_score": "5.5087890625",
            "model: large, metric: mean_score, spread: se": "5.509 ± 0.061",
            "model: large, metric: adjusted": "1.017578125",
            "model: small, metric: mean_graded_score, n: 1021": "4.7375122429",
            "model: small, metric: adjusted, n: 1021": "-0.5249755142",
        },
    ),
    "speech-librispeech-clean": (
        """
        datasets: {clean: {task: text, metrics: [wer]}}
        models:
          rnnt:
            kind: log
            format: lines
            path: test-clean.b1.rnnt_baseline.tsv
            fields: {unit: first, prediction: rest}
            truth_file: {path: test-clean.ref.tsv, unit: first}
        scoring: {variants: {of_utterances: {metric: wer, over: sentences}}}""",
        {
            "metric: wer": "3.65375837%",
            "metric: of_utterances": "4.471315%",
            "metric: cer": "1.325258%",
        },
    ),
    "summary-dialogsum": (
        """
        datasets: {dialogsum: {task: text, metrics: [rouge_1, rouge_2, rouge_l]}}
        models:
          bart:
            kind: log
            format: lines
            path: test_output.txt
            fields: {truth: [summary1, summary2, summary3]}
            truth_file: {path: dialogsum.test.jsonl}
        scoring:
          text: {references: first}
          rouge: {stemming: true}
          variants: {best_1: {metric: rouge_1, references: best}}""",
        {
            "metric: rouge_1": "45.9089%",
            "metric: rouge_2": "21.3200%",
            "metric: rouge_l": "38.7098%",
            "metric: best_1": "53.6521%",
        },
    ),
    "translation-wmt22-de-en": (
        """
        datasets: {wmt22: {task: text, metrics: [bleu, chrf]}}
        models: {bridge: {kind: log, format: lines, path: hypothesis.de-en.en, truth_file: {path: reference.de-en.en}}}
        scoring: {variants: {of_sentences: {metric: bleu, over: sentences}}}""",
        {
            "metric: bleu": "33.448836019",
            "metric: chrf": "58.482924969",
            "metric: of_sentences": "32.534725",
        },
    ),
}
# Its authors print the median of a random bootstrap, which the mean is not.
DIFFERING = {
    "summary-dialogsum": {
        "metric: rouge_1": "45.9458%",
        "metric: rouge_2": "21.3612%",
        "metric: rouge_l": "38.7189%",
    }
}


def with_another_digit(printed):
    return re.sub(r"\d(?=\D*$)", lambda last: str((int(last[0]) + 3) % 10), printed)


def as_claims(pairs):
    return [
        f"  - {{id: n{number}, {keys}, printed: '{printed}'}}"
        for number, (keys, printed) in enumerate(pairs)
    ]


def icd_codes(study):
    lines = (line for path in study.glob("*s_test.txt") for line in path.read_text().splitlines())
    return sorted({code for line in lines for code in line.partition("\t")[2].split("|") if code})


@pytest.mark.parametrize("name", SETS)
def test_a_published_number_holds_and_a_changed_digit_fails(real_data, name):
    study = shutil.copytree(
        real_data / "tasks" / name, Path("study"), copy_function=shutil.copyfile
    )
    study.chmod(0o755)
    terms, claims = SETS[name]
    write(
        study / "protocol.yaml",
        f"        format: 1\n        title: {name}{terms}\n".replace(
            "LABELS", str(icd_codes(study))
        ),
    )
    write(study / "claims.yaml", "\n".join(["claims:", *as_claims(claims.items())]))
    studylock.freeze(study)
    studylock.run(study)

    audited = cli("audit", study)
    assert audited.exit_code == 0, audited.output

    wrong = [(keys, with_another_digit(printed)) for keys, printed in claims.items()]
    wrong += DIFFERING.get(name, {}).items()
    write(study / "claims.yaml", "\n".join(["claims:", *as_claims(wrong)]))
    assert studylock.sql(study, "SELECT verdict, blocking FROM claims").rows == [
        ("differs", True)
    ] * len(wrong)
