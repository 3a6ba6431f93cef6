import asyncio
import hmac
import io
import json
from urllib.parse import urlencode

import pytest
from sqlalchemy import select

from bot.ledger import tables
from bot.ledger.database import Ledger
from bot.ledger.schema import migrate
from bot.web.app import build_app
from bot.web.webhook import MAX_BODY_BYTES

SECRET = "It's a Secret to Everybody"
LABELLED = {
    "action": "labeled",
    "issue": {"number": 7},
    "repository": {"id": 2**40, "full_name": "demo/project"},
    "installation": {"id": 3},
}


def sign(body, algorithm="sha256"):
    return f"{algorithm}={hmac.new(SECRET.encode(), body, algorithm).hexdigest()}"


async def deliver(client, payload=LABELLED, event="issues", guid="first", **headers):
    body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    headers = {
        "X-GitHub-Event": event,
        "X-GitHub-Delivery": guid,
        "X-Hub-Signature-256": sign(body),
        "Content-Type": "application/json",
        **{name.replace("_", "-"): value for name, value in headers.items()},
    }
    sent = {name: value for name, value in headers.items() if value is not None}
    return await client.post("/webhook", data=io.BytesIO(body), headers=sent)


@pytest.fixture
async def ledger(open_ledger):
    return await open_ledger()


@pytest.fixture
async def client(aiohttp_client, ledger):
    return await aiohttp_client(build_app(ledger, SECRET))


async def rows(ledger, table):
    async with ledger.transaction() as tx:
        return (await tx.execute(select(table))).all()


async def test_a_delivery_is_in_the_ledger_by_the_time_it_is_answered(client, ledger):
    assert (await deliver(client)).status == 202

    (issue,) = await rows(ledger, tables.issues)
    assert (issue.repository_id, issue.issue_number) == (2**40, 7)


async def test_deliveries_are_deduplicated_by_id_and_by_meaning(client, ledger):
    replies = await asyncio.gather(*(deliver(client, guid=f"{n % 5}") for n in range(50)))

    assert [await reply.text() for reply in replies].count("recorded\n") == 5
    assert len(await rows(ledger, tables.deliveries)) == 5
    assert len(await rows(ledger, tables.issues)) == 1


async def test_any_printable_id_is_stored_as_it_came(client, ledger):
    guids = ['"', "\\u0000", "1", "01", "null", '{"a": 1}', "a,b"]
    replies = await asyncio.gather(*(deliver(client, guid=guid) for guid in guids))

    assert {await reply.text() for reply in replies} == {"recorded\n"}
    stored = {(row.delivery_id, row.event) for row in await rows(ledger, tables.deliveries)}
    assert stored == {(guid, "issues") for guid in guids}


async def test_a_form_encoded_delivery_works_like_json(client, ledger):
    body = urlencode({"payload": json.dumps(LABELLED)}).encode()
    await deliver(client, body, Content_Type="application/x-www-form-urlencoded")

    assert len(await rows(ledger, tables.issues)) == 1


async def test_a_bad_signature_gets_401_and_leaves_no_trace(client, ledger):
    body = json.dumps(LABELLED).encode()
    for signature in (None, "", sign(b"other"), "sha256=é", sign(body, "sha1")):
        reply = await deliver(
            client, body, X_Hub_Signature_256=signature, X_Hub_Signature=sign(body, "sha1")
        )
        assert reply.status == 401

    assert await rows(ledger, tables.deliveries) == []


async def test_a_malformed_delivery_gets_400(client):
    # The first is GitHub's published example of a signature, so it is past that check.
    assert sign(b"Hello, World!").endswith("6c22c46f4379c8b043e17")
    not_objects = b"Hello, World!", b"", b"[]", b"null", b"[" * 100_000
    # The first two are at fault in a field that is skipped, the last after one of another shape.
    broken_objects = b'{"a": "\xff"}', b'{"a": ' + b"[" * 100_000, b'{"action": 1, '
    for body in (*not_objects, *broken_objects):
        assert (await deliver(client, body)).status == 400
    assert (await deliver(client, X_GitHub_Event=None)).status == 400
    assert (await deliver(client, guid="x" * 500)).status == 400


async def test_the_largest_delivery_is_taken_and_a_larger_one_gets_413(client):
    largest = b"{}".ljust(MAX_BODY_BYTES)

    async def unannounced():
        yield largest + b"  "

    assert (await deliver(client, largest)).status == 202
    assert (await deliver(client, largest + b" ")).status == 413
    headers = {"X-Hub-Signature-256": sign(b"")}
    assert (await client.post("/webhook", data=unannounced(), headers=headers)).status == 413


async def test_unknown_events_actions_and_fields_are_fine(client, ledger):
    unknown = [
        ("teleport", {"to": "elsewhere"}),
        ("issues", {**LABELLED, "action": "levitated", "height": 3}),
        ("issues", {"action": "reshaped"}),
        ("check_run", LABELLED),
        ("issues", {**LABELLED, "issue": {"number": 10**30}}),
    ]
    for index, (event, payload) in enumerate(unknown):
        assert (await deliver(client, payload, event, str(index))).status == 202

    assert await rows(ledger, tables.issues) == []


async def test_an_unreachable_ledger_gets_503_and_the_redelivery_is_taken(aiohttp_client, postgres):
    ledger = Ledger(postgres.create_database())
    await migrate(ledger)
    client = await aiohttp_client(build_app(ledger, SECRET))
    postgres.stop()
    try:
        assert (await deliver(client)).status == 503
        assert (await client.get("/readyz")).status == 503
        assert (await client.get("/healthz")).status == 200
    finally:
        postgres.start()

    assert await (await deliver(client)).text() == "recorded\n"
    assert (await client.get("/readyz")).status == 200
    await ledger.close()


@pytest.mark.parametrize("secret", ["", " \n"])
def test_there_is_no_app_without_a_secret(secret):
    with pytest.raises(ValueError, match="secret is required"):
        build_app(None, secret)
