"""The `keeneye` command: one module or package a subcommand, beside the few that they share."""
