"""`jobcard demo --dashboard`: keeps the App up after the story, with a browser on it."""

import os
import sys
import webbrowser
from threading import Thread

from bot.cli.operator import how_to_sign_in, operator_token
from bot.cli.process import stop_signal
from bot.cli.settings import Settings
from bot.cli.wiring import Running
from bot.web.dashboard.sessions import operator_link

# Without one of these, Python would start a text browser in this terminal.
_SIGNS_OF_A_BROWSER = ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")


async def show_dashboard(settings: Settings, app: Running) -> None:
    assert app.url
    stop, token = stop_signal(), operator_token(settings)
    print(
        f"\n{how_to_sign_in(settings, app.url)}\n"
        f"This link signs you in, once: {app.url}{await operator_link(app.ledger, token)}\n"
        "Press Ctrl-C to end the demo.",
        file=sys.stderr,
        flush=True,
    )
    if any(os.environ.get(name) for name in _SIGNS_OF_A_BROWSER):
        link = app.url + await operator_link(app.ledger, token)
        # Some browsers return only when they are closed.
        Thread(target=webbrowser.open, args=[link], daemon=True).start()
    await stop.wait()
