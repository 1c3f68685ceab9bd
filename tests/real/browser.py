"""Real browsers, and a page that notes every request, error and dialog."""

import contextlib

from tests.support.project import NOWHERE

from .installing import on_path

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
# Playwright loses a page that comes back from the cache of whole pages.
_FIREFOX = {"browser.sessionhistory.max_total_viewers": 0}


@contextlib.contextmanager
def launched(name):
    """`chromium` or `firefox`, as the machine has it."""
    from playwright.sync_api import sync_playwright  # `make test` collects this file without it

    with sync_playwright() as playwright:
        if name == "chromium":
            browser = playwright.chromium.launch(executable_path=on_path("chromium"), args=_QUIET)
        else:  # what it would ask of its makers goes to a proxy that is not there
            options = {"channel": "moz-firefox", "proxy": {"server": NOWHERE}, "firefox_user_prefs": _FIREFOX}
            browser = playwright.firefox.launch(executable_path=on_path("firefox"), **options)
        yield browser
        browser.close()


@contextlib.contextmanager
def opened(browser, file, fragment="", *, width=1100, **options):
    """The page must ask for nothing but itself, and raise no error."""
    context, oddities = browser.new_context(viewport={"width": width, "height": 900}, **options), []
    page = context.new_page()
    page.set_default_timeout(20_000)
    own = {file.as_uri(), elsewhere(file).as_uri(), "data:,"}
    page.on("request", lambda request: request.url.partition("#")[0] in own or oddities.append(request.url))
    page.on("console", lambda message: oddities.append(message.text))
    page.on("pageerror", lambda error: oddities.append(error.message))
    page.on("dialog", lambda dialog: (oddities.append(dialog.message), dialog.dismiss()))
    page.goto(file.as_uri() + fragment)
    try:
        yield page
    finally:
        context.close()
    assert oddities == [], oddities


def elsewhere(file):
    """The one other page that a test may go to."""
    return file.with_name("elsewhere.html")


def report(project, *flags):
    project.sturdy("run", "--report", "../report.html", *flags)
    return project.folder.parent / "report.html"
