"""The gateway's own errors, in one shape that the clients of every protocol can read."""

from aiohttp import web

# For each status: Anthropic's and OpenAI's name for it, and Gemini's.
NAMES = {
    400: ("invalid_request_error", "INVALID_ARGUMENT"),
    401: ("authentication_error", "UNAUTHENTICATED"),
    404: ("not_found_error", "NOT_FOUND"),
    413: ("request_too_large", "INVALID_ARGUMENT"),
    502: ("api_error", "UNAVAILABLE"),
}
NO_RETRY = {"x-should-retry": "false"}


def error_response(status: int, message: str) -> web.Response:
    kind, name = NAMES[status]
    error = {"type": kind, "message": message, "code": status, "status": name}
    headers = NO_RETRY if status < 500 else None
    return web.json_response({"type": "error", "error": error}, status=status, headers=headers)
