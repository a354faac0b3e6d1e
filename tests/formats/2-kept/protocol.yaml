format: 1
title: What no fix changes, simulated
datasets:
  seeds: {labels: [0, 1]}
  small: {labels: [0, 1]}
models:
  old: {kind: log, dataset: seeds, path: "old{run}.csv", runs: 0..2, fields: {truth: y, choice: pred}, probabilities: {invalid: exclude}}
  new: {kind: log, dataset: seeds, path: "new{run}.csv", runs: 0..2, fields: {truth: y, choice: pred}}
  float32: {kind: log, dataset: small, path: float32.npz, fields: {truth: y, probability: p}}
  logits: {kind: log, dataset: small, path: logits.csv, fields: {truth: y, logits: z}}
