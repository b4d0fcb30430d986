"""The explorer's links, and the page itself in Chromium and in Firefox."""

import re
from html.parser import HTMLParser

import browsers
import pytest
from proofs import EVERY_KIND, STEPS
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import WebDriverWait
from shown import ODD_LABEL, ODD_NAMES, chain, long_certificate, nested_cases, odd_certificate

import sosproof as sos
from sosproof import lemmas
from sosproof.display.cards import card


class Links(HTMLParser):
    """By the address of each step, the addresses that it links to."""

    def __init__(self, page):
        super().__init__()
        self.ids, self.of, self.step = [], {None: set()}, None
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.ids += filter(None, [attributes.get("id")])
        if "data-step" in attributes:
            self.of[step := attributes["id"]] = set()
            self.step = step
        if tag == "a":
            self.of[self.step].add(attributes["href"].removeprefix("#"))


def wide():
    return lemmas.add(lemmas.square(v - 1) for v in sos.vector("v", 200)).certificate


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize(
    "certificate", [wide, nested_cases, lambda: chain(4000), lambda: EVERY_KIND]
)
def test_every_step_is_reached_by_links_from_a_claim(certificate, full):
    page = sos.to_html(certificate(), full=full)
    links = Links(page)
    assert len(set(links.ids)) == len(links.ids)
    assert set().union(*links.of.values()) <= set(links.ids)
    reached = set(re.findall(r'in step <a href="#(step-\d+)"', page))
    for step in (queue := list(reached)):
        queue += links.of[step] - reached
        reached |= links.of[step]
    assert reached == links.of.keys() - {None}


def test_a_notebook_has_no_dead_link_and_no_shared_address():
    first, second = (Links(card(chain(400))) for _ in range(2))
    assert set().union(*first.of.values()) <= set(first.ids)
    assert set(first.ids).isdisjoint(second.ids)


def test_nested_cases_cite_their_own_branch():
    steps = re.findall(r'(?s)data-step="\((\d+)\)"(.*?)</details>', sos.to_html(nested_cases()))
    leaves = 0
    for _, body in steps:
        if "terms that cannot be negative" in body:
            rests, supposes = (
                re.search(f"{x} (.*?)\\.", body)[1] for x in ("Rests on", "Supposing")
            )
            assert rests == supposes
            leaves += 1
    assert leaves == 4


def test_only_hypotheses_are_marked_as_such():
    x, y = sos.variables("x y")
    lemma = lemmas.assume(x >= 0) * 2  # of another x
    page = sos.to_html(lemma.instantiate(x=y**2, using=lemmas.square(y)) + lemmas.assume(x >= 0))
    assert page.count('<g class="given"') == page.count('<g class="suppose"') == 1
    assert sos.to_html(chain(100)).count('<g class="given"') == 9  # the tenth box is for the rest


def test_full_folds_nothing():
    for certificate in (long_certificate(), wide()):
        page = sos.to_html(certificate, full=True).partition("</style>")[2]
        assert not re.search(r"<details(?![^>]* open>)|&#8230;|\d more|\+\d+<", page)


@pytest.fixture(scope="module", params=browsers.PROGRAMS)
def launched(request):
    """Browsers by their colour scheme. Each starts once."""
    started = {}
    yield request.param, started
    for browser in started.values():
        browser.quit()


@pytest.fixture
def visit(launched, program, tmp_path):
    name, started = launched
    for needed in browsers.PROGRAMS[name]:
        program(needed)

    def open_page(certificate, width=1000, dark=False, address=""):
        if dark not in started:
            started[dark] = browsers.launch(name, dark)
        (file := tmp_path / f"{len(list(tmp_path.iterdir()))}.html").write_text(
            sos.to_html(certificate)
        )
        browsers.resize(browser := started[dark], width)
        browser.get(file.as_uri() + address)
        assert browser.execute_script("return performance.getEntriesByType('resource')") == []
        return browser

    return open_page


def find(browser, selector):
    return browser.find_element("css selector", selector)


def arrives(browser, address):
    """The step is open, on the screen, and has the keyboard."""
    script = """
        const step = document.querySelector(arguments[0]), top = step.getBoundingClientRect().top;
        return location.hash == arguments[0] && step.open && top > -2 && top < innerHeight
            && step.contains(document.activeElement)"""
    return WebDriverWait(browser, 20, 0.05).until(lambda _: browser.execute_script(script, address))


UNFOLD = """
    document.querySelectorAll('details').forEach(fold => fold.open = true);
    const ends = [...document.querySelectorAll('math')].map(m => m.getBoundingClientRect().right);
    return Math.max(document.documentElement.scrollWidth, ...ends)"""
COLOURS = """
    const style = getComputedStyle;
    const behind = e => e ? [...behind(e.parentElement), style(e).backgroundColor] : [];
    return [...document.querySelectorAll('main *:not(style, title)')]
        .filter(e => [...e.childNodes].some(n => n.nodeType == 3 && n.data.trim()))
        .map(e => e.tagName == 'text' ? [style(e).fill, style(e.previousSibling).fill]
                                      : [style(e).color, ...behind(e)])"""


