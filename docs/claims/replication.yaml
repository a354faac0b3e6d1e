# studylock audit jev-har-replication --claims docs/claims/replication.yaml --root .
manuscripts:
  - {path: ../../README.md, ignore: 95% interval}
  - {path: ../studies.md}

claims:
  - id: readme
    file: ../../README.md
    header: Model | Macro-F1
    dataset: uci341
    columns: [anchor, model, representation, macro_f1]
    rows: |
      Random forest    | rf      | native | 0.8899 [0.8536, 0.9250]
      SVM              | svm     | native | 0.8869 [0.8438, 0.9253]
      CNN              | cnn     | native | 0.9161 [0.8715, 0.9556]
      flan-t5-small R3 | flan_t5 | R3     | 0.0476 [0.0476, 0.0476]
  - id: readme-decisions
    sql: SELECT count(*) FROM decisions
    printed: 69,033
    anchor: {file: ../../README.md, text: "holds {} decisions"}
  - id: studies
    file: ../studies.md
    header: Model | Accuracy | Macro-F1
    columns: [anchor, dataset, model, representation, accuracy, macro_f1]
    rows: |
      UCI341 rf          | uci341 | rf      | native | 0.8900 [0.8542, 0.9252] | 0.8899 [0.8536, 0.9250]
      UCI341 svm         | uci341 | svm     | native | 0.8867 [0.8435, 0.9252] | 0.8869 [0.8438, 0.9253]
      UCI341 cnn         | uci341 | cnn     | native | 0.9167 [0.8725, 0.9558] | 0.9161 [0.8715, 0.9556]
      UCI341 flan_t5, R1 | uci341 | flan_t5 | R1     | 0.1933 [0.1569, 0.2288] | 0.0966 [0.0785, 0.1144]
      UCI341 flan_t5, R2 | uci341 | flan_t5 | R2     | 0.1967 [0.1631, 0.2288] | 0.1000 [0.0835, 0.1156]
      UCI341 flan_t5, R3 | uci341 | flan_t5 | R3     | 0.1667 [0.1667, 0.1667] | 0.0476 [0.0476, 0.0476]
      WISDM rf           | wisdm  | rf      | native | 0.7622 [0.7332, 0.7905] | 0.7600 [0.7313, 0.7878]
      WISDM svm          | wisdm  | svm     | native | 0.7467 [0.7169, 0.7740] | 0.7431 [0.7120, 0.7708]
      WISDM flan_t5, R1  | wisdm  | flan_t5 | R1     | 0.0556 [0.0549, 0.0561] | 0.0058 [0.0058, 0.0059]
      WISDM flan_t5, R2  | wisdm  | flan_t5 | R2     | 0.0500 [0.0380, 0.0623] | 0.0165 [0.0110, 0.0221]
      WISDM flan_t5, R3  | wisdm  | flan_t5 | R3     | 0.0556 [0.0526, 0.0582] | 0.0059 [0.0056, 0.0061]
  - {id: r3-below-r2, model: flan_t5, representation: R3, metric: macro_f1, below: {representation: R2}}
  - {id: collapsed, sql: SELECT count(*) FROM label_scores WHERE collapsed, printed: three}
  - {id: fusion-gains, sql: SELECT count(*) FROM fusion WHERE difference_low > 0, printed: zero}
