import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from seqeval.metrics import f1_score, precision_score, recall_score
from seqeval.scheme import IOB2
from tiny import lexicon_tagger

from nercrf import Document, NercrfError, Span, TagSet, audit, compare, evaluate, score
from nercrf.decoding.decoder import Decoder
from nercrf.decoding.lattices import Lattice
from nercrf.evaluation.bootstrap import rates, unit_counts
from nercrf.evaluation.calibration import fit_temperature
from nercrf.evaluation.mistakes import Recall
from nercrf.evaluation.probabilities import reliability
from nercrf.evaluation.scores import Pair, paired


def rows(*sentences):
    return "\n".join("".join(f"w{index} {tag}\n" for index, tag in enumerate(tags.split())) for tags in sentences)


def test_far_entities_count(write):
    result = evaluate(lexicon_tagger({"Ada": "B-PER"}), write("a O\nAda B-PER\n" + "a O\n" * 598 + "Bo B-PER\n"))
    assert (result.support, result.recall, result.precision) == (2, 0.5, 1.0)


@pytest.mark.parametrize(
    ("name", "content", "flags"),
    [
        ("p.txt", "Ada B-PER B-PER\nsaw O O\nOslo B-LOC O\n", []),
        ("p.txt", "Ada B-PER B-PER\nsaw O O\nOslo O B-LOC\n", ["--predicted-column", "2"]),
        ("p.csv", "word,pred,label\nAda,B-PER,B-PER\nsaw,O,O\nOslo,O,B-LOC\n", []),
        ("p.jsonl", '{"tokens": ["Ada","saw","Oslo"], "tags": ["B-PER","O","B-LOC"], "preds": ["B-PER","O","O"]}', []),
    ],
)
def test_gold_tags_repeated_in_the_predictions_are_not_scored(write, cli, name, content, flags):
    gold = write("Ada B-PER\nsaw O\nOslo B-LOC\n", "gold")
    assert json.loads(cli("score", gold, write(content, name), "--json", *flags).out)["recall"] == 0.5


def test_the_mode_decides_and_is_named(write, cli):
    gold, predicted = write(rows("B-PER I-PER"), "gold"), write(rows("I-PER I-PER"), "predicted")
    results = [json.loads(cli("score", gold, predicted, "--json", *flags).out) for flags in ([], ["--strict"])]
    assert [(result["mode"], result["f1"]) for result in results] == [("conlleval", 1.0), ("strict", 0.0)]
    assert "Mode: strict" in cli("score", gold, predicted, "--strict").out


@pytest.mark.parametrize("strict", [False, True])
def test_bilou_entities_are_not_merged(write, strict):
    result = score(write(rows("U-PER U-PER"), "gold"), write(rows("B-PER L-PER"), "predicted"), strict=strict)
    assert (result.f1, result.support) == (0.0, 2)


def test_types_match_by_name():
    from nercrf import ReadOptions

    data, reading = [{"tokens": ["Ada", "Oslo"], "tags": [2, 1]}], ReadOptions(labels=["O", "B-LOC", "B-PER"])
    assert evaluate(lexicon_tagger({"Ada": "B-PER", "Oslo": "B-LOC"}), data, reading=reading).f1 == 1


def test_unknown_types_and_no_entities(write, notices):
    tagger = lexicon_tagger({"Ada": "B-PER"})
    result = evaluate(tagger, write("Ada B-PER\nflu B-DISEASE\n"))
    assert (result.recall, result.per_type["DISEASE"].support, "DISEASE" in notices.text) == (0.5, 1, True)
    empty = evaluate(tagger, write("a O\nb O\n"))
    assert (empty.precision, empty.recall, empty.f1, empty.support) == (0, 0, 0, 0)
    assert json.loads(json.dumps(empty.to_dict(), allow_nan=False))["per_type"] == {}
    with pytest.raises(NercrfError, match="found no labels"):
        evaluate(tagger, write("Ada went home to bed.\n"))


def test_nested_and_word_cutting_spans_stay_in_the_support():
    gold = Document("pro-Ada Oslo Bank", [Span(4, 7, "PER"), Span(8, 12, "LOC"), Span(8, 17, "ORG")])
    result = evaluate(lexicon_tagger({"Oslo": "B-LOC"}), [gold])
    assert (result.support, result.recall) == (3, pytest.approx(1 / 3))


def test_unknown_words_judge_no_prediction(write):
    assert (
        evaluate(lexicon_tagger({"Ada": "B-PER", "Oslo": "B-LOC"}), write("Ada B-PER\nin O\nOslo ?\n")).precision == 1
    )


TAG = st.sampled_from(["O", "B-X", "I-X", "B-Y", "I-Y"])


