"""The Chromium on PATH, driven by Playwright."""

import shutil
from contextlib import asynccontextmanager

from playwright.async_api import async_playwright


@asynccontextmanager
async def chromium_page(**context):
    """Fails afterwards if a script threw, or the content security policy blocked anything."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "Install the chromium package."
    async with (
        async_playwright() as playwright,
        await playwright.chromium.launch(
            executable_path=program, args=["--disable-gpu", "--disable-quic"]
        ) as browser,
    ):
        page, errors, said = await browser.new_page(**context), [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: said.append(message.text))
        yield page
    assert not errors + [text for text in said if "Content Security Policy" in text]
