# Every kind of write that Jobcard makes on GitHub. The scheduler and the publisher load this.
#
# After any doubt the publisher looks up. If it finds nothing once the lag has passed, the
# scheduler reads the issue afresh and may intend the effect again. `resend` says why that is safe:
#   refused_by_github  GitHub rejects a second copy
#   idempotent         a second copy changes nothing
#   converged          a second copy can appear, and is then removed or hidden
# After `max_failures`, an effect that gates work parks it as unknown_external_state.

push:
  perform: git push, with a lease on the commit that the branch is expected at
  look_up: the branch is at the commit
  resend: refused_by_github
  max_failures: 8
  gates_work: true

pull_request:
  perform: open a draft pull request from the derived branch
  look_up: a pull request from that branch exists, in any state
  # GitHub rejects a second one only while the first is open, and perhaps not in a race.
  resend: converged
  # GitHub refuses until it shows the new branch, so the waits must add up to more than its lag.
  max_failures: 8
  gates_work: true

check_run:
  perform: post a completed check run whose external id is the effect's id
  look_up: one of the App's check runs on the commit has that external id
  # A second run cannot be deleted. It says the same, and GitHub shows only the latest of a name.
  resend: converged
  max_failures: 8
  gates_work: true

ready:
  perform: mark the pull request ready for review, if the branch is still at the commit
  look_up: the pull request is not a draft
  resend: idempotent
  max_failures: 8
  gates_work: true

rerun:
  perform: run a workflow's failed jobs again, if the run is still at the attempt that failed
  look_up: the run has a later attempt
  # GitHub refuses while the run is under way. A copy that lands after it ends runs the jobs again.
  resend: refused_by_github
  max_failures: 3
  gates_work: true

evidence_edit:
  perform: replace the text between Jobcard's two markers in the pull request's body
  look_up: the body holds the marker of that text
  resend: idempotent
  max_failures: 8
  gates_work: false

review_reply:
  perform: answer a review thread, with the effect's id in the marker
  look_up: a review comment by the App starts with that marker
  resend: converged
  max_failures: 12
  gates_work: false

branch_deletion:
  perform: delete the branch by git push, with a lease on the commit that was merged
  look_up: the branch is gone
  resend: idempotent
  max_failures: 8
  gates_work: false

review:
  perform: start a pending review with the effect's id in its marker, or find it; then submit it
  look_up: a submitted review by the App starts with that marker
  # A review is submitted only once. A start that lands late stays pending, which nobody sees.
  # A sender that was frozen reads again once its own is pending, and discards it.
  resend: refused_by_github
  max_failures: 8
  gates_work: true

labels:
  perform: add triage's labels to the issue
  look_up: the issue's timeline shows each being added
  resend: idempotent
  max_failures: 8
  gates_work: false

comment:
  perform: post the card, or a reply to a command, with the effect's id in its marker
  look_up: a comment by the App starts with that marker
  resend: converged
  max_failures: 12
  gates_work: false

comment_edit:
  perform: replace the card's text
  look_up: the card starts with the marker of that text
  resend: idempotent
  max_failures: 20
  gates_work: false

reaction:
  perform: add a thumbs-up to a command that was obeyed
  look_up: the App's reaction is on the comment
  resend: idempotent
  max_failures: 8
  gates_work: false

duplicate_comment:
  perform: delete the later of two comments by the App with one marker
  look_up: the comment is gone
  resend: idempotent
  max_failures: 8
  gates_work: false

duplicate_pull_request:
  perform: close the later of two pull requests by the App from one branch
  look_up: the pull request is closed
  resend: idempotent
  max_failures: 8
  gates_work: false
