# Every kind, with as few keys as it takes, so that each default shows in golden.json.
format: 1
title: Every kind
instruction: Which activity?
thresholds: {dataset: wisdm}
datasets:
  logged: {labels: [a, b]}
  table: {kind: table, path: t.csv, labels: [a, b], fields: {truth: y}, split: {rule: fixed, test_rows: {part: test}}}
  wisdm: {kind: wisdm, labels: [walking, sitting], benchmark: {per_label: 2}, source: {url: "http://127.0.0.1:1/w.zip", files: {w.txt: first_use}}}
  uci341: {kind: uci341, labels: [a, b], source: {files: {u.txt: first_use}}}
  pamap2: {kind: pamap2, labels: [a, b], source: {files: {p.txt: first_use}}}
  uci_har: {kind: uci_har, labels: [a, b], source: {files: {h.txt: first_use}}}
  theirs: {kind: acme.read, labels: [a, b], options: {size: 9}}
models:
  log: {kind: log, algorithm: 1, dataset: logged, path: l.csv, fields: {unit: id, truth: y, choice: c}, truth_file: {path: y.csv, unit: id}}
  rf: {kind: sklearn, dataset: [table, wisdm], estimator: RandomForestClassifier}
  svm: {kind: sklearn, dataset: [uci341, pamap2], estimator: SVC, features: R1}
  cnn: {kind: cnn, dataset: [uci_har, theirs], blocks: [{channels: 4, kernel: 3}]}
  own: {kind: acme.learn, dataset: theirs}
  jev: {kind: jev, dataset: wisdm, model: jev-1, representation: [R1, R2, R3], prices: {input: 1, output: 2}}
  claude: {kind: claude, algorithm: 1, dataset: wisdm, model: claude-1, representation: [R1, R2, R3], prices: {input: 1, output: 2}}
  local: {kind: local, dataset: wisdm, model: small, representation: [R1, R2, R3], max_input_tokens: 99}
