"""The dashboard: what was reviewed, what was learned, and why Keeneye was silent."""