@settings(max_examples=40)
@given(st.lists(st.lists(st.tuples(TAG, TAG), min_size=1, max_size=8), max_size=5), st.booleans())
def test_figures_and_counts_agree_with_seqeval(write, sentences, strict):
    from nercrf import ReadOptions, read_corpus

    sentences = [*sentences, [("B-X", "B-X")]]
    gold, predicted = ([[pair[side] for pair in sentence] for sentence in sentences] for side in (0, 1))
    path = write("\n".join("".join(f"w {one} {other}\n" for one, other in sentence) for sentence in sentences))
    result = score(path, strict=strict, reading=ReadOptions(scheme="iob2"))
    options = {"mode": "strict", "scheme": IOB2} if strict else {}
    expected = pytest.approx(
        [measure(gold, predicted, zero_division=0, **options) for measure in (precision_score, recall_score, f1_score)]
    )
    assert [result.precision, result.recall, result.f1] == expected
    sides = [
        read_corpus(path, ReadOptions(tag_column=column, scheme="iob2", strict=strict)).documents for column in (2, 3)
    ]
    assert (
        rates(
            unit_counts([paired(one, other.entities) for one, other in zip(*sides, strict=True)], "XY").sum((0, 1))
        ).tolist()
        == expected
    )


def test_error_kinds_confusion_novelty_and_mapping(write):
    gold = write(rows("B-A O B-A O B-A I-A O B-A I-A O B-A O O"), "gold")
    predicted = write(rows("B-A O B-B O B-A O O B-B O O O O B-B"), "predicted")
    result = score(gold, predicted, train=write("w0 B-B\n", "train"))
    assert result.errors == {
        "wrong_type": 1,
        "wrong_boundary": 1,
        "wrong_both": 1,
        "missed": 1,
        "spurious": 1,
    }
    assert result.confusion == {
        "A": {"A": 2, "B": 2, "O": 1},
        "B": {"A": 0, "B": 0, "O": 0},
        "O": {"A": 0, "B": 1, "O": 0},
    }
    assert result.novelty == {"seen": Recall(1, 1), "unseen": Recall(0, 4)}
    assert result.macro.f1 == pytest.approx(1 / 7)
    assert score(gold, predicted, type_map={"B": "A"}).recall == 0.4
    assert score(gold, predicted, type_map={"B": "O"}).precision == 0.5


def test_bootstrap_interval_is_the_binomial_one(write):
    result = score(write(rows(*["B-A"] * 400), "gold"), write(rows(*["B-A", "O"] * 200), "predicted"))
    assert result.intervals["recall"] == pytest.approx((0.451, 0.549), abs=0.008)


def test_files_must_line_up(write, notices):
    gold = write("a O\nAda B-PER\n\nb O\nc O\nd O\ne O\n", "gold")
    with pytest.raises(
        NercrfError, match=r"'c d e' \(.*gold, line 5\) where the predictions have 'd e' \(.*short, line 5\)"
    ):
        score(gold, write("a O\nAda B-PER\n\nb O\nd O\ne O\n", "short"))
    with pytest.raises(NercrfError, match="do not line up"):
        score(gold, write("u O\nv B-PER\n\nw O\nx O\ny O\nz O\n", "other"))
    assert score(gold, write("a O\nADA B-PER\n\nb O\nc O\nd O\ne O\n", "spelt")).f1 == 1
    assert "spelt differently" in notices.text
    assert score(gold, write('{"text": "a  Ada b c de", "entities": [[3, 6, "PER"]]}', "raw.jsonl")).f1 == 1
    with pytest.raises(NercrfError, match="conlleval's layout"):
        score(gold)


def overconfident(word, factor):
    generator, lattices = np.random.default_rng(0), []
    for logit in generator.normal(0, 2, 1500):
        is_entity = generator.random() < 1 / (1 + np.exp(-logit))
        document = replace(Document.from_words([word]), entities=[Span(0, 1, "A")] * int(is_entity))
        lattices.append(Lattice(document, np.array([[0, factor * logit]], np.float32)))
    return lattices


def test_temperature_undoes_overconfidence_on_new_names():
    decoder = Decoder.build(TagSet.for_types("A", "io"), None, constrained=True, temperature=1)
    known, new, training = overconfident("k", 1), overconfident("n", 3), [Document("k", [Span(0, 1, "A")])]
    assert fit_temperature(decoder, known + new, training) == pytest.approx(3, rel=0.15)
    assert fit_temperature(decoder, overconfident("k", 2), training) == pytest.approx(2, rel=0.15)


def test_calibration_error_by_hand():
    gold = Document("a b c d", [Span(0, 1, "A"), Span(4, 5, "A")])
    predicted = [Span(0, 1, "A", 0.95), Span(2, 3, "A", 1.0), Span(4, 5, "A", 0.55)]
    assert reliability([Pair(gold, predicted)])[0] == pytest.approx((2 * 0.475 + 0.45) / 3)


