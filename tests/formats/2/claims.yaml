claims:
  - {id: accuracy, model: router, metric: accuracy, printed: 96.0%}
