"""Public corpora, with no flags. They are not in the repository: NERCRF_CORPORA names their folder."""

import pytest

from nercrf import ReadOptions, inspect_data, score


@pytest.mark.parametrize(
    ("name", "sentences", "words", "entities"),
    [
        ("conll2003/eng.train", 14041, 203621, 23499),
        ("conll2003/eng.testb", 3453, 46435, 5648),
        ("conllpp", 3453, 46435, 5702),
        ("wnut17", 5690, 101857, 3890),
        ("germeval2014", 2200, 41653, 2674),
        ("uner-en-ewt", 4078, 50246, 2054),
        ("uner-zh-gsdsimp", 4997, 123291, 7634),
        ("ud-zh-gsdsimp", 500, 12012, 0),
        ("mit-restaurant", 1521, 14256, 3151),
        ("resume-zh", 940, 28990, 3127),
        ("ncbi-disease-iobes", 7287, 184167, 6881),
        ("kaggle-gmb-csv", 8301, 181296, 19341),
        ("crossner", 3019, 109523, 17255),
        ("tner-bc5cdr", 5330, 108958, 9591),
        ("wikigold", 1696, 39007, 3558),
    ],
)
def test_tagged_corpora(corpora, name, sentences, words, entities):
    summary = inspect_data(corpora / name)
    assert (summary["sentences"], summary["words"], summary["entities"]) == (sentences, words, entities)


@pytest.mark.parametrize(
    ("name", "records", "entities"),
    [("prodigy-fashion", 1735, 765), ("multileg-en", 656, 1229), ("brat-litbank", 8, 1091)],
)
def test_span_corpora(corpora, name, records, entities):
    summary = inspect_data(corpora / name)
    assert (summary["documents"], summary["entities"]) == (records, entities)


def test_a_nested_layer_can_be_chosen(corpora):
    assert inspect_data(corpora / "germeval2014", reading=ReadOptions(tag_column=4))["entities"] == 212


@pytest.mark.parametrize(("name", "f1"), [("uh_ritual", 41.86), ("spinningbytes.txt", 40.78), ("arcada", 39.98)])
def test_wnut17_submissions_score_as_published(corpora, name, f1):
    assert round(100 * score(corpora / "wnut17", corpora / "wnut17-submissions" / name).f1, 2) == f1
