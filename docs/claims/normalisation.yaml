# studylock audit loso-normalisation --claims docs/claims/normalisation.yaml --root .
manuscripts:
  - path: ../normalisation.md

claims:
  - id: docs
    file: ../normalisation.md
    header: Mean accuracy | Standard deviation | Worst subject | Perfect subjects | Sit/stand errors
    columns:
      - anchor
      - model
      - subject_mean
      - subject_std
      - subject_worst
      - subjects_perfect
      - {metric: pair_errors, label: [SITTING, STANDING]}
      - {metric: pair_error_share, label: [SITTING, STANDING]}
    rows: |
      Global      | cnn_global      | 93.67% | 7.47 points | 72.8% | 8  | 537 | 85%
      Per subject | cnn_per_subject | 95.44% | 6.33 points | 77.4% | 12 | 382 | 84%
  - id: docs-gain
    model: cnn_per_subject
    minus: {model: cnn_global}
    metric: accuracy
    printed: 0.0170 [0.0018, 0.0326]
    anchor: {file: ../normalisation.md, text: "rises by {}"}
  - id: docs-lost
    model: cnn_per_subject
    minus: {model: cnn_global}
    metric: subjects_lost
    printed: eight
    anchor: {file: ../normalisation.md, text: "{} subjects lose here"}
