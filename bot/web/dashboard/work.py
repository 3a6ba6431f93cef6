"""A work item's pages: its story, its diff, its log and its audit."""

from dataclasses import asdict

from aiohttp import web

from bot.domain.audit import maps
from bot.domain.audit.unknowns import unobservable_assumptions
from bot.domain.foreign_text import clean_log
from bot.domain.invariants import violations
from bot.ledger import artifacts, transcripts
from bot.ledger.boards import work_items
from bot.web.dashboard import diffs, orders, timeline
from bot.web.dashboard.case import Case, asked_case
from bot.web.dashboard.lists import describe
from bot.web.dashboard.visits import Visit, as_json, not_found

_RELATED_ITEMS = 20
_WHOLE = 2**30
_LOG_CHARACTERS = 200_000
_AUDIT_ROWS = 200


async def story(visit: Visit) -> web.Response:
    async with visit.site.ledger.reading() as tx:
        case = await asked_case(tx, visit)
        related = await work_items.on_same_issue(tx, case.item, _RELATED_ITEMS)
        places = await work_items.places(tx, related)
        order = await orders.asked_about(tx, visit, case.item.key)
    if visit.is_for_api:
        return as_json(_describe(case))
    drawn = timeline.draw(case)
    return visit.page(
        "work.html", case=case, related=related, places=places, order=order, timeline=drawn
    )


async def diff(visit: Visit) -> web.Response:
    async with visit.site.ledger.reading() as tx:
        case = await asked_case(tx, visit)
        commit = visit.request.query.get("commit") or next(reversed(case.commits), None)
        if commit and commit not in case.commits:
            raise not_found()
        preview = await artifacts.preview(tx, case.work.work_id, commit, _WHOLE) if commit else None
    text = diffs.as_shown(preview.diff, case.commits[commit]) if preview and commit else ""
    if visit.is_for_api:
        paths, is_whole = (preview.paths, preview.diff_is_whole) if preview else ((), True)
        return as_json({"commit": commit, "paths": paths, "diff": text, "is_whole": is_whole})
    part = diffs.part(text, visit.skipped)
    return visit.page("diff.html", case=case, commit=commit, preview=preview, part=part)


async def log(visit: Visit) -> web.Response:
    async with visit.site.ledger.reading() as tx:
        case = await asked_case(tx, visit)
        numbered, wanted = {each.number: each for each in case.attempts}, visit.number("run")
        if wanted is not None and wanted not in numbered:
            raise not_found()
        attempt = numbered.get(wanted or max(numbered, default=0))
        kept = await transcripts.get(tx, attempt.attempt_id) if attempt else None
    if visit.is_for_api:
        is_live = attempt is not None and attempt.state.is_live
        run = attempt.number if attempt else None
        return as_json({"run": run, "is_live": is_live, "text": kept and clean_log(kept, _WHOLE)})
    # Cut first, with room for a secret that straddles the cut: this runs every few seconds.
    text = kept and clean_log(kept[-2 * _LOG_CHARACTERS :], _LOG_CHARACTERS)
    is_cut = len(text or "") == _LOG_CHARACTERS
    return visit.page("log.html", case=case, attempt=attempt, text=text, is_cut=is_cut)


async def audit(visit: Visit) -> web.Response:
    async with visit.site.ledger.reading() as tx:
        case = await asked_case(tx, visit)
    broken, unknowns = violations(case.dossier), unobservable_assumptions(case.dossier)
    if visit.is_for_api:
        return as_json(
            {
                "timeline": [asdict(line) for line in maps.timeline(case.log)],
                "violations": [asdict(each) for each in broken],
                "unobservable_assumptions": [asdict(each) for each in unknowns],
            }
        )
    skipped, lines = visit.skipped, case.log
    return visit.page(
        "audit.html",
        case=case,
        broken=broken,
        unknowns=unknowns,
        lines=lines[skipped : skipped + _AUDIT_ROWS],
        following=skipped + _AUDIT_ROWS if len(lines) > skipped + _AUDIT_ROWS else None,
    )


def _describe(case: Case) -> dict[str, object]:
    def pick(record: object, names: str) -> dict[str, object]:
        return {name: getattr(record, name) for name in names.split()}

    attempts = [
        {
            **pick(each, "attempt_id number epoch stage agent state cause summary"),
            **pick(each, "artifact_version answer started_at ended_at"),
            "verifications": [
                pick(verdict, "verification_id verifier verdict summary")
                for verdict in case.dossier.verdicts_of(each)
            ],
        }
        for each in case.attempts
    ]
    return {
        **describe(case.item, case.places, case.dossier.now),
        "explanation": case.explanation,
        "commands": case.offers,
        "spent": asdict(case.facts.spent),
        "attempts": attempts,
        "effects": [pick(each, "effect_id kind state since remote_id") for each in case.effects],
    }
