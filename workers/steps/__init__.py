"""The steps that jobs are made of."""
