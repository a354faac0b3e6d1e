# studylock audit loso-normalisation --claims docs/claims/normalisation.yaml --root .
manuscripts:
  - path: ../normalisation.md

claims:
  - id: docs
    table:
      file: ../normalisation.md
      containing: Worst subject
      rows: {Global: {model: cnn_global}, Per subject: {model: cnn_per_subject}}
      columns:
        Mean accuracy: {metric: subject_mean}
        Standard deviation: {metric: subject_std}
        Worst subject: {metric: subject_worst}
        Perfect subjects: {metric: subjects_perfect}
        Sit/stand errors: {metric: pair_errors, label: [SITTING, STANDING]}
        Their share of errors: {metric: pair_error_share, label: [SITTING, STANDING]}
  - id: docs-gain
    model: cnn_per_subject
    minus: {model: cnn_global}
    metric: accuracy
    anchor: {file: ../normalisation.md, text: "rises by {}"}
  - id: docs-lost
    model: cnn_per_subject
    minus: {model: cnn_global}
    metric: subjects_lost
    anchor: {file: ../normalisation.md, text: "{} subjects lose here"}
