"""Writing a model folder."""

from pathlib import Path

from nercrf.core.files import atomic_files
from nercrf.model import huggingface
from nercrf.model.lora import merged_weights
from nercrf.model.network import CrfForTokenClassification
from nercrf.model.shared_head import with_plain_head
from nercrf.model.tokenizer import cutter_of, save_tokenizer


def save_checkpoint(model: CrfForTokenClassification, tokenizer: huggingface.AnyTokenizer, folder: Path) -> None:
    model.config.vocabulary = cutter_of(tokenizer).digest
    with atomic_files(folder) as staged, huggingface.quiet():
        model.save_pretrained(staged, state_dict=with_plain_head(merged_weights(model), model.classifier))
        save_tokenizer(tokenizer, staged)
