def doctor() -> None:
    """Check the installation, and say how to fix what is wrong."""