@pytest.mark.slow
class TestInBrowsers:
    def test_following_a_link_and_coming_back(self, visit):
        browser = visit(chain(200))
        find(browser, ".sequent a").click()
        assert arrives(browser, "#step-201")
        assert "Rests on (101), (200)" in find(browser, "#step-201 .links").text
        find(browser, "#step-201 .links a").click()
        assert arrives(browser, "#step-101")
        assert find(browser, "#step-101 .links").text == "Used by (201)."
        browser.back()
        assert arrives(browser, "#step-201")
        assert arrives(visit(chain(200), address="#step-150"), "#step-150")

    def test_the_keyboard_alone(self, visit):
        browser = visit(sos.Certificate({"claim": STEPS["instance"]}))
        ActionChains(browser).send_keys(Keys.TAB, Keys.ENTER).perform()
        assert arrives(browser, "#step-5")
        assert browser.switch_to.active_element.value_of_css_property("outline-style") == "solid"
        ActionChains(browser).send_keys(Keys.TAB, Keys.ENTER).perform()
        assert arrives(browser, "#step-3")
        ActionChains(browser).send_keys(Keys.ENTER).perform()
        assert not find(browser, "#step-3").get_property("open")

    def test_what_is_folded_unfolds(self, visit):
        browser = visit(long_certificate())
        for summary, hidden in (("more hypotheses", "v[69] >= 0"), ("⪰", "A[11,11]]] >> 0")):
            fold = browser.find_element(
                "xpath", f"//section//details[summary[contains(., '{summary}')]]"
            )
            assert hidden not in fold.text
            fold.find_element("tag name", "summary").click()
            assert hidden in fold.text
        browser = visit(chain(38))
        find(browser, "svg .several text").click()
        address = browser.execute_script("return location.hash")
        assert arrives(browser, address) and "(20)" in find(browser, address).text

    def test_a_phone(self, visit):
        nesbitt = sos.prove("a/(b + c) + b/(c + a) + c/(a + b) >= 3/2", "a, b, c > 0")
        names = [
            "robust-mean-identifiability",
            "motzkin-is-no-sum-of-squares",
            "anticoncentration-1-10",
        ]
        for certificate in (
            nesbitt,
            EVERY_KIND,
            long_certificate(),
            odd_certificate(),
            *map(sos.load, names),
        ):
            browser = visit(certificate, width=390)
            assert browser.execute_script(UNFOLD) <= 390
        assert find(browser, ".rows > div").rect["width"] > 320

    def test_a_formula_copies_as_its_text(self, visit):
        claim = "x_1^2/4 + (y - 1)^2 + 3*x_1^4 + y^4 + x_1^2*y^2 >= x_1*(y - 1)"
        browser = visit(sos.prove(claim))
        browser.execute_script("""
            getSelection().selectAllChildren(document.querySelector('.statement dd'));
            document.body.append(document.createElement('textarea'))""")
        ActionChains(browser).key_down(Keys.CONTROL).send_keys("c").key_up(Keys.CONTROL).perform()
        find(browser, "textarea").send_keys(Keys.CONTROL, "v")
        assert find(browser, "textarea").get_property("value").strip() == claim

    def test_names_stay_text(self, visit):
        browser = visit(odd_certificate())
        assert browser.find_elements("css selector", "script, img, b") == []
        text = find(browser, "main").get_property("textContent")
        assert [x for x in (ODD_LABEL, *ODD_NAMES) if x not in text] == ["Ω_1", "y''"]

    @pytest.mark.parametrize("dark", [False, True])
    def test_contrast_meets_wcag_aa(self, visit, dark):
        things = (
            nested_cases(),
            chain(40),
            sos.load("motzkin-is-no-sum-of-squares"),
            sos.prove("x > 0"),
        )
        pairs = {
            tuple(found) for x in things for found in visit(x, dark=dark).execute_script(COLOURS)
        }
        assert min(contrast(*found) for found in pairs) >= 4.5
        page = find(visit(things[0], dark=dark), "body").value_of_css_property("background-color")
        assert (contrast("rgb(255, 255, 255)", page) > 10) == dark


def contrast(text, *backgrounds):
    def mixed(layers):
        colour = [255, 255, 255]
        for layer in layers:
            *own, alpha = [*map(float, re.findall(r"[\d.]+", layer)), 1][:4]
            colour = [alpha * a + (1 - alpha) * b for a, b in zip(own, colour, strict=True)]
        linear = (c / 3294.6 if c <= 10 else ((c / 255 + 0.055) / 1.055) ** 2.4 for c in colour)
        return sum(w * c for w, c in zip((0.2126, 0.7152, 0.0722), linear, strict=True)) + 0.05

    low, high = sorted([mixed(backgrounds), mixed([*backgrounds, text])])
    return high / low
