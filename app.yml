# The GitHub App's manifest. docs/operating.md says why each permission and event is needed.
name: Jobcard
description: Turns a labelled issue into one verified pull request.
public: false

default_permissions:
  actions: write
  checks: write
  contents: write
  issues: write
  metadata: read
  pull_requests: write
  statuses: read

# Installation events are always sent.
default_events:
  - check_run
  - check_suite
  - issue_comment
  - issues
  - pull_request
  - pull_request_review
  - repository
  - status
  - workflow_run
