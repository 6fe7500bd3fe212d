"""A spaCy pipeline component: `nlp.add_pipe("nercrf", config={"model": "runs/conll"})`.

spaCy imports this module whenever it builds any pipeline, so the tagger is imported only on use.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import tee
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from spacy.language import Language
from spacy.tokens import Span
from spacy.util import filter_spans

if TYPE_CHECKING:
    from nercrf.tagging.tagger import Tagger


class NercrfComponent:
    """Adds to `doc.ents`, where no earlier component has set an entity. Each one's probability is in `span._.score`.

    `doc.ents` cannot nest, so it has a nested model's outermost entities, and `doc.spans["sc"]` has them all.
    """

    def __init__(self, model: str, min_score: float | dict[str, float]) -> None:
        self._model, self._min_score = model, min_score
        if not Span.has_extension("score"):
            Span.set_extension("score", default=None)

    @cached_property
    def _tagger(self) -> "Tagger":
        """On first use, since a stored pipeline's configuration names a model that need not be on this machine."""
        from nercrf.tagging.tagger import Tagger

        return Tagger.load(self._model)

    def to_disk(self, path: Path, exclude: Iterable[str] = ()) -> None:
        from nercrf.core.files import atomic_files
        from nercrf.tagging.model_folder import copy_model

        self._tagger.predict("")  # A model that does not load is not stored.
        with atomic_files(path) as staged:
            copy_model(self._model, staged)

    def from_disk(self, path: Path, exclude: Iterable[str] = ()) -> Self:
        if Path(path).is_dir():  # The first release stored only the model's name.
            self._model = str(Path(path).resolve())
            vars(self).pop("_tagger", None)
        return self

    def __call__(self, doc: Any) -> Any:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Any], batch_size: int | None = None) -> Iterator[Any]:
        """The tagger makes its own batches, by length."""
        docs, texts = tee(docs)
        for doc, tagged in zip(
            docs, self._tagger.stream((doc.text for doc in texts), min_score=self._min_score), strict=True
        ):
            # spaCy's entities are whole tokens, so one that ends inside a token grows to include it.
            spans = [
                doc.char_span(span.start, span.end, span.label, alignment_mode="expand") for span in tagged.entities
            ]
            free = {
                span: entity.score
                for span, entity in zip(spans, tagged.entities, strict=True)
                if not any(token.ent_type for token in span)
            }
            for span, entity in zip(spans, tagged.entities, strict=True):
                if span in free or self._tagger.is_nested:
                    span._.score = entity.score
            if self._tagger.is_nested:
                doc.spans["sc"] = [*doc.spans.get("sc", ()), *spans]
            doc.ents = [*doc.ents, *filter_spans(free)]
            yield doc


@Language.factory("nercrf", default_config={"min_score": 0.0}, assigns=["doc.ents", "token.ent_iob", "token.ent_type"])
def make_component(nlp: Language, name: str, model: str, min_score: float | dict[str, float]) -> NercrfComponent:
    return NercrfComponent(model, min_score)
