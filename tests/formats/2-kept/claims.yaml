claims:
  - {id: p, model: new, minus: {model: old}, metric: p_value, test: permutation, printed: 0.0001}
  - {id: auc, model: logits, metric: roc_auc, printed: 1.0000}
  - {id: ece, model: float32, metric: ece, printed: 0.1825}