def test_the_threshold_for_a_recall_gives_that_recall(write):
    tagger = lexicon_tagger({"Ada": "B-PER", "Bo": {"O": 9, "B-PER": 7}, "Oslo": {"O": 9, "B-LOC": 8}})
    result = evaluate(tagger, write("Ada B-PER\nOslo O\nBo B-PER\n"), want_recall=1, want_precision=0.9)
    for_recall, _ = result.calibration.wanted.values()
    assert (result.recall, result.calibration.candidate_recall, for_recall.recall) == (0.5, 1, 1)
    tagged = tagger.predict("Ada Oslo Bo", min_score=for_recall.thresholds)
    assert [span.text for span in tagged.entities] == ["Ada", "Bo"]


def test_compare_models_and_files(write, cli):
    gold = write("Ada B-PER\nOslo B-LOC\n\nAda B-PER\n\n" * 20, "gold")
    weaker = write("Ada B-PER\nOslo O\n\nAda B-PER\n\n" * 20, "weaker")
    result = compare(weaker, lexicon_tagger({"Ada": "B-PER", "Oslo": "B-LOC"}), gold)
    assert (result.difference, result.significant, len(result.examples)) == (pytest.approx(0.2), True, 20)
    assert result.examples[1].to_dict() == {
        "file": str(gold),
        "line": 6,
        "text": "Ada Oslo",
        "first": [],
        "second": [{"text": "Oslo", "label": "LOC", "correct": True}],
    }
    assert json.loads(cli("compare", weaker, weaker, gold, "--json").out)["interval"] == [0, 0]
    assert "the first is better" in cli("compare", gold, weaker, gold).out


def test_audit_ranks_the_wrong_label_first(write):
    path = write("-DOCSTART- O\n\nAda B-PER\n\nflu B-DISEASE\n\n-DOCSTART- O\n\nin O\nOslo B-PER\n\nOslo ?\n")
    (first,) = found = audit(lexicon_tagger({"Ada": "B-PER", "Oslo": "B-LOC"}), path)
    assert (first.sentence, first.line, first.gold, first.suggested) == (2, 9, ["O", "B-PER"], ["O", "B-LOC"])
    assert first.changes == [
        {"line": 10, "gold": {"text": "Oslo", "label": "PER"}, "suggested": {"text": "Oslo", "label": "LOC"}}
    ]
    assert (first.score, found.unjudged) == (
        pytest.approx(9 / (1 + 9)),
        {"of the type DISEASE, which the model lacks": 1},
    )


def test_audit_by_folds_covers_each_sentence_once(trained, cli, tmp_path):
    result = cli(
        "audit",
        trained,
        "demo",
        "--folds",
        2,
        "--set",
        "training.max_steps=2",
        "--window",
        24,
        "--top",
        999,
        "--json",
        "--report",
        tmp_path / "a.html",
    )
    numbers = sorted(suspect["sentence"] for suspect in json.loads(result.out)["suspects"])
    sentences = json.loads(cli("inspect", "demo", "--json").out)["splits"]["train"]["sentences"]
    assert sentences / 2 < len(numbers) == len(set(numbers) & set(range(sentences)))  # One fold has only half.
    assert "suggested" in (tmp_path / "a.html").read_text()


def test_invisible_characters_do_not_misalign_files(write):
    gold = [Document("Ada \u200bflew to Oslo", [Span(13, 17, "LOC")])]
    assert score(gold, write("Ada O\nflew O\nto O\nOslo B-LOC\n")).f1 == 1


@pytest.mark.parametrize("second", ["I-PER", "O"])
def test_an_entity_may_end_at_either_word(write, second):
    path, tagger = write("Ada B-PER\nLovelace ?\nleft O\n"), lexicon_tagger({"Ada": "B-PER", "Lovelace": second})
    assert (evaluate(tagger, path).f1, [suspect.changes for suspect in audit(tagger, path) if suspect.changes]) == (
        1,
        [],
    )


def test_a_placeholder_for_each_link_lines_up(write, notices):
    gold = write("".join(f"t.co/{number} O\n" for number in range(7)) + "Ada B-PER\n", "gold")
    assert (score(gold, write("url O\n" * 7 + "Ada B-PER\n", "theirs")).f1, "spelt differently" in notices.text) == (
        1,
        True,
    )


def test_folds_take_the_running_options(trained, cli):
    assert "cannot use the device" in cli("audit", trained, "demo", "--folds", 2, "--device", "nowhere").err
    assert "windows.size" in cli("audit", trained, "demo", "--folds", 2, "--window", 4).err
