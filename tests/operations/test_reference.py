"""docs/operating.md lists all that there is, and nothing that there is not."""

import re
from pathlib import Path

import yaml
from aiohttp.test_utils import make_mocked_request
from typer.main import get_command

from bot.cli.main import app
from bot.cli.settings import Settings
from bot.ledger.database import Ledger
from bot.ledger.schema import migrate
from bot.web.metrics import Metrics

ROOT = Path(__file__).parents[2]


def rows_under(heading):
    page = (ROOT / "docs/operating.md").read_text()
    section = page.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return [line.split("|")[1:-1] for line in section.splitlines() if line.startswith("| ")]


def quoted(cell):
    return re.findall("`([^`]+)`", cell)


def test_it_lists_every_setting_with_its_true_default():
    defaults = {
        field.validation_alias or f"JOBCARD_{name.upper()}": field.default
        for name, field in Settings.model_fields.items()
    }
    listed = {name: quoted(row[1]) for row in rows_under("Settings") for name in quoted(row[0])}

    assert listed.keys() == defaults.keys()
    stated = {name: given[0] for name, given in listed.items() if given}
    assert stated == {name: str(defaults[name]) for name in stated}


def test_it_lists_every_command():
    listed = {each.split()[1] for row in rows_under("Commands") for each in quoted(row[0])}

    assert listed == get_command(app).commands.keys()


def test_it_gives_a_reason_for_every_permission_and_event():
    manifest = yaml.safe_load((ROOT / "app.yml").read_text())
    firsts = [row[0].strip() for row in rows_under("Permissions and events")]
    names = (each.lower().removeprefix("commit ").replace(" ", "_") for each in firsts)

    assert (
        dict(each.split(":_") for each in names if ":" in each) == manifest["default_permissions"]
    )
    assert {event for each in firsts for event in quoted(each)} == {*manifest["default_events"]}


async def test_it_lists_every_metric(tmp_path):
    ledger = Ledger(tmp_path / "ledger.db")
    await migrate(ledger)
    reply = await Metrics().scrape(ledger, make_mocked_request("GET", "/metrics"))
    await ledger.close()
    served = set(re.findall(r"# TYPE jobcard_(\w+) ", reply.body.decode()))

    assert {name for row in rows_under("Metrics") for name in quoted(row[0])} == served
