claims:
  - {id: right, metric: correct, across: sum, printed: 59/88}
  - id: interval
    model: router
    metric: macro_f1
    printed: 0.800176 [0.800176, 0.806667]
