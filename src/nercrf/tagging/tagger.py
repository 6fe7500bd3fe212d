"""Finding entities in text. Validation, `evaluate`, `predict` and the server all come through here."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Unpack, cast

import numpy as np
from numpy.typing import NDArray

from nercrf.core.document import Document
from nercrf.core.errors import NercrfError, notices
from nercrf.core.files import anchored
from nercrf.core.memory import collection_paused
from nercrf.core.nesting import NESTED, stored_tag_set
from nercrf.core.settings import PatternFiles, SettingOverrides, as_paths
from nercrf.core.tags import OUTSIDE, UNTYPED, Tag, TagSet
from nercrf.decoding.decoder import DecodeOptions, Decoder, Decoding
from nercrf.decoding.lattices import Lattice
from nercrf.decoding.thresholds import MinScore, require_types
from nercrf.tagging.engine import Engine
from nercrf.tagging.inputs import as_documents
from nercrf.tagging.language_model.description import is_description
from nercrf.tagging.loading import load_engine
from nercrf.tagging.model_folder import fingerprint
from nercrf.tagging.protocol import AnyTagger
from nercrf.text.batches import Batch
from nercrf.text.patterns import Patterns
from nercrf.text.pieces import PieceEncoder
from nercrf.text.scoring import LEAST_ROW_FILL, WordBatches
from nercrf.text.segment import segmented

# Sorting this many batches' worth of text by length leaves little padding.
_BATCHES_SORTED_TOGETHER, _MOST_PIECES_TOGETHER = 32, 131_072
_SCHEME_PROBE = "Yesterday Maria Schmidt flew from Paris to London to meet John Smith of Microsoft in Germany."


def _loaded_at(load: Callable[..., "Tagger"], min_score: MinScore, **options: object) -> "Tagger":
    return load(**options).at(min_score)


class Tagger(AnyTagger):
    """Safe to share between threads. One made by `load` can be pickled, and loads again in the other process."""

    has_probabilities = True

    def __init__(
        self, engine: Engine, *, patterns: Patterns | None = None, **settings: Unpack[SettingOverrides]
    ) -> None:
        """`settings` override fields of the model's `TaggingSettings`."""
        self.engine, self.patterns = engine, patterns
        self.settings = chosen = replace(engine.settings, **settings)
        if engine.settings.scheme == NESTED and (chosen.scheme != NESTED or not chosen.constrained):
            raise NercrfError("a nested model has a scheme of its own, and is always decoded under its constraints.")
        if chosen.window > engine.longest_row:
            raise NercrfError(f"a window of {chosen.window} pieces is more than the model's {engine.longest_row}.")
        self.encoder = PieceEncoder(engine.cutter, chosen.window)
        tag_set = stored_tag_set(engine.labels, chosen.scheme)
        if chosen.scheme is None and tag_set.scheme in ("iob1", "iob2") and engine.transitions is None:
            tag_set = self._with_probed_scheme(tag_set)
        if OUTSIDE not in tag_set.tags and tag_set.types != (UNTYPED,):
            notices.warning(
                "None of the model's labels (%s, ...) is O, so every word will be in an entity. "
                "Name them as O, B-PER and so on under id2label in its config.json.",
                ", ".join(tag_set.names[:3]),
            )
        self.decoder = Decoder.build(
            tag_set, engine.transitions, constrained=self.settings.constrained, temperature=chosen.temperature
        )
        self.decoder = replace(self.decoder, thresholds=chosen.thresholds)
        if patterns:
            patterns.spell_types_as(tag_set.types)
        if added := ", ".join(self.types[len(tag_set.types) :]):
            if OUTSIDE not in tag_set.tags:
                raise NercrfError(f"this model labels every word, so patterns need its types, and not {added}.")
            notices.info("The patterns add %s to the model's types, %s.", added, ", ".join(tag_set.types))

    @classmethod
    def load(
        cls,
        model: str | os.PathLike[str],
        *,
        device: str = "auto",
        precision: str = "auto",
        patterns: PatternFiles | None = None,
        **settings: Unpack[SettingOverrides],
    ) -> "Tagger":
        """Load a trained folder, an exported one, a Hugging Face NER model, or a language model's YAML file.

        What the files of `patterns` match is an entity, and the model's entities fit around it.
        """
        model = os.fspath(model)
        matcher = None
        if patterns:
            from nercrf.corpus.patterns import read_patterns  # Most runs need no reader of files.

            matcher = read_patterns(patterns)
        tagger: AnyTagger
        if is_description(model):
            from nercrf.tagging.language_model.tagger import LanguageModelTagger  # Most runs never need it.

            tagger = LanguageModelTagger(Path(model), patterns=matcher, **settings)
        else:
            tagger = cls(load_engine(model, device, precision), patterns=matcher, **settings)
            tagger.fingerprint = fingerprint(model)
        location, files = anchored(model), list(map(anchored, as_paths(patterns)))
        tagger._reload = partial(cls.load, location, device=device, precision=precision, patterns=files, **settings)
        tagger.location = location
        tagger.fingerprint += f" with the patterns {matcher.fingerprint}" if matcher else ""
        return cast(Tagger, tagger)  # A language model has all of the methods that the manual shows.

    def with_probabilities(self) -> "Tagger":
        return self

    def at(self, min_score: MinScore) -> "Tagger":
        """The same model, as if every call gave `min_score`."""
        require_types(min_score, self.types)
        other = object.__new__(Tagger)  # A copy would load it again.
        vars(other).update(vars(self), decoder=self.decoder.at(min_score))
        if self._reload:
            other._reload = partial(_loaded_at, self._reload, min_score)
        return other

    @property
    def types(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.decoder.tag_set.types, *(self.patterns.types if self.patterns else ())]))

    @property
    def is_nested(self) -> bool:
        return len(self.decoder.tag_set.layers) > 1

    @property
    def is_segmenter(self) -> bool:
        return OUTSIDE not in self.decoder.tag_set.tags and self.types == (UNTYPED,)

    def stream(self, texts: Iterable[str | Document], **options: Unpack[Decoding]) -> Iterator[Document]:
        """The lazy form of `predict`: results come in input order, in memory that does not grow."""
        chosen = DecodeOptions(**options)
        require_types(chosen.min_score, self.types)
        for group, lattices in self._scored_groups(texts):
            for given, tagged in zip(group, self.decoder.decode_all(lattices, chosen), strict=True):
                if given.tokenized and tagged.words is not given.words:
                    tagged = replace(
                        tagged,
                        words=given.words,
                        sentence_starts=given.sentence_starts,
                        word_lines=given.word_lines,
                    )
                yield tagged

    def lattices(self, texts: Iterable[str | Document]) -> Iterator[Lattice]:
        """Run the backbone and stop before decoding, for callers that decode in several ways."""
        for _, lattices in self._scored_groups(texts):
            yield from lattices

    def _scored_groups(self, texts: Iterable[str | Document]) -> Iterator[tuple[list[Document], list[Lattice]]]:
        """While the engine works on one group, the host prepares the next and decodes the last."""
        started, lead = deque[tuple[list[Document], Callable[[], list[Lattice]]]](), int(self.engine.works_ahead)
        for group in self._groups(texts):
            started.append((group, self._start(group)))
            if len(started) > lead:
                earliest, finish = started.popleft()
                yield earliest, finish()
        yield from ((group, finish()) for group, finish in started)

    def _groups(self, texts: Iterable[str | Document]) -> Iterator[list[Document]]:
        group: list[Document] = []
        pieces = 0
        for document in as_documents(texts):
            group.append(document)
            pieces += len(document.text) // 4 + 2
            if pieces >= min(_BATCHES_SORTED_TOGETHER * self.engine.batch_pieces, _MOST_PIECES_TOGETHER):
                yield group
                group, pieces = [], 0
        if group:
            yield group

    @collection_paused()
    def _start(self, given: list[Document]) -> Callable[[], list[Lattice]]:
        split = (segmented(document, self.settings.word_rule) for document in given)
        documents, matches = zip(
            *(self.patterns.matched(document) if self.patterns else (document, []) for document in split), strict=True
        )
        engine, fill = self.engine, 1.0 if self.engine.sees_padding else LEAST_ROW_FILL
        words = WordBatches(documents, self.encoder, self.settings, engine.batch_pieces, fill)
        is_ahead = engine.works_ahead and len(words.batches) >= engine.least_batches_ahead
        waits = [engine.start(batch) if is_ahead else partial(self._scored_now, batch) for batch in words.batches]
        return lambda: list(
            map(Lattice, documents, words.by_word((wait() for wait in waits), len(engine.labels)), matches)
        )

    def _scored_now(self, batch: Batch) -> NDArray[np.float32]:
        return self.engine.emissions(batch)[batch.is_scored]

    def _with_probed_scheme(self, tag_set: TagSet) -> TagSet:
        if self._answers_in_iob1():
            notices.warning("The model starts entities with I- tags, so they are read as IOB1 (see --model-scheme).")
            return replace(tag_set, scheme="iob1")
        if tag_set.scheme == "iob1":
            notices.warning(
                "Some type has no B- tag, so the model may be IOB1 or BIO. Any sequence of tags is allowed, and read "
                "by conlleval's rule (see --model-scheme)."
            )
            self.settings = replace(self.settings, constrained=False)
        return replace(tag_set, scheme="iob2")

    def _answers_in_iob1(self) -> bool:
        """Some published models list B- tags but learnt IOB1. BIO's constraints would erase their entities."""
        (lattice,) = self.lattices([_SCHEME_PROBE])
        tags = [Tag.parse(self.engine.labels[index]) for index in lattice.emissions.argmax(1)]
        opened = {tag.label for before, tag in pairwise(tags) if before == OUTSIDE != tag}
        return len(opened) > 1 and tags.count(OUTSIDE) > len(tags) // 3 and all(tag.role != "B" for tag in tags)
