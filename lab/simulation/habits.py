"""What people are likely to do: on a whim, in the middle of a job, or when a card asks."""

from collections.abc import Mapping

from bot.domain.lifecycles import Reason
from lab.simulation.acts import Act, Acts

WHIMS: Mapping[Act, float] = {
    Acts.command: 5,
    **dict.fromkeys((Acts.label, Acts.relabel, Acts.retry, Acts.approve_as_outsider), 3),
    **dict.fromkeys((Acts.edit, Acts.chat, Acts.edit_comment, Acts.delete_revision), 2),
    **dict.fromkeys((Acts.unlabel, Acts.stop, Acts.label_as_triager, Acts.push_to_main), 1),
    **dict.fromkeys((Acts.delete_card, Acts.edit_card, Acts.lock, Acts.close_issue), 1),
    **dict.fromkeys((Acts.rename_repository, Acts.archive, Acts.suspend, Acts.uninstall), 0.4),
    **dict.fromkeys((Acts.remove_issue, Acts.break_configuration, Acts.open_rival), 0.4),
    Acts.approve_another_commit: 1,
    # These need a branch, so they get their chance less often.
    **dict.fromkeys((Acts.ci_fails, Acts.ci_reports_on_old_commit, Acts.push_to_branch), 7),
    **dict.fromkeys((Acts.ci_passes, Acts.command_on_pull_request), 4),
    **dict.fromkeys((Acts.close_pull_request, Acts.delete_branch, Acts.return_to_draft), 2),
    **dict.fromkeys((Acts.review, Acts.force_push, Acts.press_rerun, Acts.edit_body), 2),
    **dict.fromkeys((Acts.merge, Acts.ask_for_a_fix, Acts.restore_branch), 1),
}
# Left to chance, few histories would have the several acts in a row that these parts need.
THEMED_WHIMS: Mapping[str, Mapping[Act, float]] = {
    "anything": {},
    "ci": {
        **dict.fromkeys((Acts.ci_runs, Acts.ci_fails), 25),
        **dict.fromkeys((Acts.ci_starts, Acts.ci_fails_on_main, Acts.edit_body), 8),
        **dict.fromkeys((Acts.press_rerun, Acts.push_to_main, Acts.ci_passes_on_main), 5),
    },
    "review": {
        Acts.review: 35,
        Acts.reply_in_thread: 25,
        Acts.ask_for_a_fix: 10,
        **dict.fromkeys((Acts.delete_remark, Acts.dismiss_review, Acts.push_to_main), 5),
    },
    "base": {
        Acts.push_to_main: 30,
        Acts.ci_runs: 20,
        **dict.fromkeys((Acts.update_branch, Acts.force_push, Acts.review, Acts.push_to_branch), 5),
    },
    "courtesy": {
        **dict.fromkeys((Acts.open_rival, Acts.end_rival, Acts.stack_pull_request), 6),
        Acts.merge: 20,
        Acts.restore_branch: 50,
    },
    "triage": {
        **dict.fromkeys((Acts.add_any_label, Acts.answer_as_reporter, Acts.command), 10),
        **dict.fromkeys(
            (Acts.remove_triages_label, Acts.relabel, Acts.edit, Acts.ask_for_a_fix), 4
        ),
        Acts.label_for_a_fix: 5,
    },
    "pipeline": {
        **dict.fromkeys((Acts.confirm_wrongly, Acts.ci_runs, Acts.push_to_main), 10),
        **dict.fromkeys((Acts.answer_as_reporter, Acts.retry, Acts.push_to_branch), 6),
        **dict.fromkeys((Acts.block, Acts.close_blocker, Acts.relabel, Acts.add_any_label), 3),
    },
    "backport": {
        **dict.fromkeys((Acts.ask_for_a_backport, Acts.push_to_main, Acts.merge_proposal), 12),
        **dict.fromkeys((Acts.push_to_proposal, Acts.command, Acts.review, Acts.relabel), 4),
        **dict.fromkeys((Acts.ci_fails, Acts.close_pull_request, Acts.push_to_branch), 4),
    },
    "proposal": {
        Acts.push_to_proposal: 20,
        **dict.fromkeys((Acts.relabel, Acts.command, Acts.edit), 4),
        **dict.fromkeys((Acts.unlabel, Acts.label_as_triager, Acts.merge_proposal), 1),
    },
}
# The acts that are most awkward while a worker runs, or an effect of some kind is on its way.
RACES: Mapping[str, tuple[Act, ...]] = {
    "work": (
        *(Acts.stop, Acts.unlabel, Acts.relabel, Acts.edit, Acts.chat),
        *(Acts.push_to_main, Acts.push_to_main, Acts.push_to_branch, Acts.open_rival),
        Acts.push_to_proposal,
    ),
    "push": (
        *[Acts.take_branch] * 4,
        *(Acts.delete_branch, Acts.relabel, Acts.force_push, Acts.push_to_main),
    ),
    "pull_request": (Acts.close_pull_request, Acts.delete_branch, Acts.relabel),
    "ready": (Acts.push_to_branch, Acts.ci_fails, Acts.close_pull_request),
    "comment": (Acts.delete_card, Acts.command),
    "rerun": (Acts.ci_starts, Acts.ci_runs, Acts.push_to_branch),
    "review": (Acts.push_to_proposal, Acts.relabel, Acts.unlabel),
    "labels": (Acts.remove_triages_label,),
    "evidence_edit": (Acts.edit_body,),
    "review_reply": (Acts.reply_in_thread, Acts.delete_remark),
    "branch_deletion": (Acts.restore_branch, Acts.push_to_branch, Acts.stack_pull_request),
}
# What each card asks for. Where it offers a choice, people take the options in turn.
REMEDIES: Mapping[Reason, tuple[Act, ...]] = {
    Reason.APPROVAL: (Acts.approve,),
    **dict.fromkeys(
        (
            Reason.CHECKS,
            Reason.CHECKS_RERUNNING,
            Reason.CHECKS_MISSING,
            Reason.CHECKS_CANCELLED,
            Reason.CHECKS_INFRASTRUCTURE,
            Reason.CHECKS_AWAITING_APPROVAL,
        ),
        (Acts.ci_runs,),
    ),
    Reason.CHECKS_FAILED: (Acts.retry, Acts.ci_passes),
    Reason.CHECKS_FAILING_ON_BASE: (Acts.ci_passes_on_main, Acts.ci_passes),
    **dict.fromkeys(
        (Reason.REVIEW, Reason.KEPT_AS_DRAFT, Reason.UNVERIFIED),
        (Acts.merge, Acts.close_pull_request),
    ),
    Reason.TAKEN_OVER: (Acts.resolve, Acts.merge, Acts.close_pull_request),
    Reason.EARLIER_PULL_REQUEST: (Acts.close_pull_request,),
    Reason.STOOD_DOWN: (Acts.end_rival, Acts.retry),
    **dict.fromkeys(
        (
            Reason.VERIFIER_INCONCLUSIVE,
            Reason.INFRASTRUCTURE,
            Reason.BRANCH_UNFINISHED,
            Reason.CONFLICT,
            Reason.NEEDS_A_PERSON,
        ),
        (Acts.retry,),
    ),
    Reason.QUESTION: (Acts.answer,),
    Reason.NEEDS_INFORMATION: (Acts.answer_as_reporter,),
    Reason.NOT_REPRODUCED: (Acts.retry, Acts.stop),
    Reason.CONFIRMATION: (Acts.confirm,),
    Reason.BLOCKED_BY: (Acts.close_blocker, Acts.retry),
    Reason.AWAITING_MERGE: (Acts.merge_proposal, Acts.close_proposal),
    **dict.fromkeys((Reason.FOREIGN_COMMIT, Reason.IN_DOUBT), (Acts.resolve,)),
    Reason.REFUSED_BY_GITHUB: (
        Acts.update_workflow_on_target,
        Acts.resolve,
        Acts.retry,
        Acts.close_pull_request,
    ),
    Reason.CONFIG_INVALID: (Acts.mend_configuration,),
    Reason.TASK_UNAVAILABLE: (Acts.relabel,),
}
