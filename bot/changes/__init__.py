"""Changes and snapshots, read from git objects."""
