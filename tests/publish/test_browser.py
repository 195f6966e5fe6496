"""The book, with one notebook run and the rest stored, and a report, as Chromium shows them."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from urllib.parse import unquote, urldefrag

import pytest
from nbformat.v4 import new_markdown_cell, new_notebook

import rse
from rse.batch import catalogue
from rse.cli import main
from rse.publish import pages

pytestmark = pytest.mark.browser
PAGES = ["index.html", *(f"notebooks/{n.stem}.html" for n in catalogue.select([], True))]
REPORT = "report/report.html"
PHONE = {"width": 390, "height": 844}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("book")
    assert main(["reproduce", "01", "--out", str(out / "results")]) == 0
    X, y = rse.load_dataset("Glass")
    table = X.add_prefix("share by weight of ").assign(kind=y.map("glass of type {}".format))
    table.to_csv(out / "glass.csv", index=False)
    analyse = ["analyse", str(out / "glass.csv"), "--target", "kind"]
    assert main([*analyse, "--out", str(out / "results/report")]) == 0
    assert (out / "results" / REPORT).is_file()
    return (out / "results").rename(out / "moved elsewhere")


@pytest.fixture(scope="module")
def site(folder):
    """The book's address on a static host, below its root."""
    handler = partial(SimpleHTTPRequestHandler, directory=folder.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/moved%20elsewhere/"
        server.shutdown()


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


def test_a_users_page_fetches_nothing_whatever_it_holds(page, tmp_path):
    asked = []

    class Elsewhere(SimpleHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with ThreadingHTTPServer(("127.0.0.1", 0), Elsewhere) as server:
        threading.Thread(target=server.serve_forever).start()
        url = f"http://127.0.0.1:{server.server_port}"
        content = (
            f'<iframe src="{url}/frame"/>\n\n'
            f'<video autoplay src="{url}/video" poster="{url}/poster">'
            f'</video><img srcset="{url}/picture"><object data="{url}/object"></object>'
            f'<p style="background: url({url}/style)">Mine</p><style>@import "{url}/sheet";</style>'
        )
        cells = [new_markdown_cell(part) for part in reversed(content.split("\n\n"))]
        cells.insert(0, new_markdown_cell(f'<meta http-equiv="refresh" content="0; {url}/away">'))
        pages.write_notebook(new_notebook(cells=cells), tmp_path / "mine.html")
        page.goto((tmp_path / "mine.html").as_uri(), wait_until="networkidle")
        assert page.get_by_text("Mine").is_visible()
        page.goto(f"{url}/control")
        server.shutdown()
    assert set(asked) - {"/favicon.ico"} == {"/control"}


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
    page.set_viewport_size(PHONE)
    cues = []
    for name in [*PAGES, REPORT]:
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


def test_at_390_px_no_figure_is_too_small_to_read(page, site):
    page.set_viewport_size(PHONE)
    shown = "e.getBoundingClientRect().width"
    in_pieces = []
    for name in [*PAGES, REPORT]:
        page.goto(site + name)
        scales = each(page, ".picture img[width]:visible", f"{shown} / e.getAttribute('width')")
        across = "e.style.getPropertyValue('--across')"
        scales += each(page, ".pieces span:visible", f"{shown} / {across}")
        assert min(scales, default=1) >= 0.57, name
        in_pieces += each(page, "figure:has(.pieces:visible)", "e.id")
        # Only a tree, and notebook 19's curve with its aligned rows, are left to scroll.
        scrolling = "e.scrollWidth > e.clientWidth && e.parentNode.id"
        for figure in filter(None, each(page, ".picture", scrolling)):
            assert figure.endswith(("_tree", "specification_curve"))
    numbers = {figure[14:16] for figure in in_pieces if figure.startswith("figure-figure_")}
    assert numbers == {f"{number:02}" for number in range(1, 13)}


def test_at_390_px_a_table_keeps_its_row_labels_or_stacks(page, site):
    page.set_viewport_size(PHONE)
    # How far the last label of each row moves, and where it ends, when its table is scrolled.
    moved = """(labels => {
        const before = labels.map(label => label.getBoundingClientRect().right);
        e.scrollLeft = e.scrollWidth;
        return labels.map((label, i) => [label.getBoundingClientRect().right, before[i]]);
    })([...e.querySelectorAll('tbody th')])"""
    n_labels = 0
    for name in [*PAGES, REPORT]:
        page.goto(site + name)
        for labels in each(page, "div.scroll:not(.stacks)", moved):
            n_labels += len(labels)
            assert all(abs(now - before) < 2 for now, before in labels), name
            assert all(now < 270 for now, _ in labels), name  # which leaves room for the numbers
        assert all(each(page, ".stacks", "e.scrollWidth <= e.clientWidth")), name
    assert n_labels > 500
    page.goto(site + "notebooks/12_verdicts.html")
    row = page.locator("#table-leads_over_gini tbody tr").first
    cells = row.locator("th, td").evaluate_all("all => all.map(e => e.getBoundingClientRect())")
    assert len(cells) > 3
    assert all(above["bottom"] <= below["top"] for above, below in pairwise(cells))
    label = row.locator("td").first.evaluate("e => getComputedStyle(e, '::before').content")
    assert label == '"lead: "'


def test_on_paper_nothing_runs_off_the_page(page, site):
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 680, "height": 1000})  # A4, less margins of 15 mm
    for name in [*PAGES, REPORT]:
        page.goto(site + name)
        edges = each(page, "table, pre, img, math", "e.getBoundingClientRect().right")
        assert max(edges) <= 681, name
        assert all(each(page, "pre", "e.scrollWidth <= e.clientWidth")), name
        sizes = each(page, "table", "parseFloat(getComputedStyle(e).fontSize)")
        assert min(sizes, default=8) >= 8, name
        assert not page.locator(".folded summary:visible").count(), name


def test_every_equation_is_drawn_in_the_font_that_the_book_carries(page, site):
    session = page.context.new_cdp_session(page)
    session.send("DOM.enable")
    session.send("CSS.enable")
    fonts = set()
    for name in PAGES:
        page.goto(site + name)
        page.evaluate("document.fonts.ready")
        root = session.send("DOM.getDocument")["root"]["nodeId"]
        signs = {"nodeId": root, "selector": "main :is(mi, mo, mn, mtext)"}
        for node in session.send("DOM.querySelectorAll", signs)["nodeIds"]:
            used = session.send("CSS.getPlatformFontsForNode", {"nodeId": node})["fonts"]
            fonts |= {(font["familyName"], font["isCustomFont"]) for font in used}
    assert fonts == {("Book Math", True)}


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
    matched, answer = page.locator("main p").all()[:2]
    assert "gave the stored numbers" in matched.inner_text()
    assert answer.inner_text() == page.locator(".answer p").first.inner_text()
    assert "default settings" not in answer.inner_text()
    assert page.locator("#findings img").is_visible()
    page.click(".parts a >> nth=0")
    seen = []
    while not page.url.endswith("index.html"):
        seen.append(page.url.removeprefix(site))
        assert page.locator(".home:visible").count() == 1
        assert not page.locator(".folded pre:visible").count()
        assert "Next:" not in page.locator("main").inner_text()
        page.click("a[rel=next]")
        page.wait_for_url(lambda url: not url.endswith(seen[-1]))
    assert sorted(seen) == PAGES[1:]
