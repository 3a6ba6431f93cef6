# What `jobcard drill` does to the App. It kills every write at every point, then runs the special
# trials. A strike waits for its named point; nothing here is timed.

# `effect` is a kind in effects.yaml. `request` is how the stand-in knows the write, and
# `containing` is text in its body. `subject` is what the verdict counts, if not the write itself.
writes:
  card:
    effect: comment
    request: POST */issues/*/comments
    containing: round=1
  reply:
    effect: comment
    request: POST */issues/*/comments
    containing: "| Command |"
  reaction:
    effect: reaction
    request: POST */reactions
  push:
    effect: push
    request: POST */git-receive-pack
  pull_request:
    effect: pull_request
    request: POST */pulls
  check_run:
    effect: check_run
    request: POST */check-runs
  ready:
    effect: ready
    request: POST /graphql
    containing: markPullRequestReadyForReview
  # The last edit, because a later one would cover up its loss.
  card_edit:
    effect: comment_edit
    request: PATCH */issues/comments/*
    containing: reason=review
  # Sent late, it puts old text over new.
  earlier_edit:
    effect: comment_edit
    request: PATCH */issues/comments/*
    containing: reason=checks
    subject: card_edit
    is_only_for_special_trials: true
  # These remove a second copy, so their trials first make the subject land after its resend.
  duplicate_comment:
    effect: duplicate_comment
    request: DELETE */issues/comments/*
    subject: card
    is_removal: true
  duplicate_pull_request:
    effect: duplicate_pull_request
    request: PATCH */pulls/*
    subject: pull_request
    is_removal: true

points:
  - before_sending       # The ledger says `sending`; no byte has left.
  - sent_uncommitted     # GitHub has the request, and has not acted on it.
  - committed_unanswered # GitHub has acted, and its reply has not left.
  - answered_unrecorded  # The publisher has the reply; the ledger does not.
  - recorded             # The ledger says `committed`.

# Each strike of a trial hits the process that took over from the one before. The blows:
#   kill            SIGKILL. A request that GitHub has not acted on is dropped.
#   kill_and_delay  SIGKILL. GitHub acts on the request once the rest of the job is done.
#   freeze          SIGSTOP, and SIGCONT once another process has finished the job.
#   restart_ledger  The database server crashes, and is back once a write to it has failed.
# With --full, a trial marked `suits_every_write` runs on all writes but the removals.
# `known_limits` are trials that Jobcard would fail. The drill prints them and does not run them.
special:
  killed mid-agent:
    targets: [worker]
    strikes: [{blow: kill, point: mid_agent}]
  killed after storing its candidate:
    targets: [worker]
    strikes: [{blow: kill, point: candidate_stored}]
  killed again while resuming:
    targets: [worker]
    strikes: [{blow: kill, point: candidate_stored}, {blow: kill, point: candidate_stored}]
  frozen with its candidate unstored:
    targets: [worker]
    strikes: [{blow: freeze, point: candidate_sealed}]
  frozen just before sending:
    targets: [check_run]
    suits_every_write: true
    strikes: [{blow: freeze, point: before_sending}]
  frozen after its last check of the claim:
    targets: [reply, earlier_edit, check_run]
    suits_every_write: true
    strikes: [{blow: freeze, point: claim_checked}]
    known_limits: &late_check_run
      check_run: a check run that lands after its resend is a second one, and none can be deleted
  frozen with the reply unrecorded:
    targets: [push]
    suits_every_write: true
    strikes: [{blow: freeze, point: answered_unrecorded}]
  killed again as recovery begins:
    targets: [check_run]
    suits_every_write: true
    strikes: [{blow: kill, point: answered_unrecorded}, {blow: kill, point: recovery_begun}]
  killed again before recovery is recorded:
    targets: [reply]
    strikes: [{blow: kill, point: committed_unanswered}, {blow: kill, point: recovery_unrecorded}]
  killed, and the write lands after its resend:
    targets: [pull_request, check_run]
    suits_every_write: true
    strikes: [{blow: kill_and_delay, point: sent_uncommitted}]
    known_limits: *late_check_run
  the ledger's server restarts:
    targets: [pull_request]
    suits_every_write: true
    strikes: [{blow: restart_ledger, point: answered_unrecorded}]
