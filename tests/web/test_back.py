"""Back, Forward and the search key keep the reader's place, in Firefox and in Chromium."""

import time
from contextlib import suppress

import pytest
from conftest import need
from selenium.common import JavascriptException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select

from support.machine import Machine
from support.server import listening
from support.webdriver import PROGRAMS, driven

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("back") / "laptop")
    machine.run("init")
    for number in range(30):
        session = machine.transcript(cwd=f"/srv/{('shop', 'blog')[number % 2]}", start=f"2026-03-{number + 1:02}T09:00")
        session.talk(f"Feed walrus {number}", f"The walrus ate {number} fish.").save()
    long = machine.transcript(cwd="/srv/shop", start="2026-04-01T09:00")
    for number in range(20):
        long.user(f"Tune the engine, part {number}").bash(f"tune {number}", "line\n" * 15).assistant("Tuned.")
    long.save()
    machine.run("scan")
    with listening(machine) as server:
        yield server


@pytest.fixture(scope="module", params=PROGRAMS)
def browser(request, tmp_path_factory):
    need(all(PROGRAMS[request.param]), f"{request.param} or its driver isn't installed")
    with driven(request.param, tmp_path_factory.mktemp("browser")) as browser:
        yield browser


class Tab:
    def __init__(self, browser, server):
        self.browser, self.server = browser, server

    def open(self, path):
        self.browser.get(self.server.url + path)

    def find(self, selector, place=0):
        return self.browser.find_elements("css selector", selector)[place]

    def value(self, script):
        return self.browser.execute_script(f"const $ = (each) => document.querySelector(each); return {script}")

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    def shows(self, script, wanted):
        """Wait for a loaded page on which the script has this value, and still has it a moment later."""
        deadline, seen = time.monotonic() + 30, []
        while seen[-3:] != [["complete", wanted]] * 3:
            assert time.monotonic() < deadline, f"{script} is {seen[-1:]}, not {wanted!r}"
            time.sleep(0.1)
            with suppress(JavascriptException):
                seen.append(self.value(f"[document.readyState, {script}]"))

    def scroll(self, to):
        self.value(f"scrollTo(0, {to})")
        self.shows(SCROLL, to)


SCROLL, HEADING, QUERY = "Math.round(scrollY)", "$('h1').textContent", "$('#query').value"
CHOSEN, HITS = "document.activeElement.href", "document.querySelectorAll('.hit').length"


def to_a_pixel(scroll):
    """Firefox scrolls an item into view by fractions of a pixel, and can't be put back between two."""
    return pytest.approx(scroll, abs=1)


@pytest.fixture
def tab(browser, server):
    return Tab(browser, server)


def test_back_returns_to_the_chosen_hit_and_then_to_the_page_before_the_search(tab):
    tab.open("/")
    tab.scroll(700)
    tab.press("/")
    tab.shows(f"[{SCROLL}, document.activeElement.id]", [700, "query"])
    tab.press("walrus", Keys.ENTER)
    tab.shows(f"[{HITS}, document.activeElement.className]", [20, "hit"])
    tab.press(*[Keys.DOWN] * 12)
    scroll, chosen, query = tab.value(f"[{SCROLL}, {CHOSEN}, {QUERY}]")
    assert scroll > 0
    place = [to_a_pixel(scroll), chosen, query]
    tab.press(Keys.ENTER)
    tab.shows("Boolean($('.turn.chosen'))", True)
    tab.browser.back()
    tab.shows(f"[{SCROLL}, {CHOSEN}, {QUERY}]", place)
    tab.browser.back()
    tab.shows(f"[{HEADING}, {SCROLL}, {QUERY}]", ["Timeline", 700, ""])
    tab.browser.forward()
    tab.shows(f"[{SCROLL}, {CHOSEN}, {QUERY}]", place)


def test_back_returns_to_a_clicked_hit_among_more_and_filtered_ones(tab):
    tab.open("/search?query=walrus")
    tab.find("[name=kind]").send_keys("session")
    tab.shows("location.search", "?query=walrus&kind=session")
    tab.find("[data-more]").click()
    tab.shows(f"{HITS} > 25", True)
    tab.value("document.querySelectorAll('.hit')[25].scrollIntoView({block: 'center'})")
    place = [to_a_pixel(tab.value(SCROLL)), tab.find(".hit", 25).get_attribute("href"), "session"]
    tab.find(".hit", 25).click()
    tab.shows("Boolean($('.turn.chosen'))", True)
    tab.browser.back()
    tab.shows(f"[{SCROLL}, {CHOSEN}, $('[name=kind]').value]", place)


@pytest.mark.parametrize("path", ["/", "/memories", "/activity", "/review"])
def test_after_back_the_controls_say_what_the_page_shows(tab, path):
    state = "[location.search.includes('blog'), $('select[name=project]').value]"
    tab.open(path)
    Select(tab.find("select[name=project]")).select_by_value("blog")
    tab.shows(state, [True, "blog"])
    tab.browser.back()
    tab.shows(state, [False, ""])
    tab.browser.forward()
    tab.shows(state, [True, "blog"])


def test_back_returns_to_an_unfolded_call_from_a_prompt_and_from_another_page(tab, server):
    tab.open(f"/note/{server.machine.hits('engine')[0]['id']}#turn-5")
    tab.find("#turn-6 summary").click()
    tab.scroll(900)
    state = f"[{SCROLL}, [...document.querySelectorAll('.fold[open]')].map((each) => each.closest('.turn').id)]"
    tab.find(".outline a[href='#turn-21']").click()
    tab.shows(f"{SCROLL} > 1500", True)
    tab.browser.back()
    tab.shows(state, [900, ["turn-6"]])
    tab.find(".sections a[data-key=a]").click()
    tab.shows(HEADING, "Activity")
    tab.browser.back()
    tab.shows(state, [900, ["turn-6"]])
    tab.browser.refresh()
    tab.shows(state, [900, ["turn-6"]])
