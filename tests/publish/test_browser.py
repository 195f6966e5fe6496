"""The book as Chromium shows it: one notebook that was run, and the stored outputs of the rest."""

import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urldefrag

import pytest

from rse.batch import catalogue
from rse.cli import main

pytestmark = pytest.mark.browser
PAGES = ["index.html", *(f"notebooks/{n.stem}.html" for n in catalogue.select([], True))]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("book")
    assert main(["reproduce", "01", "--out", str(out / "results")]) == 0
    return (out / "results").rename(out / "moved elsewhere")


@pytest.fixture(scope="module")
def site(folder):
    """The book's address on a static host, below its root."""
    handler = partial(SimpleHTTPRequestHandler, directory=folder.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/moved%20elsewhere/"
        server.shutdown()


@pytest.fixture(scope="module")
def browser(folder):
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium")
    assert program, "these tests need chromium on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        yield context.new_page()


def each(page, selector, expression):
    return page.eval_on_selector_all(selector, f"all => all.map(e => {expression})")


def test_with_no_network_every_page_is_whole(page, folder):
    page.context.set_offline(True)
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    for name in PAGES:
        page.goto((folder / name).as_uri())
        assert not page.locator("script").count()
        assert all(each(page, "img", "(e.loading = 'eager', e.alt.length > 5)")), name
        page.wait_for_function("() => [...document.images].every(e => e.naturalWidth)")
        assert all(each(page, "main math", "e.getBoundingClientRect().width > 0")), name
    assert all(url.startswith(folder.as_uri()) for url in asked)
    page.goto((folder / "notebooks/01_entropies.html").as_uri())
    above, below = each(page, "math[display=block] mfrac > *", "e.getBoundingClientRect()")[:2]
    assert above["bottom"] <= below["top"]


def test_on_a_stalled_network_every_page_shows_its_text(page, site):
    def answer_pages_only(route):
        if route.request.is_navigation_request():
            route.continue_()

    page.route("**/*", answer_pages_only)
    for name in PAGES:
        page.goto(site + name, wait_until="domcontentloaded")
        page.wait_for_function("() => performance.getEntriesByName('first-contentful-paint')[0]")
        assert page.locator("h1").is_visible()
    page.unroute_all(behavior="ignoreErrors")


def test_at_390_px_nothing_is_cut_off(page, site):
    page.set_viewport_size({"width": 390, "height": 844})
    cues = []
    for name in PAGES:
        page.goto(site + name)
        each(page, "details", "e.open = true")
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, name
        scrolls = "e.scrollWidth <= e.clientWidth || (e.scrollLeft = 9, e.scrollLeft > 0)"
        assert all(each(page, "pre, .scroll, div.math", scrolls)), name
        assert all(each(page, "img", "!!e.closest('a')")), name
        page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        wide, cue = "e.scrollWidth > e.clientWidth", "getComputedStyle(e, '::before').display"
        cues += each(page, "div.scroll", f"`${{{wide}}} ${{{cue}}}`")
    assert set(cues) == {"true block", "false none"}


def test_every_link_leads_somewhere(page, site):
    links, places = set(), set()
    for name in PAGES:
        page.goto(site + name)
        links |= set(each(page, "a", "e.href"))
        places |= {(site + name, place) for place in ["", *each(page, "[id]", "e.id")]}
    assert {site + name for name in PAGES} <= links
    assert {link.rpartition(".")[2] for link in links} >= {"csv", "tex", "pdf", "png", "ipynb"}
    for url, place in map(urldefrag, links):
        if not url.startswith(site):
            assert url.startswith("https://")
        elif url.endswith(".html"):
            assert (url, unquote(place)) in places
        else:
            assert page.request.head(url).ok, url


@pytest.mark.parametrize("width", [390, 1280])
def test_a_reader_can_walk_from_the_findings_through_the_book(page, site, width):
    page.set_viewport_size({"width": width, "height": 844})
    page.goto(site + "index.html")
    assert page.locator("#findings .finding").first.bounding_box()["y"] < 500
    assert page.locator("#findings img").is_visible()
    page.click(".parts a >> nth=0")
    seen = []
    while not page.url.endswith("index.html"):
        seen.append(page.url.removeprefix(site))
        assert page.locator(".home:visible").count() == 1
        assert not page.locator(".folded pre:visible").count()
        page.click("a[rel=next]")
        page.wait_for_url(lambda url: not url.endswith(seen[-1]))
    assert sorted(seen) == PAGES[1:]
