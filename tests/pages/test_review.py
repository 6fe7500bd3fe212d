"""The review of a redaction, in Chromium."""

import io
from itertools import islice, product

from redacting import LEXICON, TAGGER
from test_pages import HOSTILE, open_offline
from tiny import LexiconEngine

from nercrf import Tagger, redact_files
from nercrf.corpus.patterns import read_patterns


def saved(page, side, path):
    with page.expect_download() as download:
        page.click(f"#{side} .save")
    download.value.save_as(path)
    return path


def test_what_is_ticked_overrules_the_next_run(page, redact, write, tmp_path):
    source, report = write(f"so Ada saw Oslo and Paris, with Tom.\nOslo {HOSTILE[:50]}\n"), write("old", "review.html")
    redact("--input", source, "--report", report, "--allow", write("Bergen\n", "first.txt"))
    assert report.stat().st_mode & 0o777 == 0o600
    open_offline(page, report)
    assert (page.evaluate("window.hacked"), page.locator("img").count()) == (None, 0)
    assert page.locator("#removed b").all_inner_texts() == ["Paris", "Oslo", "Ada"]
    assert "2 times" in page.inner_text("#removed article:has(b:has-text('Oslo')) label")
    assert page.locator("#stayed b").first.inner_text() == "Tom"
    page.check("#removed article:has(b:has-text('Oslo')) input")
    page.locator("#stayed article input").first.check()
    allow, patterns = saved(page, "removed", tmp_path / "allow.txt"), saved(page, "stayed", tmp_path / "p.jsonl")
    assert allow.read_text() == "Bergen\nOslo\n"
    tagger = Tagger(LexiconEngine(LEXICON), patterns=read_patterns(patterns))
    assert tagger.redact("so Ada saw Oslo with Tom", allow=allow).text == "so [PER_1] saw Oslo with [PER_2]"


def test_ten_thousand_removals_are_searched_and_stay_text(page, write, tmp_path):
    addresses = ("".join(letters) + "@example.org" for letters in islice(product("abcdefghij", repeat=4), 10_000))
    source = write("\n".join(addresses) + f"\npassword: {HOSTILE[HOSTILE.index('<img') :]}\n")
    redact_files(TAGGER, source, io.BytesIO(), report=tmp_path / "review.html", types="EMAIL,SECRET")
    open_offline(page, tmp_path / "review.html")
    assert page.inner_text("#removed .count").startswith("100 of 1000")
    page.fill("#search", "jjjj@")
    page.check("#removed input")
    page.fill("#search", "")
    page.select_option("#type", "SECRET")
    assert "window.hacked" in page.inner_text("#removed .list")
    assert (page.evaluate("window.hacked"), page.locator("img").count()) == (None, 0)
    assert saved(page, "removed", tmp_path / "allow.txt").read_text() == "jjjj@example.org\n"


def test_the_report_is_kept_apart_from_the_output(redact, write, tmp_path):
    write("so Ada left", "in/a.txt")
    result = redact("--input", tmp_path / "in", "--output", tmp_path / "out", "--report", tmp_path / "out/review.html")
    assert (result.code, "kept apart" in result.err) == (2, True)


def test_a_review_takes_several_rounds_and_a_typed_phrase_through_a_reload(page, write, tmp_path):
    source = write("id,note\n1,Tom\n2,so Ada left\n", "a.csv")
    first = write(
        '{"label": "CODE", "regex": "Q\\\\d+"}\n{"label": "PER", "pattern": "Zu Orr", "id": "7"}\n', "p.jsonl"
    )
    tagger = Tagger(LexiconEngine(LEXICON), patterns=read_patterns(first))
    redact_files(tagger, source, io.BytesIO(), report=tmp_path / "review.html")
    page.set_viewport_size({"width": 360, "height": 400})
    open_offline(page, tmp_path / "review.html")
    assert "a.csv, row 3, note" in page.inner_text("#removed .list")
    page.locator("#stayed article input").first.check()
    page.fill("#phrase", " grace ")
    page.press("#phrase", "Enter")
    page.reload()
    page.click(".jump")
    assert abs(page.locator("#stayed").bounding_box()["y"]) < 50
    tagger = Tagger(LexiconEngine(LEXICON), patterns=read_patterns(saved(page, "stayed", tmp_path / "next.jsonl")))
    assert tagger.redact("Q7 of Zu Orr, so Tom saw grace").text == "[CODE_1] of [PER_1], so [PER_2] saw [PER_3]"


def test_a_value_that_went_only_in_some_rows_says_so(page, write, tmp_path):
    source = write("surname,note\nthe,so on\n,see the end\n", "a.csv")
    redact_files(TAGGER, source, io.BytesIO(), report=tmp_path / "review.html", min_score=0.5)
    open_offline(page, tmp_path / "review.html")
    assert ("but stayed once" in page.inner_text("#removed"), "row 3" in page.inner_text("#stayed")) == (True, True)
