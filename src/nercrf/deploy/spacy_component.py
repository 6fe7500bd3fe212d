"""A spaCy pipeline component: `nlp.add_pipe("nercrf", config={"model": "runs/conll"})`.

spaCy imports this module whenever it builds any pipeline, so the tagger is imported only on use.
"""

from collections.abc import Iterable, Iterator
from itertools import tee
from typing import Any

from spacy.language import Language
from spacy.tokens import Span
from spacy.util import filter_spans


class NercrfComponent:
    """Replaces `doc.ents`. Each entity's probability is in `span._.score`."""

    def __init__(self, model: str, min_score: float) -> None:
        from nercrf.tagging.tagger import Tagger

        self._tagger, self._min_score = Tagger.load(model), min_score
        if not Span.has_extension("score"):
            Span.set_extension("score", default=None)

    def __call__(self, doc: Any) -> Any:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Any], batch_size: int | None = None) -> Iterator[Any]:
        """The tagger makes its own batches, by length."""
        docs, texts = tee(docs)
        for doc, tagged in zip(
            docs, self._tagger.stream((doc.text for doc in texts), min_score=self._min_score), strict=True
        ):
            # spaCy's entities are whole tokens, so one that ends inside a token grows to include it.
            spans = [doc.char_span(own.start, own.end, own.label, alignment_mode="expand") for own in tagged.entities]
            for span, entity in zip(spans, tagged.entities, strict=True):
                span._.score = entity.score
            doc.ents = filter_spans(spans)
            yield doc


@Language.factory("nercrf", default_config={"min_score": 0.0}, assigns=["doc.ents", "token.ent_iob", "token.ent_type"])
def make_component(nlp: Language, name: str, model: str, min_score: float) -> NercrfComponent:
    return NercrfComponent(model, min_score)
