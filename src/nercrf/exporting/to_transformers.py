"""Writing a model that transformers loads with no nercrf, and scoring it in the stock pipeline."""

import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from huggingface_hub import ModelCardData
from transformers import AutoModelForTokenClassification, AutoTokenizer, TokenClassificationPipeline

from nercrf.core.coverage import WHOLE
from nercrf.core.document import Document
from nercrf.core.errors import NercrfError, notices
from nercrf.core.span import Span
from nercrf.evaluation.scores import paired, span_scores
from nercrf.exporting import stock
from nercrf.model import huggingface
from nercrf.model.engine import TorchEngine
from nercrf.model.network import CrfForTokenClassification
from nercrf.model.tokenizer import is_fast
from nercrf.tagging.abilities import abilities_of
from nercrf.tagging.ensemble import EnsembleEngine
from nercrf.tagging.model_folder import local_folder
from nercrf.tagging.tagger import Tagger
from nercrf.text.segment import sentence_documents

STRATEGIES = ("first", "simple")
_MOST_WORDS_TO_FIT_ON = 60_000


class PipelineScores(NamedTuple):
    """F1 on single sentences: ours, and the stock pipeline's under each `aggregation_strategy`."""

    ours: float
    pipeline: dict[str, float]


def _distilling(tagger: Tagger, setting: str) -> str:
    return f"nercrf train distil --teacher {tagger.location} --unlabelled TEXT{setting}"


def exportable(tagger: Tagger) -> CrfForTokenClassification:
    """The tagger's model, unless it has something that a stock one cannot hold."""
    engine = tagger.engine
    cased = " --backbone distilbert/distilroberta-base"
    if isinstance(engine, EnsembleEngine):
        problem = f"an ensemble. Export one of its seeds, or teach one model with it: {_distilling(tagger, cased)}"
    elif tagger.is_nested:
        problem = "entities inside entities. Train with --set model.nested=false, or export it as ONNX."
    elif not (isinstance(engine, TorchEngine) and isinstance(engine.model, CrfForTokenClassification)):
        raise NercrfError("this is a stock model already, which transformers loads as it is.", tagger.location)
    elif engine.model.case_embedding is not None:
        problem = (
            "the vectors for casing that an uncased backbone is given. Train with --set model.case_embedding=false, "
            f"or teach a cased backbone: {_distilling(tagger, cased)}"
        )
    elif not is_fast(engine.tokenizer):
        problem = f"offsets without a fast tokenizer. Teach another backbone: {_distilling(tagger, cased)}"
    else:
        return engine.model
    raise NercrfError(f"a stock model cannot hold {problem}", tagger.location)


def sentences_of(documents: Sequence[Document]) -> list[Document]:
    return [sentence for document in documents for sentence in sentence_documents(document) if sentence.words]


def _sample(documents: Sequence[Document]) -> list[Document]:
    chosen = []
    words = 0
    for document in random.Random(0).sample(documents, len(documents)):
        if words >= _MOST_WORDS_TO_FIT_ON:
            notices.info("The stock model is fitted on a sample of %d words of the text, which is enough.", words)
            break
        chosen.append(document)
        words += len(document.words)
    return chosen


def _tokenizer(tagger: Tagger) -> Any:
    with huggingface.quiet():
        # Our models have learnt every word with the space before it, also the first of a text.
        options = {"add_prefix_space": True} if tagger.encoder.adds_space else {}
        tokenizer = AutoTokenizer.from_pretrained(local_folder(tagger.location), trust_remote_code=False, **options)
    tokenizer.model_max_length = tagger.engine.longest_row
    tokenizer.padding_side = "right"
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return tokenizer


def _card(tagger: Tagger) -> str:
    data = ModelCardData(
        library_name="transformers",
        pipeline_tag="token-classification",
        language=list(abilities_of(tagger).languages) or None,
        tags=["ner"],
    )
    return (
        f"---\n{data.to_yaml()}\n---\n\n"
        "# A token classifier, exported by nercrf\n\n"
        "It has learnt the answers of a model with a CRF head, on single sentences. It needs only transformers.\n\n"
        "```python\nfrom transformers import pipeline\n\n"
        'print(pipeline("ner", "path or Hub id of this model", aggregation_strategy="first")("Your sentence."))\n```\n'
    )


def write(tagger: Tagger, documents: Sequence[Document], folder: Path) -> None:
    """`documents` are the text to fit on. Their labels are not read."""
    ours = exportable(tagger)
    sentences = sentences_of(tagger.predict(_sample(documents)))
    if unseen := set(tagger.types) - {span.label for sentence in sentences for span in sentence.entities}:
        message = "The model finds no %s in this text, so the stock model may unlearn that. Give it more --data."
        notices.warning(message, ", ".join(sorted(unseen)))
    model = stock.stock_model(ours).to(ours.device)
    tokenizer = _tokenizer(tagger)
    stock.fit(model, tokenizer, sentences)
    with huggingface.quiet():
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
    (folder / "README.md").write_text(_card(tagger), encoding="utf-8")


def _as_span(text: str, entity: dict[str, Any]) -> Span:
    """Some tokenizers count the space before a word as a part of it."""
    written = text[entity["start"] : entity["end"]]
    return Span(entity["end"] - len(written.lstrip()), entity["end"], entity["entity_group"])


def scores(tagger: Tagger, documents: Sequence[Document], folder: Path, *, is_labelled: bool) -> PipelineScores:
    """Without labels, our own answers stand in for them."""
    sentences = sentences_of(documents)
    answers = tagger.predict(sentences)
    gold = sentences if is_labelled else [replace(answer, coverage=WHOLE) for answer in answers]

    def f1_of(found: Sequence[Sequence[Span]]) -> float:
        return span_scores(map(paired, gold, found)).f1

    with huggingface.quiet():
        model = AutoModelForTokenClassification.from_pretrained(folder)
        pipeline: Any = TokenClassificationPipeline(model=model, tokenizer=AutoTokenizer.from_pretrained(folder))
    texts = [sentence.text.encode(errors="replace").decode() for sentence in sentences]
    by_strategy = {}
    for strategy in STRATEGIES:
        replies = huggingface.in_batches(pipeline, texts, aggregation_strategy=strategy)
        found = [[_as_span(text, entity) for entity in reply] for text, reply in zip(texts, replies, strict=True)]
        by_strategy[strategy] = f1_of([[span for span in spans if span.start < span.end] for spans in found])
    return PipelineScores(f1_of([answer.entities for answer in answers]), by_strategy)
