"""The `keeneye` command: one module a subcommand."""
