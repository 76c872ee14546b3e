"""The handlers: one module for a job, or for a family of small ones. Each may run any number of times."""
