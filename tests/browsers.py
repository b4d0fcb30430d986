"""Chromium and Firefox, driven alike."""

import os
import shutil

from selenium import webdriver

PROGRAMS = {"chromium": ("chromium", "chromedriver"), "firefox": ("firefox-esr", "geckodriver")}
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


def launch(name, dark=False):
    browser, driver = map(shutil.which, PROGRAMS[name])
    if name == "firefox":
        options = webdriver.FirefoxOptions()
        options.set_preference("layout.css.prefers-color-scheme.content-override", int(not dark))
    else:
        options = webdriver.ChromeOptions()
        as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
        for argument in (
            *QUIET,
            *as_root,
            f"--blink-settings=preferredColorScheme={int(not dark)}",
        ):
            options.add_argument(argument)
    options.add_argument("--headless")
    options.binary_location, options.enable_bidi = browser, True
    if name == "firefox":
        return webdriver.Firefox(options, webdriver.FirefoxService(driver))
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


def resize(browser, width, height=800):
    """A window cannot be as narrow as a phone, but its viewport can."""
    size = {"width": width, "height": height}
    browser.browsing_context.set_viewport(context=browser.current_window_handle, viewport=size)
