"""Signing in to the App. Nobody has a password: the visitor picks which person they are."""

import hashlib
from base64 import urlsafe_b64encode
from urllib.parse import urlencode

from lab.github.messages import Answer, ApiError, Json, not_found
from lab.github.model import Consent
from lab.github.rest.call import Call
from lab.github.rest.routing import Routes
from lab.github.site.pages import button, form, page, redirect, submitted

routes = Routes()

_AUTHORIZE = "/login/oauth/authorize"
_ERRORS = {
    "access_denied": "The user has denied your application access.",
    "bad_verification_code": "The code passed is incorrect or expired.",
    "incorrect_client_credentials": "The client_id and/or client_secret passed are incorrect.",
    "invalid_grant": "The code_verifier does not match the code_challenge.",
    "redirect_uri_mismatch": (
        "The redirect_uri MUST match the registered callback URL for this application."
    ),
}


@routes.top("GET", _AUTHORIZE)
def ask_consent(call: Call) -> Answer:
    _check_request(call)
    choices = [button(f"Continue as {login}", "login", login) for login in call.world.people]
    return page(f"Authorize {call.world.app.name}", form(*choices, button("Cancel", "login", "")))


@routes.top("POST", _AUTHORIZE)
def give_consent(call: Call) -> Answer:
    callback = _check_request(call)
    person = call.world.people.get(submitted(call).get("login", ""))
    if person is None:
        return redirect(call, callback, **_error("access_denied"))
    consent = Consent(person, callback, call.request.query.get("code_challenge"))
    return redirect(call, callback, code=call.world.sign_in_codes.issue(consent))


@routes.top("POST", "/login/oauth/access_token")
def exchange_code(call: Call) -> Answer:
    """A refusal is a 200 too, and the reply is a form unless JSON was asked for."""
    headers = call.request.headers
    sent = call.body.values if "json" in headers.get("content-type", "") else submitted(call)
    content = _exchange(call, {k: str(v) for k, v in (call.request.query | sent).items()})
    if "application/json" in headers.get("accept", ""):
        return Answer(200, content)
    as_form = {"content-type": "application/x-www-form-urlencoded; charset=utf-8"}
    return Answer(200, urlencode(content).encode(), as_form)


def _exchange(call: Call, sent: dict[str, str]) -> Json:
    app, tokens = call.world.app, call.world.user_tokens
    if (sent.get("client_id"), sent.get("client_secret")) != (app.client_id, app.client_secret):
        return _error("incorrect_client_credentials")
    consent = call.world.sign_in_codes.redeem(sent.get("code", ""))
    if consent is None:
        return _error("bad_verification_code")
    if sent.get("redirect_uri", consent.callback) != consent.callback:
        return _error("redirect_uri_mismatch")
    digest = hashlib.sha256(sent.get("code_verifier", "").encode(errors="replace")).digest()
    if consent.challenge not in (None, urlsafe_b64encode(digest).decode().rstrip("=")):
        return _error("invalid_grant")
    return {
        "access_token": tokens.issue(consent.person),
        "expires_in": tokens.life_seconds,
        "scope": "",
        "token_type": "bearer",
    }


def _check_request(call: Call) -> str:
    """Returns where the visitor goes next. An address that is not the App's gets no redirect."""
    app, query = call.world.app, call.request.query
    if not app.registered or query.get("client_id") != app.client_id:
        raise not_found()
    callback = query.get("redirect_uri") or next(iter(app.callback_urls), "")
    if callback not in app.callback_urls:
        raise ApiError(400, "The redirect_uri is not associated with this application.")
    challenge, method = query.get("code_challenge", ""), query.get("code_challenge_method")
    if (challenge or method) and (method, len(challenge)) != ("S256", 43):
        raise ApiError(400, "The code_challenge must be 43 characters, made by the method S256.")
    return callback


def _error(code: str) -> Json:
    return {"error": code, "error_description": _ERRORS[code]}
