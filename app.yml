# Keeneye's GitHub App manifest: the one list of its permissions and events.
# Set-up fills in the addresses, and adds a suffix to the name.
name: Keeneye
description: Reviews pull requests with Claude, shows its evidence, and leaves to CI what CI checks.
url: https://keeneye.example.com
hook_attributes:
  url: https://keeneye.example.com/webhook
# Anyone can install a public App, and would spend your model budget.
public: false

default_permissions:
  checks: write # the Keeneye check; reading what CI found
  contents: read # fetching the code
  issues: read # linked issues; comments on a pull request's conversation
  merge_queues: read # answering a merge queue when the check is required
  metadata: read # who has write access
  pull_requests: write # the review and its comments
  statuses: read # CI that reports through commit statuses

# GitHub always sends the installation events, and refuses a manifest that lists them.
default_events:
  - check_run
  - check_suite
  - issue_comment
  - merge_group
  - pull_request
  - pull_request_review_comment
  - pull_request_review_thread # only to hear of it sooner: resolved threads are also polled
  - repository
