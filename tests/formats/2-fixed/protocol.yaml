format: 1
title: What the fixes change, simulated
datasets:
  logits: {labels: [0, 1]}
  float32: {labels: [0, 1]}
  typo: {labels: [0, 1]}
  texts: {kind: table, path: texts.csv, labels: [a, b], fields: {unit: id, truth: label, inputs: text}}
instruction: Which?
representations: {plain: {template: "{text}"}}
models:
  logits: {kind: log, dataset: logits, path: logits.csv, fields: {truth: y, logits: z}}
  float32: {kind: log, dataset: float32, path: float32.npz, fields: {truth: y, probability: p}}
  typo: {kind: log, dataset: typo, path: typo.csv, where: {part: [easy, hrad]}, fields: {truth: y, choice: pred}}
  thinker: {kind: openai, dataset: texts, model: simulated, representation: plain, prices: {input: 1, output: 4}}
