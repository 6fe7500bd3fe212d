"""The CRF head under Hugging Face's Trainer: python examples/huggingface_trainer.py OUTPUT [BACKBONE]"""

import sys

import torch
from transformers import AutoTokenizer, DataCollatorForTokenClassification, Trainer, TrainingArguments

from nercrf import CrfForTokenClassification, Tagger, parameter_groups, viterbi_metrics

output = sys.argv[1]
backbone = sys.argv[2] if len(sys.argv) > 2 else "sentence-transformers/all-MiniLM-L6-v2"
labels = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
sentences = [
    (["Ada", "Lovelace", "flew", "to", "Oslo"], [1, 2, 0, 0, 3]),
    (["New", "York", "pleased", "Tesla"], [3, 4, 0, 1]),
]
tokenizer = AutoTokenizer.from_pretrained(backbone)


def encode(words, tags):
    """A word's first piece carries its tag. The others get -100, and become holes in the CRF's mask."""
    encoded = tokenizer(words, is_split_into_words=True)
    encoded["labels"] = []
    before = None
    for word in encoded.word_ids():
        encoded["labels"].append(-100 if word in (None, before) else tags[word])
        before = word
    return encoded


examples = [encode(*sentence) for sentence in sentences]
model = CrfForTokenClassification.from_backbone(backbone, labels)
first_transitions = model.crf.transitions.detach().clone()
# The CRF needs a rate of its own, hundreds of times the backbone's. Trainer adds its schedule.
optimizer = torch.optim.AdamW(parameter_groups(model, backbone_rate=1e-4))
trainer = Trainer(
    model,
    TrainingArguments(output, max_steps=60, save_strategy="no", use_cpu=True, disable_tqdm=True),
    data_collator=DataCollatorForTokenClassification(tokenizer),
    train_dataset=examples,
    eval_dataset=examples,  # Two sentences show only that it learns. Give it others of your own.
    processing_class=tokenizer,
    optimizers=(optimizer, None),
    compute_metrics=viterbi_metrics(model),
)
trainer.train()
print(f"F1 by Viterbi: {trainer.evaluate()['eval_f1']:.2f}")
print(f"The largest change in a transition: {(model.crf.transitions - first_transitions).abs().max():.2f}")
trainer.save_model()
print([(entity.text, entity.label) for entity in Tagger.load(output).predict("Ada Lovelace flew to Oslo").entities])
