"""Words, sentences and windows."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny import cutter

from nercrf import Document
from nercrf.text.language import language_shares
from nercrf.text.pieces import PieceEncoder, Pieces
from nercrf.text.segment import segmented
from nercrf.text.windows import overlapping_windows
from nercrf.text.words import split_words


@given(st.lists(st.integers(1, 10), min_size=1, max_size=60), st.integers(10, 25), st.integers(0, 30))
def test_each_word_is_owned_by_one_window_that_fits(sizes, capacity, overlap):
    pieces = Pieces(np.empty(0), np.cumsum([0, *sizes]))
    windows = overlapping_windows(0, pieces, 0, len(sizes), capacity, overlap)
    assert [word for window in windows for word in range(window.own_first, window.own_stop)] == list(range(len(sizes)))
    assert all(
        window.first <= window.own_first < window.own_stop <= window.stop and window.size <= capacity
        for window in windows
    )


@given(st.text(), st.sampled_from(["standard", "split-hyphens", "characters"]))
def test_splitting_loses_no_letter_and_keeps_order(text, rule):
    document = segmented(Document(text), rule)
    edges = [edge for word in document.words for edge in word]
    assert edges == sorted(edges)
    assert sum(map(str.isalnum, "".join(document.word_texts))) == sum(map(str.isalnum, text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don't pay $1,200.50, it's Bob's.", "Do n't pay $ 1,200.50 , it 's Bob 's ."),
        ("Dr. Li of Acme Inc. left the U.S. He said so.", "Dr. Li of Acme Inc. left the U.S. | He said so ."),
        (
            'She said "Go!" Then (in Paris-Nord) e.g. this',
            'She said " Go ! " | Then ( in Paris-Nord ) e.g. this',
        ),
        ("Mail a.b@c.org or see https://c.org/x?y=1.", "Mail a.b@c.org or see https://c.org/x?y=1 ."),
        ("Title\r\n\r\nwrapped\r\nline", "Title | wrapped line"),
        (
            "A line that was wrapped at Ada\nLovelace and then goes on\nThanks\nBo",
            "A line that was wrapped at Ada Lovelace and then goes on Thanks | Bo",
        ),
        ("1. I. Austin 's ST. LOUIS *** so do I. Yes", "1. I. Austin 's ST. LOUIS *** so do I . | Yes"),
        ("Maria Lopez\nJohn Carter", "Maria Lopez | John Carter"),
        (
            "Attendees:\n- Maria de Souza (chair)\n- John Carter",
            "Attendees : | - Maria de Souza ( chair ) | - John Carter",
        ),
        ("Best regards,\nMaria Lopez\nLondon", "Best regards , | Maria Lopez | London"),
        ("We met the\nNew York\nStock Exchange\nboard today.", "We met the New York Stock Exchange board today ."),
        ("你好。再见", "你 好 。 | 再 见"),
        ("Ask Ada@ACME >> or Acme.Com now", "Ask Ada@ACME >> or Acme.Com now"),
        ("Ada Low\nBo Lee\nCy Orr\nDi Fox\nEd May\nFy Ash", "Ada Low | Bo Lee | Cy Orr | Di Fox | Ed May | Fy Ash"),
    ],
)
def test_words_and_sentences_are_split_as_in_corpora(text, expected):
    document = segmented(Document(text))
    assert " | ".join(" ".join(document.word_texts[first:stop]) for first, stop in document.sentences()) == expected


def test_each_flag_in_a_long_run_is_a_word():
    assert len(split_words("🇫🇷" * 200_000)) == 200_000


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("dall'Austria sull’Italia", ["dall'", "Austria", "sull’", "Italia"]),
        ("O'Brien Dell'Acqua", ["O'Brien", "Dell'Acqua"]),
        ("Bergen¹ has 5 km² CO₂", ["Bergen", "¹", "has", "5", "km²", "CO₂"]),
        ("Ingrid Sol-\r\nberg and Smith-\nJones", ["Ingrid", "Sol-\r\nberg", "and", "Smith-\nJones"]),
    ],
)
def test_elisions_footnotes_and_hyphenation(text, words):
    assert segmented(Document(text)).word_texts == words


def test_a_hyphenated_word_is_read_as_if_it_were_whole():
    encoder = PieceEncoder(cutter("bpe"), 32)
    broken, whole = encoder.encode(["Lon-\ndon", "Lon\u00addon", "Ab-\nCd"]), encoder.encode(["London"] * 2 + ["Ab-Cd"])
    assert broken.codes.tolist() == whole.codes.tolist()


@pytest.mark.parametrize("farewell", ["Best wishes", "Kind regards", "Mit freundlichen Grüßen", "Many thanks,"])
def test_each_line_of_a_signature_stands_alone(farewell):
    document = segmented(Document(f"{farewell}\nTom Baker\nGlasgow"))
    assert [document.word_texts[first] for first in document.sentence_starts[1:]] == ["Tom", "Glasgow"]


@pytest.mark.parametrize(
    ("line", "language"),
    [
        ("ts=17{0} level=info svc=api-gw user=mira GET /api/v1/orders/{0} status=200 dur={0}ms", "en"),
        ("Priya Raman, {0} Maple Ave, Denver 80{0}", "en"),
        ("Feyenoord {0} Udinese 2 Real Madrid 1 Sevilla {0}", "en"),
        ("Die Lieferung der {0} Ersatzteile erfolgt bis Ende des Monats.", "de"),
    ],
)
def test_text_that_is_mostly_names_and_numbers_is_no_foreign_language(line, language):
    assert language_shares("\n".join(map(line.format, range(100, 200)))) == {language: 1}
