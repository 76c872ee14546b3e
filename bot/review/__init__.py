"""The review pipeline: one module a stage."""
