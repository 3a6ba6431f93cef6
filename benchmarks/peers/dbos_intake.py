"""DBOS behind aiohttp: verify, enqueue, answer. Nothing takes from the queue."""

import hmac
import json
import os

from aiohttp import web
from dbos import DBOS, DBOSClient

URL = os.environ["DATABASE_URL"]
SECRET = os.environ["WEBHOOK_SECRET"].encode()


async def receive(request):
    body = await request.read()
    signature = "sha256=" + hmac.digest(SECRET, body, "sha256").hex()
    if not hmac.compare_digest(signature, request.headers["X-Hub-Signature-256"]):
        raise web.HTTPUnauthorized
    event = json.loads(body)
    options = {
        "queue_name": "deliveries",
        "workflow_name": "look",
        "workflow_id": request.headers["X-GitHub-Delivery"],
    }
    # As in Jobcard, only where to look is stored, and not the payload.
    await client.enqueue_async(options, event["repository"]["id"], event["issue"]["number"])
    return web.Response(status=202)


# A client cannot make the schema.
DBOS(config={"name": "intake", "system_database_url": URL})
DBOS.launch()
DBOS.register_queue("deliveries")
DBOS.destroy()

client = DBOSClient(system_database_url=URL, system_database_pool_size=20)
app = web.Application()
app.router.add_post("/webhook", receive)
web.run_app(app, host="127.0.0.1", port=int(os.environ["PORT"]), access_log=None, backlog=1024)
