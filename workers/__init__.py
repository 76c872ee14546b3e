"""The App's background work.

`runtime` takes a job from the database to its handler in `jobs`, and `pull` holds what the handlers do to a
pull request.
"""
