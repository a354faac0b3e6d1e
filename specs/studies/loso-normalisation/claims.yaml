source: the blog post "I Trained 60 Models to Find Out Where Activity Recognition Actually Fails"

published:
  - id: table
    columns: [model, subject_mean, subject_std, subject_worst, subjects_perfect]
    rows: |
      cnn_global      | 94.31% | 6.66 points | 77.0% | 9
      cnn_per_subject | 95.75% | 5.19 points | 82.7% | 12

  - {id: subjects, metric: subjects, printed: 30, expect: reproduced}
  - {id: laying-windows, model: cnn_global, metric: support, label: LAYING, printed: "1,944", expect: reproduced}
  - id: prose
    model: cnn_global
    columns: [subject_mean, subject_std, subjects_perfect, errors]
    rows: |
      94.31% | 6.66 points | eight | 567
  - id: subject
    metric: accuracy
    columns:
      - subject
      - {model: cnn_global, name: global}
      - {model: cnn_per_subject, name: per_subject}
      - {model: cnn_per_subject, minus: {model: cnn_global}, name: change}
    rows: |
      16 | 77.0% | 84.7% | +7.7 points
      14 | 77.7% | 88.5% | -
      10 | 81.3% | -     | -
      9  | 86.8% | 83.7% | −3.1 points
  - id: sit-stand
    label: [SITTING, STANDING]
    columns: [model, pair_errors, pair_error_share]
    rows: |
      cnn_global      | 485 | 86%
      cnn_per_subject | 368 | -
  - id: recall
    model: cnn_global
    columns: [label, recall]
    rows: |
      LAYING  | 100%
      WALKING | 96.6%
  - {id: walking-as-upstairs, model: cnn_global, metric: confusions, label: [WALKING, WALKING_UPSTAIRS], printed: 58}
  - {id: mean-change, model: cnn_per_subject, metric: subject_mean, minus: {model: cnn_global}, printed: +1.4 points}
  - {id: subjects-lost, model: cnn_per_subject, metric: subjects_lost, minus: {model: cnn_global}, printed: two}
