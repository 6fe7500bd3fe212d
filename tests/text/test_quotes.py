import pytest
from hypothesis import given
from hypothesis import strategies as st

from nercrf import Document
from nercrf.text.quotes import Quote, placed_quotes
from nercrf.text.segment import segmented


def marked(text, *quotes):
    placement = placed_quotes(segmented(Document(text)), [Quote(*quote.split("=")) for quote in quotes])
    for span in reversed(placement.spans):
        text = f"{text[: span.start]}[{span.text}={span.label}]{text[span.end :]}"
    return text, len(placement.absent), len(placement.covered)


@pytest.mark.parametrize(
    ("text", "quotes", "expected"),
    [
        ("Paris Hilton left Paris", ["Paris=L", "Paris Hilton=P"], "[Paris Hilton=P] left [Paris=L]"),
        ("Lee met Lee", ["Lee=P", "Lee=O"], "[Lee=P] met [Lee=O]"),
        ("thai or thai", ["thai=C"], "[thai=C] or [thai=C]"),
        ("thai", ["thai=C", "thai=C"], "[thai=C]"),
        ("tell us of the US", ["US=L"], "tell us of the [US=L]"),
        ("some PAD  thai", ["Pad Thai=D"], "some [PAD  thai=D]"),
        ("a party for art", ["art=X"], "a party for [art=X]"),
        ("Oslo-based, in Oslo", ["Oslo=L"], "Oslo-based, in [Oslo=L]"),
        ("Oslo-based", ["Oslo=L"], "[Oslo=L]-based"),
        ("O ’Neil 's 😀 Zoe\u0308", ["O'Neil=P", "Zoë=P"], "[O ’Neil=P] 's 😀 [Zoe\u0308=P]"),
        ("李明住在北京", ["北京=L"], "李明住在[北京=L]"),
    ],
)
def test_quotes_find_their_words(text, quotes, expected):
    assert marked(text, *quotes) == (expected, 0, 0)


def test_what_cannot_be_placed_is_counted():
    assert marked("Bank of Oslo", "Oslo=L", "Bank of Oslo=O", "Bergen=L", " =L", "Ban=O") == ("[Bank of Oslo=O]", 3, 1)


@given(st.text("ab B-.", max_size=20), st.lists(st.text("ab B-.", max_size=5), max_size=6))
def test_only_spans_of_the_text_come_out_and_none_overlap(text, quotes):
    spans = placed_quotes(segmented(Document(text)), [Quote(quote, "X") for quote in quotes]).spans
    edges = [edge for span in spans for edge in (span.start, span.end)]
    assert edges == sorted(edges)
    spellings = {"".join(quote.split()).casefold() for quote in quotes}
    assert all("".join(text[span.start : span.end].split()).casefold() in spellings for span in spans)
