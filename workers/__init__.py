"""Background jobs, and the two runners that execute them."""
