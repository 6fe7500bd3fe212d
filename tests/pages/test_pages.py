"""The HTML pages, in Chromium."""

import json

from tiny import lexicon_tagger

from nercrf import Document, Span, audit, evaluate, score
from nercrf.core.markup import Palette
from nercrf.evaluation.audit import write_audit_report
from nercrf.evaluation.reports import write_evaluation_report
from nercrf.pages.rendering import entities_page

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
    kept = json.loads((trained / "results.json").read_text())["validation"]["epoch"]
    for text in (page.inner_text("main"), (trained / "README.md").read_text()):
        assert (f"Epoch {kept} of 10 was kept" in text, "it had run all its epochs" in text) == (True, True)
    assert page.locator("text.kept").all_text_contents() == [f"epoch {kept}, kept"] * 2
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


def test_the_evaluation_fits_a_phone_and_advises_flags_that_work(page, tmp_path, write):
    data = write("Oslo B-LOC\n\nAda B-A_VERY_LONG_NAME_FOR_A_TYPE\n")
    write_evaluation_report(
        evaluate(lexicon_tagger({"Oslo": "B-LOC"}), data, want_recall=0.5), tmp_path / "report.html"
    )
    page.set_viewport_size({"width": 320, "height": 640})
    open_offline(page, tmp_path / "report.html")
    right = page.locator("th:text-is('Support')").evaluate("node => node.getBoundingClientRect().right")
    size = page.locator("svg text").first.evaluate(
        "node => parseFloat(getComputedStyle(node).fontSize) * node.getScreenCTM().a"
    )
    assert (right <= 320, size >= 10, page.evaluate("document.documentElement.scrollWidth")) == (True, True, 320)
    assert "--min-score PER=0,LOC=0.9" in page.inner_text("code")
    write_evaluation_report(score(write("Ada B-PER O\n")), tmp_path / "score.html")
    open_offline(page, tmp_path / "score.html")
    assert ("missed entities" in page.inner_text("main"), "--" in page.inner_text("main")) == (True, False)


def test_each_change_of_an_audit_has_its_place_and_its_own_filters(page, tmp_path, write):
    for name in ("alice", "bob"):
        write("Ada O\nin O\nOslo B-ORG\n\nfine O\n", f"data/{name}/batch1.conll")
    write("Hi.\n\nAda saw Oslo.", "data/a.txt")
    write("#1\tNote T7\tx\nT7\tORG 13 17\tOslo\n", "data/a.ann")
    folder = write(json.dumps([{"id": 41, "text": "Ada", "label": [[0, 3, "ORG"]]}]), "data/tasks.json").parent
    write_audit_report(audit(lexicon_tagger({"Ada": "B-PER", "Oslo": "B-LOC"}), folder), tmp_path / "audit.html")
    open_offline(page, tmp_path / "audit.html")
    assert {place.rpartition("/data/")[2] for place in page.locator(".place").all_inner_texts()} == {
        *(f"{name}/batch1.conll, line {line}" for name in ("alice", "bob") for line in (1, 3)),
        *("a.txt, line 3", "a.ann, line 2, T7", "tasks.json, line 1, id 41"),
    }
    assert ("is not the probability" in page.inner_text("main"), "fine" in page.inner_text("#list")) == (True, False)
    page.select_option("#kind", "wrong_type")
    page.select_option("#type", "PER")
    page.goto("about:blank")
    page.go_back()
    assert (page.input_value("#kind"), page.input_value("#type"), page.inner_text("#count")) == (
        "wrong_type",
        "PER",
        "1 of 1 shown",
    )


def test_predictions_show_ids_and_probabilities_and_each_paragraphs_direction(page):
    page.set_content(
        "".join(
            entities_page(
                [Document("Ada left\nשלום דנה", [Span(0, 3, "PER", 0.981), Span(9, 13, "PER")], record="id 7")]
            )
        )
    )
    assert (page.inner_text(".place"), page.locator("mark bdi").first.inner_text()) == ("id 7", "PER 0.98")
    english, hebrew = (mark.bounding_box()["x"] for mark in page.locator("mark").all())
    assert english < 200 < 800 < hebrew


def test_types_have_distinct_colours_whatever_their_order():
    types = ["PER", "LOC", *(f"type{number}" for number in range(18))]
    assert (Palette(types) == Palette(types[::-1]), len(set(Palette(types).values()))) == (True, 20)
    few = sorted(colour.hue for colour in Palette(types[2:6]).values())
    assert min(after - before for before, after in zip(few, [*few[1:], few[0] + 360], strict=True)) >= 60


def test_many_types_fit_the_confusion_table_and_a_place_is_found_as_typed(page, tmp_path, write):
    data = write("".join(f"w{number} B-a_long_type_{number}\n\n" for number in range(17)))
    write_evaluation_report(evaluate(lexicon_tagger({"w1": "B-LOC"}), data), tmp_path / "report.html", "many")
    page.set_viewport_size({"width": 1000, "height": 800})
    open_offline(page, tmp_path / "report.html")
    assert page.locator(".heat").evaluate("table => table.offsetWidth <= table.parentNode.clientWidth")
    page.fill("#search", "data.txt:33")
    assert page.inner_text("#count") == "1 of 1 shown"
