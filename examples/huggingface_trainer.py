"""The CRF head under Hugging Face's Trainer: python examples/huggingface_trainer.py OUTPUT [BACKBONE]"""

import sys

from transformers import AutoTokenizer, DataCollatorForTokenClassification, Trainer, TrainingArguments

from nercrf import CrfForTokenClassification, Tagger

output, backbone = sys.argv[1], sys.argv[2] if len(sys.argv) > 2 else "sentence-transformers/all-MiniLM-L6-v2"
labels = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
sentences = [
    (["Ada", "Lovelace", "flew", "to", "Oslo"], [1, 2, 0, 0, 3]),
    (["New", "York", "pleased", "Tesla"], [3, 4, 0, 1]),
]
tokenizer = AutoTokenizer.from_pretrained(backbone)


def encode(words, tags):
    """A word's first piece carries its tag. The others get -100, and become holes in the CRF's mask."""
    encoded = tokenizer(words, is_split_into_words=True)
    owners = encoded.word_ids()
    previous = [None, *owners[:-1]]
    return {
        **encoded,
        "labels": [
            -100 if word in (None, before) else tags[word] for word, before in zip(owners, previous, strict=True)
        ],
    }


trainer = Trainer(
    CrfForTokenClassification.from_backbone(backbone, labels),
    TrainingArguments(output, max_steps=40, learning_rate=1e-3, save_strategy="no", use_cpu=True, disable_tqdm=True),
    data_collator=DataCollatorForTokenClassification(tokenizer),
    train_dataset=[encode(*sentence) for sentence in sentences],
    processing_class=tokenizer,
)
trainer.train()
trainer.save_model()
print([(entity.text, entity.label) for entity in Tagger.load(output).predict("Ada Lovelace flew to Oslo").entities])
