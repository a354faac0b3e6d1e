format: 1
title: Simulated recordings, answers and log, kept to test format 1
instruction: Which activity?
thresholds: {dataset: sensor}
scoring: {bootstrap: {replicates: 200}}
datasets:
  tickets: {labels: [billing, outage, other], expected_units: 40}
  sensor:
    kind: uci341
    labels: [WALKING, SITTING]
    benchmark: {per_label: 6}
    source:
      files: {"activity_labels.txt": "0ae5f53b8484966d0fc44def55ce769f16db8a3490fa3ee1d5bb0f56467a6c52", "RawData/acc_exp01_user01.txt": "45b94f3404b0f26ac7edba8fe0bff87ae7b74a1d7f941d8b676b67836c026077", "RawData/acc_exp02_user02.txt": "eddd091a996952476ce544dc3a922e3fa221b86b1aa27fa6958f98c6d4e637ff", "RawData/acc_exp03_user03.txt": "923419e20d2324a42760089853a69db97232ec625b13d368df0d173395efe5f6", "RawData/labels.txt": "205040355dd6778c8e7f9f17101e37900b5ef925e3780a26e3a001fe2a99ada7"}
models:
  jev:
    kind: jev
    dataset: sensor
    model: jev-1.13.0
    representation: [R1, R3]
    prices: {input: 0.042, output: 0}
    probabilities: {invalid: exclude}
  claude: {kind: claude, dataset: sensor, model: claude-sonnet-5, representation: R2, prices: {input: 2, output: 10}}
  rf: {kind: sklearn, dataset: sensor, estimator: RandomForestClassifier, parameters: {n_estimators: 5}}
  router:
    kind: log
    dataset: tickets
    path: logs/router.jsonl
    fields: {unit: id, subject: customer, truth: gold, choice: answer.choice, probabilities: answer.probabilities}
analyses:
  fusion: {kind: fusion, status: post_hoc, base: rf, other: jev/R3, steps: 4}
  shared: {kind: overlap, status: diagnostic, reference: rf}
rules:
  benchmarked: {kind: sql, query: "FROM decisions WHERE model = 'jev' AND NOT in_benchmark"}
