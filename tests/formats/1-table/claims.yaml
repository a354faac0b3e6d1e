claims:
  - {id: tree, model: tree, metric: accuracy, printed: "0.9667 [0.9333, 1.0000]"}
  - {id: always, model: always, metric: accuracy, printed: "0.3333 [0.3000, 0.3667]"}
