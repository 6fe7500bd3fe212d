"""Text in, entities out, on each kind of tokenizer."""

import itertools
import unicodedata

import numpy as np
import pandas as pd
import pytest
from tiny import TOKENIZER_KINDS, cutter, keys, lexicon_tagger, tokenizer_json

from nercrf import Document, NercrfError
from nercrf.decoding.lattices import LatticeBatch
from nercrf.tagging.tagger import Tagger
from nercrf.text.pieces import PieceEncoder

each_kind = pytest.mark.parametrize("kind", TOKENIZER_KINDS)
LEXICON = {
    **dict.fromkeys(["Zbigniew", "Ada", "Bo", "Angela", "Zoe\u0308", "Rene\u0301", "सीता", "李", "J."], "B-PER"),
    **dict.fromkeys(["Merkel", "Lovelace", "明", "R.", "O'Brien"], "I-PER"),
    **dict.fromkeys(["Oslo", "Ber\u00adlin", "Paris", "New", "北", "U.S."], "B-LOC"),
    "York": "I-LOC",
    "京": "I-LOC",
    "AT&T": "B-ORG",
}


@each_kind
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        pytest.param("Zbigniew flew home", [(0, 8, "PER")], id="T1"),
        pytest.param("I met Ada, then Bo.", [(6, 9, "PER"), (16, 18, "PER")], id="T2"),
        pytest.param("see Oslo", [(4, 8, "LOC")], id="T3"),
        pytest.param("\u200b\u200cAda in Oslo", [(2, 5, "PER"), (9, 13, "LOC")], id="T5"),
        pytest.param("Ber\u00adlin", [(0, 7, "LOC")], id="T6-soft-hyphen"),
        pytest.param("Angela Merkel🎉", [(0, 13, "PER")], id="T6-emoji"),
        pytest.param("Paris🇫🇷", [(0, 5, "LOC")], id="T6-flag"),
        pytest.param("in\u00a0New\u00a0York\nAda", [(3, 11, "LOC"), (12, 15, "PER")], id="T7"),
        pytest.param("Zoe\u0308 met Rene\u0301", [(0, 4, "PER"), (9, 14, "PER")], id="T8-accents"),
        pytest.param("सीता आई", [(0, 4, "PER")], id="T8-devanagari"),
        pytest.param("李明住在北京。", [(0, 2, "PER"), (4, 6, "LOC")], id="T9"),
        pytest.param(
            "AT&T's chief J. R. O'Brien left the U.S.",
            [(0, 4, "ORG"), (13, 26, "PER"), (36, 40, "LOC")],
            id="T10",
        ),
        pytest.param("[SEP] [PAD] </s> \ud800 \0 Ada", [(21, 24, "PER")], id="T11"),
        pytest.param("ok " * 3000 + "Ada Lovelace", [(9000, 9012, "PER")], id="T12"),
        pytest.param("x" * 100_000 + " Ada", [(100_001, 100_004, "PER")], id="T13-long-word"),
        pytest.param("", [], id="T13-empty"),
        pytest.param(" \n\t ", [], id="T13-blank"),
    ],
)
def test_offsets(kind, text, expected):
    document = lexicon_tagger(LEXICON, kind).predict(text)
    assert (document.text, keys(document)) == (text, expected)


@each_kind
def test_raw_text_and_given_words_give_the_same_pieces(kind):
    tagger = lexicon_tagger({}, kind)
    tagger.predict(["I met Ada, then Bo.", Document.from_words(["I", "met", "Ada", ",", "then", "Bo", "."])])
    raw, given_words = tagger.engine.batches[0].input_ids.tolist()
    assert raw == given_words


@each_kind
def test_words_get_the_pieces_that_they_have_in_running_text(kind):
    from tokenizers import Tokenizer

    running = Tokenizer.from_str(tokenizer_json(kind)).encode("the old train", add_special_tokens=False).ids
    ours = PieceEncoder(cutter(kind), 32).encode(["old", "train"]).ids.tolist()
    assert ours == running[-len(ours) :]


