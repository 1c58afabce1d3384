# Serial, so that all the staged files of a program reach one run.
- id: migrator-check
  name: migrator check
  description: Report TensorFlow 1 code and porting mistakes.
  entry: migrator check
  language: python
  types_or: [python, jupyter]
  require_serial: true

- id: migrator-fix
  name: migrator fix
  description: Convert TensorFlow 1 programs to TensorFlow 2, each whole or not at all.
  entry: migrator fix --write
  language: python
  types_or: [python, jupyter]
  require_serial: true
