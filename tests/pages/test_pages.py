"""The HTML pages, in Chromium."""

from tiny import lexicon_tagger

from nercrf import Document, Span, evaluate, score
from nercrf.evaluation.report import entities_page, write_evaluation_report

HOSTILE = "</script><script>window.hacked=1</script><img/src=x/onerror=window.hacked=1>"


def open_offline(page, path):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert requests == [path.as_uri()]


def assert_stayed_text(page):
    assert (page.evaluate("window.hacked"), page.locator("img").count()) == (None, 0)
    assert HOSTILE in page.inner_text("main")


def test_errors_filter_and_stay_text(page, tmp_path, write):
    data = write(f"{HOSTILE}\tB-{HOSTILE}\n\nin\tO\nOslo\tB-PER\n\nשלום\tO\nדנה\tB-PER\n")
    write_evaluation_report(evaluate(lexicon_tagger({"Oslo": "B-LOC"}), data), tmp_path / "report.html", HOSTILE)
    open_offline(page, tmp_path / "report.html")
    assert_stayed_text(page)
    assert (page.locator("article").count(), page.locator("svg").count()) == (3, 2)
    assert page.locator("article .text").last.evaluate("node => getComputedStyle(node).direction") == "rtl"
    page.select_option("#kind", "wrong_type")
    assert page.locator("article mark").all_inner_texts() == ["OsloPER", "OsloLOC"]
    page.select_option("#kind", "")
    page.select_option("#type", "PER")
    assert page.inner_text("#count") == "2 of 2 shown"
    backgrounds = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


def test_ten_thousand_errors_are_shown_a_page_at_a_time(page, tmp_path, write):
    write_evaluation_report(score(write("-DOCSTART- O O\n\n" + "Ada B-PER O\n\n" * 10_000)), tmp_path / "report.html")
    open_offline(page, tmp_path / "report.html")
    page.click("#more")
    assert (page.inner_text("#count"), page.locator("article").count()) == ("200 of 10000 shown", 200)


def test_the_training_report_has_curves_and_transitions(page, trained):
    open_offline(page, trained / "report.html")
    assert page.locator("svg").nth(1).locator("circle").count() == 10
    heat = page.locator(".heat").first
    assert (
        heat.locator("td").count(),
        heat.locator("tbody tr").nth(1).locator("td").nth(2).inner_text(),
    ) == (100, "×")


def test_highlighted_entities_stay_text(page):
    document = Document(f"a {HOSTILE} b", [Span(2, 2 + len(HOSTILE), f'"{HOSTILE}')])
    for html in ("".join(entities_page([document])), f"<main>{document._repr_html_()}</main>"):
        page.set_content(html)
        assert_stayed_text(page)
        assert page.locator("mark").count() == 1
