"""Chromium and Firefox behind one small interface, for the tests that must pass in both.

Playwright drives only its own build of Firefox, so the stock one is driven through Marionette, Mozilla's protocol.
"""

import base64
import gc
import io
import shutil
from contextlib import contextmanager

import pytest

from tests.support.pages import chromium

_FIREFOX_OFFLINE = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}


class Tab:
    """Elements are named by CSS selectors. `run` takes the source of a JavaScript function, and its argument."""

    def open(self, folder, width=1280, height=720):
        self.visit("about:blank")  # or else this would be a reload, which keeps the page's state
        self.resize(width, height)
        self.visit((folder / "report.html").as_uri())

    def each(self, selector, attribute="innerText"):
        return self.run(f"selector => [...document.querySelectorAll(selector)].map(e => e.{attribute})", selector)

    def printed(self):
        """The text of the printout, without white space, since lines may break anywhere."""
        pages = pytest.importorskip("pypdf").PdfReader(io.BytesIO(self.pdf())).pages
        return "".join("".join(page.extract_text() for page in pages).split()).replace("ﬁ", "fi")


class ChromiumTab(Tab):
    def __init__(self, page):
        self._page = page
        self.visit = page.goto
        self.click = page.click
        self.type = page.fill
        self.back = page.go_back
        self.reload = page.reload
        self.run = page.evaluate

    def resize(self, width, height):
        self._page.set_viewport_size({"width": width, "height": height})

    def choose(self, selector, option):
        self._page.select_option(selector, option)

    def follow(self, selector):
        with self._page.expect_navigation():
            self._page.click(selector)

    def pdf(self):
        return self._page.pdf(format="A4")


class FirefoxTab(Tab):
    def __init__(self, session):
        self._session = session
        self.visit = session.navigate
        self.back = session.go_back
        self.reload = session.refresh
        self.follow = self.click  # a click waits for the page that it loads

    def _element(self, selector):
        return self._session.find_element("css selector", selector)

    def resize(self, width, height):
        """Firefox makes no window narrower than 500 pixels."""
        frame = self.run("() => outerHeight - innerHeight")
        self._session.set_window_rect(width=width, height=height + frame)

    def click(self, selector):
        self._element(selector).click()

    def type(self, selector, text):
        self._element(selector).clear()
        self._element(selector).send_keys(text)

    def choose(self, selector, option):
        self._element(selector).find_element("xpath", f"option[. = '{option}']").click()

    def run(self, function, argument=None):
        return self._session.execute_script(f"return ({function})(arguments[0])", [argument])

    def pdf(self):
        """The client has no method for this command of the protocol."""
        a4 = {"page": {"width": 21.0, "height": 29.7}, "background": True}
        return base64.b64decode(self._session._send_message("WebDriver:Print", a4, key="value"))


@contextmanager
def chromium_tab():
    with chromium() as browser:
        page, errors = browser.new_page(), []
        page.on("pageerror", errors.append)
        yield ChromiumTab(page)
        assert not errors


@contextmanager
def firefox_tab(folder):
    """Firefox keeps its profile and its log in `folder`."""
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("firefox is not on the PATH")
    client = pytest.importorskip("marionette_driver.marionette")
    settings = {"workspace": str(folder), "gecko_log": str(folder / "firefox.log"), "prefs": _FIREFOX_OFFLINE}
    session = client.Marionette(bin=program, app="fxdesktop", headless=True, port=0, **settings)
    try:
        session.start_session()
        yield FirefoxTab(session)
    finally:
        session.cleanup()
        # Their finalisers fail noisily if they are left until Python exits.
        session.instance = None
        gc.collect()
