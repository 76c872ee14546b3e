"""Talking to Claude."""
