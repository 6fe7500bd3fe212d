"""Writing a model folder."""

from pathlib import Path

from nercrf.core.files import atomic_files
from nercrf.model import huggingface
from nercrf.model.lora import merged_weights
from nercrf.model.network import CrfForTokenClassification
from nercrf.model.shared_head import with_plain_head
from nercrf.text.pieces import vocabulary_digest


def save_checkpoint(model: CrfForTokenClassification, tokenizer: huggingface.FastTokenizer, folder: Path) -> None:
    model.config.vocabulary = vocabulary_digest(tokenizer.backend_tokenizer)
    with atomic_files(folder) as staged, huggingface.quiet():
        model.save_pretrained(staged, state_dict=with_plain_head(merged_weights(model), model.classifier))
        try:
            tokenizer.save_pretrained(staged)
        except Exception as error:  # tokenizers reports a full disk as a plain exception.
            raise OSError(str(error)) from error
