"""The server's pages, in Chromium."""

import math

import pytest
from playwright.sync_api import expect
from serving import served
from tiny import lexicon_tagger

from nercrf.core.markup import Palette
from nercrf.pages.rendering import entities_page
from nercrf.serving.server import create_app

TOKEN = "pässword-密"
# Oslo's probability is 0.497, which is shown as 0.50.
LEXICON = {
    "Ada": "B-PER",
    "Whitaker": "I-PER",
    "Oslo": {"B-LOC": 20 + math.log(0.497), "B-ORG": 20 + math.log(0.303), "O": 20 + math.log(0.2)},
}


@pytest.fixture(scope="module")
def url():
    with served(create_app(lexicon_tagger(LEXICON), token=TOKEN)) as url:
        yield url


@pytest.fixture
def tagged(page, url):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(url)
    page.fill("#token", TOKEN)
    page.fill("#text", "Ada saw Oslo")
    page.click("button")
    page.wait_for_selector("#result mark")
    return page


def test_the_result_is_as_shown_and_copies_as_text(tagged):
    tagged.locator("#threshold").fill("0.5")
    assert tagged.locator("#result mark bdi").all_inner_texts() == ["PER 1.00", "LOC 0.50"]
    assert (
        tagged.evaluate("(getSelection().selectAllChildren(result), getSelection().toString().trim())")
        == "Ada saw Oslo"
    )
    assert str(Palette(["PER"])["PER"]) in tagged.locator("#result mark").first.get_attribute("style")
    box = tagged.locator("#rows td").nth(1).bounding_box()
    assert box["x"] + box["width"] <= 360


@pytest.mark.parametrize(
    ("fail", "message"),
    [
        (lambda route: route.fulfill(status=502, body="<html>Bad"), "status 502"),
        (lambda route: route.abort(), "cannot be reached"),
    ],
)
def test_a_failure_replaces_the_result_and_stays(tagged, fail, message):
    tagged.route("**/predict", fail)
    tagged.click("button")
    tagged.wait_for_selector("#status.error")
    tagged.locator("#threshold").fill("0.3")
    assert (message in tagged.inner_text("#status"), tagged.locator("mark").count()) == (True, 0)


def test_back_restores_the_result_with_its_controls(tagged):
    tagged.locator("#threshold").fill("0.9")
    tagged.click("a")
    tagged.go_back()
    assert (tagged.input_value("#text"), tagged.input_value("#threshold"), tagged.locator("mark").count()) == (
        "Ada saw Oslo",
        "0.9",
        1,
    )


def test_the_reference_works_offline_with_the_token(page, url):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(f"{url}/docs")
    page.fill("#token", TOKEN)
    page.locator("button").first.click()
    page.wait_for_selector("pre:has-text('200')")
    assert ('"label": "PER"' in page.locator("pre").first.inner_text(), requests) == (
        True,
        [f"{url}/docs", f"{url}/predict"],
    )
    assert page.request.get(f"{url}/openapi.json").json()["paths"]["/predict"]["post"]["security"] == [
        {"HTTPBearer": []}
    ]


def test_a_text_is_redacted_copied_and_restored_in_the_browser(tagged):
    tagged.fill("#text", "😀 Ada saw Oslo, at a@example.org")
    tagged.click("#redact")
    expect(tagged.locator("#redacted")).to_have_value("😀 [PER_1] saw [LOC_1], at [EMAIL_1]")
    tagged.uncheck("#types input[value=EMAIL]")
    expect(tagged.locator("#redacted")).to_have_value("😀 [PER_1] saw [LOC_1], at a@example.org")
    requests = []
    tagged.on("request", requests.append)
    tagged.click("#copy")
    tagged.locator("#answer").press("Control+V")
    tagged.locator("#answer").press_sequentially(" <i>[PER_1]")
    tagged.click("#restore")
    assert (tagged.inner_text("#restored"), requests) == ("😀 Ada saw Oslo, at a@example.org <i>Ada", [])


def test_after_a_reload_the_answer_fits_the_text_shown(page):
    with served(create_app(lexicon_tagger(LEXICON))) as url:
        page.goto(url)
        page.click("button")
        page.wait_for_selector("#result mark")
        page.fill("#text", "so Oslo")
        page.reload()
        expect(page.locator("#rows th")).to_have_text(["Oslo"])


def test_a_label_stays_beside_its_name_in_right_to_left_text(page):
    with served(create_app(lexicon_tagger({"Ada": "B-PER", "Oslo": "B-LOC"}, "bpe"))) as url:
        page.goto(url)
        page.fill("#text", "قال إن Ada visited Oslo أمس.")
        page.click("button")
        expect(page.locator("#result mark")).to_have_count(2)
        spread = "marks => marks.map((mark) => new Set([...mark.getClientRects()].map((box) => box.left)).size)"
        assert page.locator("#result mark").evaluate_all(spread) == [1, 1]


