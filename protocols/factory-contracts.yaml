# What Jobcard promises. docs/guarantees.md gives each promise's limit.
# `invariants` are checks in bot/domain/invariants, which run on the ledger after every story, drill
# trial and simulated step, and in `jobcard audit`. CI fails on a contract that has no check, and
# on a name here that does not exist.

I1:
  statement: Work that was accepted either ends, or can be seen with a reason and someone to act.
  identities: [work_id]
  invariants:
    - live_work_has_a_next_look
    - accepted_work_is_kept
    - ended_work_stays_ended
    - repairs_stay_within_the_budget
    - replays_are_bounded
    - reruns_are_bounded
  tests:
    - tests/stories/test_main_job.py::test_work_fails_with_nothing_pushed_when_every_attempt_is_rejected
    - tests/stories/test_recovery.py::test_an_issue_that_crashes_its_handler_is_parked_and_stops_nothing_else
    - tests/stories/test_people.py::test_the_sweeper_finds_labels_checks_commands_and_merges

I2:
  statement: Whoever has been replaced or cancelled can write nothing, and the try is logged.
  identities: [work_id, ownership_epoch]
  invariants:
    - epochs_never_fall
    - epoch_rises_with_a_new_owner_or_cancellation
    - no_write_under_an_old_epoch
    - only_its_sender_answers_a_send
    - ended_work_publishes_nothing
  tests:
    - tests/stories/test_recovery.py::test_a_replaced_workers_write_is_refused_under_its_old_epoch_and_recorded
    - tests/stories/test_recovery.py::test_a_publisher_that_stalls_is_replaced_and_sends_nothing
    - tests/stories/test_commands.py::test_stop_during_an_attempt_refuses_its_result_and_records_that

I3:
  statement: A result that arrives after its attempt was replaced changes nothing.
  identities: [attempt_id, ownership_epoch]
  invariants:
    - only_the_holder_is_live
    - no_write_by_a_replaced_attempt
  tests:
    - tests/stories/test_recovery.py::test_a_replaced_attempts_late_result_is_refused_in_the_same_epoch_and_recorded

I4:
  statement: Trying again makes another attempt, never another work item.
  identities: [work_id, attempt_id]
  invariants:
    - one_live_round
    - each_round_has_its_own_ask
    - retries_continue_the_work
    - names_equal_their_derivation
  tests:
    - tests/stories/test_main_job.py::test_a_rejected_attempts_output_goes_to_the_next_attempt
    - tests/stories/test_main_job.py::test_fifty_concurrent_redeliveries_give_one_of_everything

I5:
  statement: A write on GitHub is repeated only when that is safe. Until then it is marked unknown.
  identities: [effect_id]
  invariants:
    - effect_paths_are_legal
    - doubt_ends_only_by_a_look_up
    - committed_effects_are_not_repeated
    - open_effects_are_due
  tests:
    - tests/stories/test_unreliable_github.py::test_writes_that_commit_while_their_reply_is_lost_are_not_sent_again
    - tests/stories/test_unreliable_github.py::test_writes_that_land_after_their_resend_are_converged
    - tests/stories/test_unreliable_github.py::test_a_doubt_that_outlasts_its_retries_waits_for_resolve

I6:
  statement: authority.yaml settles each disagreement with GitHub, and the ruling is logged.
  identities: [work_id, effect_id, artifact_version]
  invariants:
    - deferring_to_github_is_on_record
    - pushes_only_extend_the_branch
    - only_merged_branches_are_deleted
  tests:
    - tests/stories/test_people.py::test_a_closed_pull_request_is_declined_and_not_reopened
    - tests/stories/test_races_with_people.py::test_a_commit_pushed_just_before_ours_is_built_on
    - tests/stories/test_to_merge.py::test_red_ci_a_repair_a_flake_a_review_a_persons_commit_and_a_conflict_end_merged

I7:
  statement: A verdict is about one commit and one input state, and counts for no other.
  identities: [verification_id, artifact_version, input_state_id]
  invariants:
    - verdicts_name_what_their_attempt_made
    - artifacts_have_the_parents_that_their_inputs_name
    - success_rests_on_passing_verdicts
    - only_accepted_artifacts_are_published
    - pushes_have_their_approval
    - each_stage_gives_only_its_own_result
    - no_stage_is_skipped_on_the_way_to_a_push
    - reviews_and_labels_rest_on_an_answer
  tests:
    - tests/stories/test_checks.py::test_a_green_check_on_another_commit_readies_nothing
    - tests/stories/test_checks.py::test_green_on_the_last_head_does_not_ready_the_next
    - tests/stories/test_who_may_ask.py::test_an_approval_does_not_carry_over_to_the_next_change
    - tests/stories/test_proof.py::test_a_required_proof_sends_the_agent_back_until_its_test_fails_on_the_base

I8:
  statement: When the verifier cannot give a verdict, the code is not blamed and no attempt is used.
  identities: [verification_id, attempt_id]
  invariants:
    - only_a_failing_verdict_blames_the_code
    - only_rejections_exhaust_the_budget
    - only_a_failed_check_starts_a_repair
  tests:
    - tests/stories/test_main_job.py::test_a_broken_verifier_is_not_recorded_as_broken_code
    - tests/stories/test_proof.py::test_a_required_proof_that_cannot_be_had_is_not_held_against_the_change
    - tests/stories/test_checks.py::test_a_cancelled_check_is_no_verdict_and_costs_no_attempt

I9:
  statement: Work that waits shows its place and its age. Work that cannot run says why.
  identities: [work_id]
  invariants:
    - queued_work_can_be_claimed
    - age_counts_from_the_last_move
  tests:
    - tests/stories/test_main_job.py::test_waiting_work_shows_its_place_in_line
    - tests/stories/test_main_job.py::test_a_broken_configuration_blocks_until_it_is_mended

I10:
  statement: Recovery is bound by all the other contracts, even when it is cut short itself.
  identities: [work_id, attempt_id, artifact_version, effect_id]
  invariants:
    - only_live_attempts_have_a_lease
    - candidates_are_stored
    - a_stored_candidate_is_not_paid_for_twice
    - finished_stages_are_not_repeated
  tests:
    - tests/stories/test_recovery.py::test_a_stored_candidate_outlives_a_second_death_during_recovery
    - tests/stories/test_provenance.py::test_a_lost_reply_while_signing_costs_no_second_run_of_the_agent
    - tests/stories/test_lost_ledger.py::test_the_end_is_the_same_without_webhooks_and_without_the_ledger

I11:
  statement: The log says who made each change, to which work and attempt, on what, and with what result.
  identities: [work_id, attempt_id, input_state_id, ownership_epoch, effect_id]
  invariants:
    - records_match_the_log
    - events_name_their_cause
  tests:
    - tests/test_ledger_schema.py::test_the_log_takes_any_text_and_cannot_be_rewritten
