"""Token classification as Hugging Face's example does it: single sentences, a softmax, dynamic padding, `Trainer`."""

import tempfile

import torch
import torchcrf
from torch.nn.utils.rnn import pad_sequence
from transformers import (
    AutoModelForTokenClassification,
    AutoTokenizer,
    DataCollatorForTokenClassification,
    Trainer,
    TrainingArguments,
)

from nercrf import TagSet
from nercrf.core.tags import IGNORE
from nercrf.text.alignment import aligned


def labelled_sentences(documents, tag_set):
    for document in documents:
        fitted = aligned(document)
        for first, stop, spans in fitted.by_sentence():
            yield fitted.document.word_texts[first:stop], tag_set.encode(spans, stop - first)


def encode(tokenizer, words, tags):
    encoded = tokenizer(words, is_split_into_words=True, truncation=True)
    owners = encoded.word_ids()
    firsts = [word is not None and word != before for word, before in zip(owners, [None, *owners], strict=False)]
    return {
        **encoded,
        "labels": [int(tags[word]) if is_first else IGNORE for word, is_first in zip(owners, firsts, strict=True)],
    }


class WithPytorchCrf(torch.nn.Module):
    def __init__(self, classifier):
        super().__init__()
        self.classifier, self.crf = classifier, torchcrf.CRF(classifier.num_labels, batch_first=True)

    def forward(self, input_ids, attention_mask, labels):
        """pytorch-crf takes no holes in its mask, so the first pieces are packed to the left."""
        logits, kept = self.classifier(input_ids, attention_mask).logits, labels != IGNORE
        emissions, tags, mask = (
            pad_sequence(part[kept].split(kept.sum(1).tolist()), batch_first=True) for part in (logits, labels, kept)
        )
        return {"loss": -self.crf(emissions, tags, mask, reduction="token_mean")}


def build_trainer(backbone, documents, *, with_crf=False, **arguments):
    """`arguments` replace Trainer's defaults: batches of 8, a rate of 5e-5 and 3 epochs."""
    tag_set = TagSet.for_types({span.label for document in documents for span in document.entities}, "bio")
    tokenizer = AutoTokenizer.from_pretrained(backbone, add_prefix_space=True)
    torch.manual_seed(1)
    model = AutoModelForTokenClassification.from_pretrained(backbone, id2label=dict(enumerate(tag_set.names)))
    return Trainer(
        WithPytorchCrf(model) if with_crf else model,
        TrainingArguments(tempfile.gettempdir(), save_strategy="no", disable_tqdm=True, seed=1, **arguments),
        data_collator=DataCollatorForTokenClassification(tokenizer),
        train_dataset=[encode(tokenizer, *sentence) for sentence in labelled_sentences(documents, tag_set)],
        processing_class=tokenizer,
    )
