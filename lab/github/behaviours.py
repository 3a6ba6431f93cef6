"""Switches for what public sources leave open. A client should work under either setting."""

from dataclasses import dataclass


@dataclass(slots=True)
class Behaviours:
    # Off: a create that was delayed misses pull requests opened since it arrived.
    duplicate_check_is_atomic: bool = True
    drafts_are_supported: bool = True
    # On: an App's push is also refused when it merely lacks the default branch's workflows.
    refuses_branch_behind_on_workflows: bool = False
    # Off: the labels of an issue template send no `labeled` webhook.
    template_sends_labeled: bool = True
    # Off: `opened` lacks the labels that the issue was created with.
    opened_lists_labels: bool = True
    # On: Checks write alone, with no subscription, brings other Apps' check events too.
    auto_subscription_covers_other_apps: bool = False
    # On: people's comments carry this App in `performed_via_github_app`, as if by user token.
    people_comment_through_the_app: bool = False
    # On: a body may hold 262,144 bytes instead of 65,536 characters.
    body_limit_counts_bytes: bool = False
    # On: edits count towards the limit on creating content.
    edits_count_as_creations: bool = False
    # The `diff` of a revision that someone deleted from an issue's history.
    deleted_revision_diff: str | None = None
    # The status of reading an issue that became a discussion: 200, 404 or 410.
    converted_issue_status: int = 410
    # Off: commits made through the API are unsigned, as on an Enterprise Server not set up to sign.
    signs_commits: bool = True
    # On: a stored signature ends in an empty line, which `verification.signature` leaves out.
    signature_ends_in_empty_line: bool = False
    # Off: an App with no webhook can read and set its hook's configuration all the same.
    missing_hook_is_not_found: bool = True
