format: 1
title: Simulated noise beside a row counter, kept to test format 1
datasets:
  noise:
    kind: table
    path: table.csv
    labels: [1, 2, 3]
    fields: {truth: label, subject: site}
models:
  tree: {kind: sklearn, estimator: DecisionTreeClassifier, probabilities: {invalid: exclude}}
  always: {kind: sklearn, estimator: DummyClassifier, parameters: {strategy: constant, constant: 1}}
