"""What `serve` and `worker` share: the long-running process, its settings and its log."""
