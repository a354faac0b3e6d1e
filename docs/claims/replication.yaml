# studylock audit jev-har-replication --claims docs/claims/replication.yaml --root .
manuscripts:
  - {path: ../../README.md}
  - {path: ../studies.md}

claims:
  - id: readme
    dataset: uci341
    table:
      file: ../../README.md
      containing: Beside the paper
      rows: {Random forest: {model: rf}, SVM: {model: svm}, CNN: {model: cnn},
             flan-t5-small R3: {model: flan_t5, representation: R3}}
      columns: {"Macro-F1 [95% interval]": {metric: macro_f1}, Beside the paper: null}
  - id: readme-decisions
    sql: SELECT count(*) FROM decisions
    anchor: {file: ../../README.md, text: "holds {} decisions"}
  - id: studies
    table:
      file: ../studies.md
      containing: Accuracy | Macro-F1
      rows:
        UCI341: {dataset: uci341}
        WISDM: {dataset: wisdm}
        rf: {model: rf}
        svm: {model: svm}
        cnn: {model: cnn}
        flan_t5, R1: {model: flan_t5, representation: R1}
        flan_t5, R2: {model: flan_t5, representation: R2}
        flan_t5, R3: {model: flan_t5, representation: R3}
      columns: {Accuracy: {metric: accuracy}, Macro-F1: {metric: macro_f1}}
  - {id: r3-below-r2, model: flan_t5, representation: R3, metric: macro_f1, below: {representation: R2}}
  - id: collapsed
    sql: SELECT count(*) FROM label_scores WHERE collapsed
    anchor: {file: ../studies.md, text: "in {} of its six conditions"}
  - {id: fusion-gains, sql: SELECT count(*) FROM fusion WHERE difference_low > 0, printed: zero}
