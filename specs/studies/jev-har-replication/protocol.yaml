format: 1
title: Training-free activity recognition, replicated with a local model
extends: jev-har

about:
  description: >-
    Can a language model tell what a person is doing from five seconds of a motion sensor, with no
    training? This repeats O. Konak's "More Features Are Not More Evidence" (arXiv 2609.36154) on
    two of its three datasets. Its main model, Jev, was never called: a small open model takes its place.
  models:
    flan_t5: {title: Flan-T5-small, description: "a small language model, asked with no training."}

deviations:
  five-subjects-absent:
    terms: datasets.wisdm.source.files
    reason: >-
      WISDM subjects 1629 and 1637 to 1640 were not at hand. That changes its training sets, its
      benchmark and R3's thresholds.
  no-pamap2:
    terms: datasets.pamap2
    reason: Only one of PAMAP2's nine subjects was at hand.
  no-hosted-models:
    terms: [models.jev, models.claude, models.flan_t5, analyses.comparisons.pairs,
            analyses.fusion.other]
    reason: >-
      Neither Jev nor Claude was called. A small open-weights model is asked the same questions,
      and takes Jev's place in the comparisons and the fusion. Its scores say nothing about Jev's.
  no-wisdm-cnn:
    terms: models.cnn.dataset
    reason: Training the CNN on WISDM takes hours without a GPU, so it is run on UCI341 only.

datasets:
  pamap2: null
  wisdm:
    source:
      files:
        data_1629_accel_watch.txt: null
        data_1637_accel_watch.txt: null
        data_1638_accel_watch.txt: null
        data_1639_accel_watch.txt: null
        data_1640_accel_watch.txt: null

models:
  jev: null
  claude: null
  cnn:
    dataset: uci341
  flan_t5:
    kind: local
    model: google/flan-t5-small
    revision: 0fc9ddf78a1e988dac52e2dac162b0ede4fd74ab
    representation: [R1, R2, R3]
    dtype: bfloat16
    # Its tokenizer names 512, but its positions are relative and R2 and R3 are longer.
    max_input_tokens: 2048

analyses:
  comparisons:
    pairs:
      - [flan_t5/R2, flan_t5/R1]
      - [flan_t5/R3, flan_t5/R2]
      - [flan_t5/R3, flan_t5/R1]
      - [rf, flan_t5/R3]
      - [rf, svm]
  fusion:
    other: flan_t5/R3
