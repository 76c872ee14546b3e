"""What jobs do to one pull request: fetch it, review it, and post comments and a check."""
