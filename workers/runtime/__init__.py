"""Takes jobs from the database to their handlers, in one process or through Redis."""
