"""Entities for pandas and for `datasets`."""

from collections.abc import Iterable

import datasets
import pandas

from nercrf.decoding.thresholds import MinScore
from nercrf.integrations.batch_tagger import BatchTagger, entity_fields
from nercrf.tagging.inputs import as_documents
from nercrf.tagging.protocol import AnyTagger


def entity_lists(tagger: AnyTagger, texts: Iterable[str], min_score: MinScore = 0.0) -> list[list[dict[str, object]]]:
    """For each text, its entities as `predict` writes them."""
    batch = {"text": list(as_documents(texts))}
    return list(BatchTagger(tagger, min_score=min_score)(batch)["entities"])


def entity_features(dataset: datasets.Dataset, tagger: AnyTagger | None = None) -> datasets.Features:
    """The dataset's with `entities`. Without them, `map` fails if its first batch has no entity.

    Pass a tagger that has patterns, since its entities have one more field.
    """
    entity = {name: datasets.Value(kind) for name, kind in entity_fields(tagger.patterns if tagger else None).items()}
    return datasets.Features({**dataset.features, "entities": datasets.List(entity)})


def entity_frame(tagger: AnyTagger, texts: Iterable[str], min_score: MinScore = 0.0) -> pandas.DataFrame:
    """A row for each entity, under the index of its text, so that `frame.join` adds the other columns."""
    lists = entity_lists(tagger, texts, min_score)
    index = texts.index if isinstance(texts, pandas.Series) else pandas.RangeIndex(len(lists))
    rows, fields = [entity for entities in lists for entity in entities], entity_fields(tagger.patterns)
    frame = pandas.DataFrame(rows, index.repeat(list(map(len, lists))), list(fields)).astype(fields)
    return frame.rename(columns={"text": "entity"})
