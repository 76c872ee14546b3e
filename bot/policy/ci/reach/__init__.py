"""Which of the changed files a tool looks at, given its arguments and its settings."""
