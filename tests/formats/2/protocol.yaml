format: 1
title: Router, simulated
datasets:
  tickets: {labels: [a, b], expected_units: 200, ids: shown}
models:
  one: {kind: log, path: one.csv, fields: {unit: id, truth: truth, choice: choice}}
  router:
    kind: log
    path: log.csv
    tracked: true
    fields: {unit: id, truth: truth, choice: choice, attributes: language}
  three: {kind: log, path: three.csv, fields: {unit: id, truth: truth, choice: choice}}
rules:
  no-worse: {kind: threshold, metric: accuracy, minus: {version: previous}, at_least: -0.01}

  no-slice-worse:
    {kind: threshold, metric: accuracy, minus: {version: previous}, by: language, at_least: -0.05}
