"""Fitting a review to the change and to the team: plain functions, with no storage."""
