- id: keeneye-check
  name: keeneye check
  description: Check Keeneye's policy files, and say where and how to fix them.
  entry: keeneye check
  language: python
  files: (?i)^(\.github/|\.ai-sdlc/)?(\.?keeneye|review[-_](exemplars|knowledge))\.ya?ml$
  require_serial: true
- id: keeneye-pre-push
  name: keeneye pre-push
  description: Review what is about to be pushed. A finding that reaches the gate stops the push, and so does an outage.
  entry: keeneye pre-push
  language: python
  stages: [pre-push]
  always_run: true
  pass_filenames: false
  verbose: true
  minimum_pre_commit_version: 3.2.0
