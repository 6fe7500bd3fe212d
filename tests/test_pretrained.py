"""With the real dslim/bert-base-NER, which is downloaded once. Tiny random models cannot show these."""

import pytest
from tiny import mentions
from transformers import pipeline

from nercrf import CrfForTokenClassification, NercrfError, Tagger
from nercrf.model.engine import TorchEngine
from nercrf.tagging.model_folder import model_files

MODEL = "dslim/bert-base-NER"
TEXT = "Angela Merkel met the board of Siemens in New York."
ENTITIES = [("Angela Merkel", "PER"), ("Siemens", "ORG"), ("New York", "LOC")]


@pytest.fixture(scope="module")
def tagger():
    try:
        model_files(MODEL)
    except OSError:
        pytest.skip(f"{MODEL} cannot be downloaded")
    return Tagger.load(MODEL, device="cpu")


def test_it_finds_what_the_pipeline_finds(tagger):
    engine = tagger.engine
    theirs = pipeline("ner", engine.model, tokenizer=engine.tokenizer, aggregation_strategy="first", device="cpu")(TEXT)
    assert mentions([tagger.predict(TEXT)]) == [(span["word"], span["entity_group"]) for span in theirs] == ENTITIES


def test_a_model_with_a_new_type_starts_with_its_answers(tagger):
    model = CrfForTokenClassification.from_backbone(MODEL, [*reversed(tagger.engine.labels), "B-dish", "I-dish"])
    assert mentions([Tagger(TorchEngine(model.eval(), tagger.engine.tokenizer)).predict(TEXT)]) == ENTITIES


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Best wishes\nTom Baker\nGlasgow", ["Tom Baker", "Glasgow"]),
        (
            "The prize went this year to Ingrid Sol-\nberg, who lives in Bergen¹ now.",
            ["Ingrid Sol-\nberg", "Bergen"],
        ),
    ],
)
def test_typeset_text(tagger, text, expected):
    assert [span.text for span in tagger.predict(text).entities] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("please ask margaret okafor about the refund", "please ask [PER_1] about the refund"),
        ("Tom Baker then appealed to the Court.", "[PER_1] then appealed to the Court."),
        ("PLEASE CALL JOHN SMITH ABOUT THE INVOICE", "PLEASE CALL [PER_1] ABOUT THE INVOICE"),
        (
            "The prize went this year to Ingrid Sol-\nberg, who was ill.",
            "The prize went this year to [PER_1], who was ill.",
        ),
    ],
)
def test_redaction_removes_names_and_leaves_the_other_words(tagger, text, expected):
    assert tagger.redact(text).text == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Hi David,", "Hi [PER_1],"),
        ("Sarah Connor\nSent from my phone", "[PER_1]\nSent from my phone"),
        ("import pandas as pd  # from Ada Lovelace", "import pandas as pd  # from [PER_1]"),
        ("import pandas as pd", "import pandas as pd"),
    ],
)
def test_greetings_and_code_stay(tagger, text, expected):
    assert tagger.redact(text).text == expected


def test_it_refuses_german(tagger):
    with pytest.raises(NercrfError, match="knows only en"):
        tagger.redact(
            "Die Geschäftsführung hat beschlossen, dass die Lieferung der Ersatzteile bis Ende des Monats erfolgt."
        )
