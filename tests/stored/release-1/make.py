"""Stores what release d0c3501 writes. Run in this folder, with that release's src on PYTHONPATH and one thread.

Running it with any later code would defeat its purpose.
"""

import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import torch
from nercrf.training.loop import Loop
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import AutoConfig, AutoModel, PreTrainedTokenizerFast

import nercrf
from nercrf.cli import main

PEOPLE, PLACES = ["Ada Low", "Bo", "Cy Orr", "Di"], ["Oslo", "New York", "Rome"]
KEYS = {
    "model.backbone": "backbone",
    "model.scheme": "bioes",
    "model.case_embedding": True,
    "model.freeze_embeddings": False,
    "windows.size": 24,
    "windows.overlap": 6,
    "training.epochs": 3,
    "training.min_steps": 0,
    "training.batch_pieces": 48,
    "training.backbone_rate": 0.02,
    "training.head_rate": 0.02,
    "training.backward_variance": 0,
    "training.precision": "fp32",
    "training.device": "cpu",
}


def write_data():
    rows, records = [], []
    for person in PEOPLE:
        rows.append("-DOCSTART- O\n")
        for place in PLACES:
            for name, label, rest in ((person, "PER", ["flew O", "to O"]), (place, "LOC", [". O\n"])):
                rows += [f"{word} {'I' if index else 'B'}-{label}" for index, word in enumerate(name.split())] + rest
            text = f"{place} met {person}"
            spans = [[0, len(place), "LOC"], [len(place) + 5, len(text), "PER"]]
            records.append({"text": text, "label": spans})
    rows += ["Ada B-PER", "Orr ?", "flew O", ""]
    # Later releases read each of these three in another way.
    records += [
        {"text": "Bo flew to Rome"},
        {"text": "Ada Low\nCy Orr", "label": [[0, 7, "PER"], [8, 14, "PER"]]},
        {"text": "😀张三在北京工作了", "label": [[2, 4, "PER"]]},
    ]
    Path("train.conll").write_text("\n".join(rows), encoding="utf-8")
    Path("train.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    Path("dev.conll").write_text("Bo B-PER\nflew O\nto O\nNew B-LOC\nYork I-LOC\n\nRome B-LOC\nmet O\nDi B-PER\n")
    texts = [{"id": index, "text": f"{PEOPLE[index % 4]} flew to {PLACES[index % 3]}."} for index in range(6)]
    Path("texts.jsonl").write_text("".join(json.dumps(record) + "\n" for record in texts))


def write_backbone():
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "a", ".", "flew", "to", "met", *" ".join(PEOPLE + PLACES).split()]
    tokenizer = Tokenizer(models.WordPiece({word: index for index, word in enumerate(words)}, unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, unk_token="[UNK]").save_pretrained("backbone")
    torch.manual_seed(0)
    # Random numbers differ between processors, so the resumed run has no dropout.
    config = AutoConfig.for_model(
        "bert", vocab_size=len(words), hidden_size=16, num_hidden_layers=1, num_attention_heads=2,
        intermediate_size=16, max_position_embeddings=32, hidden_dropout_prob=0.0,
    )  # fmt: skip
    AutoModel.from_config(config).save_pretrained("backbone")


def train(output, **options):
    files = ["train.conll", "train.jsonl", "train.conll"]
    overrides = KEYS | {"model.dropout": 0}
    nercrf.train("default", train=files, validation="dev.conll", output=output, overrides=overrides, **options)


def write_stopped_run():
    take_step = Loop.take_step

    def stop_in_the_second_epoch(loop, step, signals):
        return take_step(loop, step, [signal.SIGTERM] if loop.progress.step == loop.plan.epoch_ends[0] + 1 else [])

    with patch.object(Loop, "take_step", stop_in_the_second_epoch):
        try:
            train("stopped")
        except KeyboardInterrupt:
            return


def write_partial_output():
    """As a run leaves it that is killed in its fourth record."""
    with patch("nercrf.deploy.bulk.publish", side_effect=SystemExit):
        try:
            main(["predict", "checkpoint", "--input", "texts.jsonl", "--output", "bulk/out.jsonl"])
        except SystemExit:
            partial = Path(shutil.copyfile("bulk/out.jsonl.partial", "bulk/whole.jsonl")).with_name("out.jsonl.partial")
            lines = partial.read_text().splitlines(keepends=True)
            partial.write_text("".join(lines[:3]) + lines[3][:20])


write_data()
write_backbone()
train("checkpoint")
Path("checkpoint/report.html").unlink()
write_stopped_run()
nercrf.export("checkpoint", "export")
nercrf.export("checkpoint", "export-int8", int8=True)
write_partial_output()
Path("program.json").write_bytes(subprocess.check_output([sys.executable, "program.py"]))
