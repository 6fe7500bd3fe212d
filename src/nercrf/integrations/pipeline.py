"""`transformers.pipeline("ner")` for our checkpoints. Its own steps would take an argmax, and ignore the CRF."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from transformers import TokenClassificationPipeline

from nercrf.core.document import Document
from nercrf.integrations.hub_format import HubParameters, hub_reply
from nercrf.model import huggingface
from nercrf.model.engine import TorchEngine
from nercrf.model.network import CrfForTokenClassification
from nercrf.tagging.tagger import Tagger


class CrfPipeline(TokenClassificationPipeline):
    """Any other model runs as it always did."""

    @cached_property
    def _tagger(self) -> Tagger:
        return Tagger(TorchEngine(self.model.eval(), self.tokenizer))

    def __call__(self, inputs: Any, **options: Any) -> Any:  # type: ignore[override]
        """The tagger makes its own batches and windows, so `batch_size` and `stride` change nothing."""
        if not isinstance(self.model, CrfForTokenClassification):
            return super().__call__(inputs, **options)
        given = self._postprocess_params | options
        strategy = given.get("aggregation_strategy")
        parameters = HubParameters(
            aggregation_strategy=getattr(strategy, "value", strategy), ignore_labels=given.get("ignore_labels")
        )
        texts: Iterable[str | Document] = inputs
        if options.get("is_split_into_words", self._preprocess_params.get("is_split_into_words")):
            texts = map(Document.from_words, inputs if all(isinstance(item, list) for item in inputs) else [inputs])
        replies = (hub_reply(document, parameters) for document in self._tagger.stream(texts))
        return (
            next(replies) if isinstance(inputs, str) else list(replies) if isinstance(inputs, list | tuple) else replies
        )


huggingface.use_for_ner(CrfPipeline)
