"""The `keeneye` command. `commands/` declares the subcommands, and the other modules carry them out."""
