- id: studylock
  name: studylock audit
  description: Run every gate of the studies that `args` names, from the repository's top.
  entry: studylock audit --root .
  language: python
  pass_filenames: false
  always_run: true