def test_the_reference_opens_with_a_slash_too(page, url):
    assert page.goto(f"{url}/docs/").status == 200


def redacted(page, text):
    page.fill("#token", TOKEN)
    page.fill("#text", text)
    page.click("#redact")
    expect(page.locator("#status")).to_contain_text("removed")
    return page.input_value("#redacted")


def restored(page, answer):
    page.fill("#answer", answer)
    page.click("#restore")
    return page.inner_text("#restored")


def test_an_answer_gets_its_own_customers_details_whatever_came_between(tagged):
    first = redacted(tagged, "write to a@example.org")
    second = redacted(tagged, "write to b@example.org, not [EMAIL_2]")
    tagged.reload()
    assert (first, second) == ("write to [EMAIL_1]", "write to [EMAIL_3], not [EMAIL_2]")
    assert restored(tagged, f"{first}, EMAIL_3, [EMAIL_9]") == "write to a@example.org, b@example.org, [EMAIL_9]"
    assert tagged.inner_text("#unknown") == "The key does not have [EMAIL_9]."
    tagged.click("#forget")
    assert (redacted(tagged, "c@example.org"), restored(tagged, first)) == ("[EMAIL_4]", first)


def test_one_click_chooses_a_type_and_only_what_applies_is_shown(tagged):
    redacted(tagged, "Ada saw Oslo, at a@example.org")
    tagged.click("#types button[value=EMAIL]")
    expect(tagged.locator("#redacted")).to_have_value("Ada saw Oslo, at [EMAIL_1]")
    assert (tagged.locator("#types input:checked").count(), tagged.is_visible("#threshold")) == (1, False)
    tagged.route("**/info", lambda route: route.fulfill(json={"removable_types": ["EMAIL", "URL", "SECRET"]}))
    tagged.click("#redact")
    expect(tagged.locator("#types input")).to_have_count(3)
    assert (redacted(tagged, ""), tagged.is_disabled("#copy")) == ("", True)


def test_a_server_that_falls_silent_ends_the_wait(tagged):
    tagged.clock.install()
    tagged.route("**/health", lambda route: route.abort())
    tagged.route("**/predict", lambda _: None)
    with tagged.expect_request("**/predict"):
        tagged.click("button")
    tagged.clock.fast_forward(4000)
    expect(tagged.locator("#status.error")).to_contain_text("cannot be reached")


@pytest.mark.parametrize("is_served", [True, False])
def test_words_keep_their_order_beside_a_right_to_left_word(page, is_served):
    tagger, text = lexicon_tagger({"Ada": "B-PER", "Oslo": "B-LOC"}, "bpe"), "Ada (مدير) saw Oslo."
    with served(create_app(tagger)) as url:
        page.goto(url)
        page.fill("#text", text)
        page.click("button")
        expect(page.locator("mark")).to_have_count(2)
    if not is_served:
        page.set_content("".join(entities_page([tagger.predict(text)])))
    first, second = (mark.bounding_box()["x"] for mark in page.locator("mark").all())
    assert first < second


def test_a_quoted_placeholder_comes_back_as_it_was(tagged):
    assert redacted(tagged, "so Ada left") == "so [PER_1] left"
    assert redacted(tagged, "what is [PER_1]?") == "what is [TEXT_1]?"
    assert restored(tagged, "[TEXT_1] is a placeholder") == "[PER_1] is a placeholder"


def test_a_name_across_tags_and_loosely_written_placeholders_are_restored(tagged):
    text = "<b>Ada</b> <b>Whitaker</b>"
    assert restored(tagged, redacted(tagged, text)) == text
    assert restored(tagged, "_PER_1_, [PER 1], [PER 9]") == "_Ada Whitaker_, Ada Whitaker, [PER 9]"
    assert tagged.inner_text("#unknown") == "The key does not have [PER_9]."


def test_nothing_of_the_last_customer_stays_on_the_page(tagged):
    restored(tagged, redacted(tagged, "so Ada left"))
    tagged.fill("#text", "write to b@example.org")
    assert (tagged.input_value("#redacted"), tagged.is_disabled("#copy"), tagged.inner_text("#restored")) == (
        "",
        True,
        "",
    )
    redacted(tagged, "write to b@example.org")
    tagged.click("#forget")
    tagged.reload()
    assert "b@example" not in tagged.input_value("#text") + tagged.evaluate(
        "JSON.stringify([history.state, sessionStorage])"
    )
