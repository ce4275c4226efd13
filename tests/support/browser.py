"""Chromium, kept from every host but the loopback address."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]

expect.set_options(timeout=30_000)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def tab(browser, server, **options):
    """Requires that no script fails, nothing breaks the content security policy, and nothing is asked of elsewhere."""
    problems = []
    with browser.new_context(base_url=server.url, **options) as context:
        context.on("weberror", lambda error: problems.append(error.error))
        context.on("console", lambda line: "Content Security Policy" in line.text and problems.append(line.text))
        context.on("request", lambda request: request.url.startswith(server.url) or problems.append(request.url))
        yield context.new_page()
    assert problems == []
