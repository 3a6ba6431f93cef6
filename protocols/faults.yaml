# What `jobcard drill` does to the App. It kills every write at every point, then runs the special
# trials. A strike waits for its named point; nothing here is timed.

# `effect` is a kind in effects.yaml. `request` is how the stand-in knows the write, and
# `containing` is text in its body. `story` is the job that makes it, in lab/drill/stories; with a
# `cue`, only a request after that moment of the story counts. `subject` is what the verdict counts,
# if not the write itself.
writes:
  card:
    effect: comment
    request: POST */issues/*/comments
    containing: round=1
    is_doubled_by_a_resend: true
  reply:
    effect: comment
    request: POST */issues/*/comments
    containing: "| Command |"
    is_doubled_by_a_resend: true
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
    is_doubled_by_a_resend: true
  evidence_edit:
    effect: evidence_edit
    request: PATCH */pulls/*
    containing: jobcard evidence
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
  # The worker has GitHub sign its commit.
  signing:
    effect: null
    request: POST */git/commits
    subject: worker
    is_only_for_special_trials: true
  rerun:
    effect: rerun
    request: POST */rerun-failed-jobs
    story: upkeep
  repair_push:
    effect: push
    request: POST */git-receive-pack
    story: upkeep
    cue: red_ci
  review_reply:
    effect: review_reply
    request: POST */replies
    containing: See the issue
    story: upkeep
    is_doubled_by_a_resend: true
  second_reply:
    effect: review_reply
    request: POST */replies
    containing: in every base
    story: upkeep
    is_only_for_special_trials: true
  merge_push:
    effect: push
    request: POST */git-receive-pack
    story: upkeep
    cue: conflict
  labels:
    effect: labels
    request: POST */issues/*/labels
    story: stages
  # The submission. A kill before it is committed leaves the review pending.
  review:
    effect: review
    request: POST */reviews/*/events
    story: stages
  branch_deletion:
    effect: branch_deletion
    request: POST */git-receive-pack
    containing: " 0000000000000000000000000000000000000000 refs/heads/"
    story: stages
  # These remove a second copy, so their trials first make the subject land after its resend.
  duplicate_comment:
    effect: duplicate_comment
    request: DELETE */issues/comments/*
    subject: card
    is_removal: true
  duplicate_pull_request:
    effect: duplicate_pull_request
    request: PATCH */pulls/*
    containing: '"closed"'
    subject: pull_request
    is_removal: true
  duplicate_reply:
    effect: duplicate_comment
    request: DELETE */pulls/comments/*
    story: upkeep
    subject: second_reply
    is_removal: true

points:
  - before_sending       # The ledger says `sending`; no byte has left.
  - sent_uncommitted     # GitHub has the request, and has not acted on it.
  - committed_unanswered # GitHub has acted, and its reply has not left.
  - answered_unrecorded  # The publisher has the reply; the ledger does not.
  - recorded             # The ledger says `committed`.

# Where GitHub has a write that the ledger does not know of. Without --full, the control runs only
# here, on writes that are `is_doubled_by_a_resend`, and on each special trial's `control`.
control_points: [committed_unanswered, answered_unrecorded]

# Each strike of a trial hits the process that took over from the one before. The blows:
#   kill            SIGKILL. A request that GitHub has not acted on is dropped.
#   kill_and_delay  SIGKILL. GitHub acts on the request once the rest of the job is done.
#   freeze          SIGSTOP, and SIGCONT once another process has finished the job.
#   restart_ledger  The database server crashes, and is back once a write to it has failed.
# With --full, a trial marked `suits_every_write` runs on every effect but the removals.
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
  killed while GitHub signs:
    targets: [signing]
    strikes: [{blow: kill, point: sent_uncommitted}, {blow: kill, point: committed_unanswered}]
  killed with its candidate signed:
    targets: [worker]
    strikes: [{blow: kill, point: candidate_signed}]
  killed in the stage after triage:
    targets: [worker]
    story: stages
    strikes: [{blow: kill, point: candidate_sealed}]
  frozen with its candidate unstored:
    targets: [worker]
    strikes: [{blow: freeze, point: candidate_sealed}]
  frozen just before sending:
    targets: [check_run]
    control: [check_run]
    suits_every_write: true
    strikes: [{blow: freeze, point: before_sending}]
  frozen after its last check of the claim:
    targets: [reply, earlier_edit, check_run]
    control: [reply]
    suits_every_write: true
    strikes: [{blow: freeze, point: claim_checked}]
    known_limits:
      check_run: &late_check_run
        a check run that lands after its resend is a second one, and none can be deleted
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
    targets: [pull_request, check_run, rerun]
    control: [pull_request]
    suits_every_write: true
    strikes: [{blow: kill_and_delay, point: sent_uncommitted}]
    known_limits:
      check_run: *late_check_run
      rerun: a re-run that lands after its resend has ended runs the jobs a third time
  the ledger's server restarts:
    targets: [pull_request]
    suits_every_write: true
    strikes: [{blow: restart_ledger, point: answered_unrecorded}]
