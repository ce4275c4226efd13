"""Firefox and Chromium as users have them, with their own history and page caches, which Playwright turns off."""

import os
import shutil
from contextlib import contextmanager

from selenium import webdriver

from support.browser import CHROMIUM, QUIET
from support.machine import CHECKOUT, SYSTEM_PATH

PROGRAMS = {
    "firefox": (
        shutil.which("firefox-esr") or shutil.which("firefox"),
        shutil.which("geckodriver", path=f"{SYSTEM_PATH}{os.pathsep}{CHECKOUT / '.cache/geckodriver/bin'}"),
    ),
    "chromium": (CHROMIUM, shutil.which("chromedriver")),
}


@contextmanager
def driven(name, home):
    """Start a browser that can look up no host, so that it reaches only the loopback address."""
    program, driver = PROGRAMS[name]
    environment = {"HOME": str(home), "PATH": SYSTEM_PATH}
    if name == "firefox":
        options, service = webdriver.FirefoxOptions(), webdriver.FirefoxService(driver, env=environment)
        options.set_preference("network.dns.disabled", True)
        options.set_preference("general.smoothScroll", False)
    else:
        options, service = webdriver.ChromeOptions(), webdriver.ChromeService(driver, env=environment)
        for argument in [*QUIET, "--disable-smooth-scrolling", *["--no-sandbox"] * (os.geteuid() == 0)]:
            options.add_argument(argument)
    options.binary_location = program
    options.add_argument("--headless")
    with (webdriver.Firefox if name == "firefox" else webdriver.Chrome)(options=options, service=service) as browser:
        browser.set_window_size(1280, 800)
        yield browser
