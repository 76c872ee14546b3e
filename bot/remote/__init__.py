"""The client of a Keeneye server's API, and its offline queue."""
