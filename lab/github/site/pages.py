"""Plain HTML pages and redirects. A form posts back to the address that it came from."""

from html import escape
from urllib.parse import parse_qsl, urlencode, urlsplit

from lab.github.messages import Answer
from lab.github.rest.call import Call

_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{title}</title><link rel="icon" href="data:,">
<style>
:root {{ color-scheme: light dark; font: 16px/1.5 system-ui }}
main {{ max-width: 32rem; margin: 4rem auto; padding: 0 1rem }}
label {{ display: block; margin: .5rem 0 }}
input, button {{ font: inherit; padding: .3rem .8rem; margin: .2rem }}
</style>
<main><p>A stand-in for GitHub</p><h1>{title}</h1>{content}</main></html>
"""


def page(title: str, *parts: str) -> Answer:
    """`parts` are markup, as the functions below make it."""
    html = _PAGE.format(title=escape(title), content="\n".join(parts))
    return Answer(200, html.encode(errors="replace"), {"content-type": "text/html; charset=utf-8"})


def paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def form(*parts: str) -> str:
    return f'<form method="post">{"".join(parts)}</form>'


def field(kind: str, name: str, value: str, label: str = "") -> str:
    ticked = " checked" if kind == "checkbox" else ""
    control = f'<input type="{kind}" name="{escape(name)}" value="{escape(value)}"{ticked}>'
    return f"<label>{control} {escape(label)}</label>" if label else control


def button(text: str, name: str, value: str) -> str:
    return f'<button name="{name}" value="{escape(value)}">{escape(text)}</button>'


def submitted(call: Call) -> dict[str, str]:
    return dict(parse_qsl(call.request.body.decode(errors="replace")))


def redirect(call: Call, url: str, **query: object) -> Answer:
    """Hands back the `state` that the visitor came with."""
    if "state" in call.request.query:
        query["state"] = call.request.query["state"]
    joint = "&" if urlsplit(url).query else "?"
    return Answer(302, None, {"location": f"{url}{joint}{urlencode(query)}"})