@each_kind
def test_a_word_with_no_pieces_shifts_nothing(kind):
    document = lexicon_tagger(LEXICON, kind).predict(Document.from_words(["Ada", "\u00ad", "Oslo"]))
    assert (len(document.words), keys(document)) == (3, [(0, 3, "PER"), (6, 10, "LOC")])


@each_kind
def test_typed_special_tokens_are_text(kind):
    pieces = PieceEncoder(cutter(kind), 32).encode(["[SEP]", "[PAD]", "</s>", "<s>", "\ud800", "\0"])
    assert not {0, 1, 2, 4} & set(pieces.ids.tolist())
    assert np.diff(pieces.starts).min() > 0


@each_kind
@pytest.mark.parametrize("overlap", [0, 8])
def test_a_name_slides_over_every_window_edge(kind, overlap):
    documents = lexicon_tagger(LEXICON, kind, overlap=overlap).predict(
        "a " * count + "Ada Lovelace" + " a" * 30 for count in range(70)
    )
    assert list(map(keys, documents)) == [[(2 * count, 2 * count + 12, "PER")] for count in range(70)]


def test_decoding_keeps_to_the_scheme():
    lexicon = {"see": {"O": 5}, "Ada": {"I-PER": 5, "B-PER": 4}}
    tagger = lexicon_tagger(lexicon, labels=["O", "B-PER", "I-PER"])
    (lattice,) = tagger.lattices(["see Ada"])
    assert LatticeBatch(tagger.decoder, [lattice]).best_paths().tolist() == [0, 1]


def test_a_model_that_answers_in_iob1_is_recognised(notices):
    lexicon = {"Maria": "I-PER", "Schmidt": "I-PER", "Paris": "I-LOC", "London": "I-LOC"}
    assert keys(lexicon_tagger(lexicon).predict("see Maria Schmidt")) == [(4, 17, "PER")]
    assert "IOB1" in notices.text


def test_stream_is_lazy_and_bad_input_is_named():
    tagger = lexicon_tagger(LEXICON)
    assert keys(next(tagger.stream(itertools.repeat("see Oslo")))) == [(4, 8, "LOC")]
    with pytest.raises(TypeError, match="from_words"):
        tagger.predict([["Ada", "left"]])
    with pytest.raises(NercrfError, match="min_score"):
        tagger.predict("Ada", min_score=2)


def test_a_type_with_no_b_tag_erases_no_entity():
    tagger = lexicon_tagger({"Ada": "B-PER", "Oslo": "I-MISC"}, labels=["O", "B-PER", "I-PER", "I-MISC"])
    assert keys(tagger.predict("Ada flew to Oslo")) == [(0, 3, "PER"), (12, 16, "MISC")]


def test_unnamed_labels_get_a_notice_and_make_no_segmenter(notices):
    assert not lexicon_tagger({}, labels=["LABEL_0", "LABEL_1"]).is_segmenter
    assert "id2label" in notices.text


def test_a_frame_is_refused_and_a_missing_value_is_empty():
    tagger, frame = lexicon_tagger(LEXICON), pd.DataFrame({"text": ["see Oslo", None]})
    with pytest.raises(NercrfError, match="Pass its column"):
        tagger.predict(frame)
    assert list(map(keys, tagger.predict(frame["text"]))) == [[(4, 8, "LOC")], []]


def test_decomposed_accents_give_the_entities_of_the_composed_text(trained):
    tagger, text = Tagger.load(trained), "Björn Å. Åkesson met René in Malmö, and Zoë left London."
    composed, decomposed = tagger.lattices([text, unicodedata.normalize("NFD", text)])
    assert [
        unicodedata.normalize("NFC", word) for word in decomposed.document.word_texts
    ] == composed.document.word_texts
    assert np.allclose(composed.emissions, decomposed.emissions, atol=1e-5)
    assert keys(lexicon_tagger({"Zoë": "B-PER"}, "bpe").predict("so Zoe\u0308 left")) == [(3, 7, "PER")]
