"""What a model costs to run."""

import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from nercrf.core.document import Document
from nercrf.core.progress import progress_bar
from nercrf.core.result import Result
from nercrf.tagging.model_folder import megabytes
from nercrf.tagging.tagger import Tagger
from nercrf.text.segment import sentence_documents

_TEXTS_TIMED_ALONE = 15


@dataclass(frozen=True, kw_only=True)
class Cost(Result):
    """`milliseconds` is the median for one sentence that is tagged alone. A tagger with no folder has no size."""

    words_per_second: float
    milliseconds: float
    megabytes: float | None


def timed(tagger: Tagger, documents: Sequence[Document]) -> tuple[list[Document], Cost]:
    """The documents as the model tags them, and what that took."""
    sentences = (sentence for document in documents for sentence in sentence_documents(document))
    seconds_alone = []
    for sentence in islice(sentences, _TEXTS_TIMED_ALONE):  # These also load the kernels.
        began = time.perf_counter()
        tagger.predict(sentence.text)
        seconds_alone.append(time.perf_counter() - began)
    began = time.perf_counter()
    tagged = []
    with progress_bar("Tagging", len(documents)) as advance:
        for document in tagger.stream(documents):
            tagged.append(document)
            advance()
    seconds = time.perf_counter() - began
    return tagged, Cost(
        words_per_second=sum(len(document.words) for document in tagged) / seconds,
        milliseconds=1000 * statistics.median(seconds_alone),
        megabytes=megabytes(tagger.location) if tagger.location else None,
    )
