"""The two runners, and all that takes a job from the database to its handler in `jobs`."""
