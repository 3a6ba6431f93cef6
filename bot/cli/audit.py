"""`jobcard audit`: what the ledger shows about one issue, and whether the contracts hold on it."""

import json
from dataclasses import asdict

from bot.cli.errors import UsageError
from bot.cli.records import find_work
from bot.cli.settings import Settings
from bot.cli.storage import existing_ledger
from bot.cli.wiring import make_rules
from bot.domain.audit.report import compile_report
from bot.domain.audit.text import as_text
from bot.ledger import dossiers
from bot.services.injection import inject_faults


async def audit(issue: str, kind: str | None, as_json: bool) -> None:
    async with existing_ledger() as ledger, ledger.transaction() as tx:
        key, _ = await find_work(tx, issue, kind)
        dossier = await dossiers.load(tx, key)
    # The protocol files with the default timings: an audit needs none of the App's settings.
    rules = make_rules(Settings.model_construct())
    report = compile_report(dossier, rules, await inject_faults(dossier, rules))
    print(json.dumps(asdict(report)) if as_json else as_text(report))
    if broken := dict.fromkeys(each.contract for each in report.violations):
        raise UsageError(f"the records of {issue} break {', '.join(broken)}")
    if not report.fault_injection.held:
        raise UsageError("a contract did not hold under an injected fault")
