"""The subcommands and their options. Each imports its implementation when it runs, so `--help` stays quick."""
