- id: keeneye-check
  name: keeneye check
  description: Check Keeneye's policy files, and say where and how to fix them.
  entry: keeneye check
  language: python
  files: (?i)^(\.github/|\.ai-sdlc/)?(\.?keeneye|review[-_](exemplars|knowledge))\.ya?ml$
  require_serial: true
