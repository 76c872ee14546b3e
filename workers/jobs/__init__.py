"""One module a job. Each may run any number of times."""
