# Who is right about what, and what follows when the ledger and GitHub disagree. The scheduler
# loads this, and logs each ruling that it applies. The agent is right about nothing.

facts:
  refs: github
  pull_requests: github
  checks: github
  labels: github
  permissions: github
  issues: github
  comments: github
  repositories: github
  what_was_published: github
  ownership: ledger
  attempts: ledger
  budgets: ledger
  intents: ledger
  verifications: ledger

# `then` is the reason that the work takes, which fixes its state. With none, the ledger is
# corrected and the work carries on.
rulings:
  pull_request_merged:
    fact: pull_requests
    when: the pull request was merged
    then: merged
  pull_request_closed:
    fact: pull_requests
    when: the pull request was closed unmerged
    then: declined
  returned_to_draft:
    fact: pull_requests
    when: a pull request that was ready for review is a draft again
    then: kept_as_draft
  label_removed:
    fact: labels
    when: the label was removed
    then: unlabelled
  issue_closed:
    fact: issues
    when: the issue was closed
    then: issue_closed
  issue_gone:
    fact: issues
    when: the issue was deleted or transferred
    then: issue_gone
  issue_hidden:
    fact: issues
    when: the issue answers 404, as after a transfer to where the App cannot see
    then: issue_hidden
  branch_deleted:
    fact: refs
    when: the branch is gone and had no pull request
    then: branch_deleted
  branch_extended:
    fact: refs
    when: a person added commits to the open pull request; they are verified and built on
  branch_moved:
    fact: refs
    when: the branch was rewritten, or moved before it had a pull request
    then: foreign_commit
  branch_moved_in_review:
    fact: refs
    when: the branch of a pull request that is in review was rewritten
    then: taken_over
  branch_found:
    fact: refs
    when: the derived branch exists and the ledger has no push of it; its commit is verified anew
  default_branch_changed:
    fact: repositories
    when: the default branch changed before anything was pushed; the inputs are read anew
  repository_archived:
    fact: repositories
    when: the repository is archived
    then: archived
  access_lost:
    fact: permissions
    when: the installation is suspended or removed, or no longer has the repository
    then: no_access
  effect_found:
    fact: what_was_published
    when: GitHub shows an effect that the ledger doubts or thinks undone
  round_forgotten:
    fact: what_was_published
    when: a card, branch or pull request belongs to a round that the ledger does not have
