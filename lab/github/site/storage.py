"""The storage that a job's log is fetched from. It knows links, and nothing of tokens."""

from lab.github.messages import Answer
from lab.github.rest.call import Call
from lab.github.rest.routing import Routes

routes = Routes()


@routes.top("GET", "/_storage/logs/{id#}")
def download_log(call: Call) -> Answer:
    log = call.world.log_links.look_up(call.request.query.get("sig", ""))
    if log is None:
        refusal = b"<Error><Code>AuthenticationFailed</Code></Error>"
        return Answer(403, refusal, {"content-type": "application/xml"})
    return Answer(200, log, {"content-type": "text/plain"})
