"""Tiny random backbones with tokenizers of each kind, and an engine that favours given tags. Nothing is downloaded."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers
from transformers import AutoConfig, AutoModel, PreTrainedTokenizerFast

from nercrf import Tagger, read_corpus
from nercrf.core.settings import TaggingSettings
from nercrf.text.cutters import FastCutter
from nercrf.text.pieces import PieceEncoder

LABELS = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC", "B-ORG", "I-ORG"]
TOKENIZER_KINDS = ["wordpiece", "bpe", "sentencepiece"]
FAMILIES = {
    "bert": "wordpiece",
    "distilbert": "wordpiece",
    "roberta": "bpe",
    "xlm-roberta": "sentencepiece",
    "modernbert": "bpe",
}
_SPECIALS = ["<s>", "[PAD]", "</s>", "[UNK]", "[SEP]"]
_RARE_TEXT = "Zbigniew Bo Zoë René सीता आई 李 明 住 在 北 京 。 AT&T O'Brien J. R. < > / [ ] X Q"


def _texts():
    return [_RARE_TEXT, *(document.text for document in read_corpus("builtin:demo").documents)]


def _merged(pre_tokenizer, first_pieces=(), normalizer=None, **options):
    """Of the library's trainers, only that for BPE gives the same vocabulary in every run."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.normalizer = normalizer
    tokenizer.pre_tokenizer = pre_tokenizer
    first = [*_SPECIALS, *first_pieces]
    trainer = trainers.BpeTrainer(vocab_size=500, special_tokens=first, show_progress=False, **options)
    tokenizer.train_from_iterator(_texts(), trainer)
    return tokenizer


def _bpe():
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    return _merged(pre_tokenizers.ByteLevel(add_prefix_space=False), initial_alphabet=alphabet)


def _wordpiece():
    normalizer, pre_tokenizer = normalizers.BertNormalizer(lowercase=False), pre_tokenizers.BertPreTokenizer()
    words = (word for text in _texts() for word, _ in pre_tokenizer.pre_tokenize_str(normalizer.normalize_str(text)))
    # The trainer would number these in the order of a hash table, and it breaks ties by number.
    inner = sorted({f"##{character}" for word in words for character in word[1:]})
    vocabulary = _merged(pre_tokenizer, inner, normalizer, continuing_subword_prefix="##").get_vocab()
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer = normalizer
    tokenizer.pre_tokenizer = pre_tokenizer
    return tokenizer


def _sentencepiece():
    vocabulary = _merged(pre_tokenizers.Metaspace()).get_vocab()
    scored = [(piece, -5 - vocabulary[piece] / 1000) for piece in sorted(vocabulary, key=vocabulary.get)]
    tokenizer = Tokenizer(models.Unigram(scored, unk_id=vocabulary["[UNK]"]))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    return tokenizer


@cache
def tokenizer_json(kind):
    tokenizer = {"wordpiece": _wordpiece, "bpe": _bpe, "sentencepiece": _sentencepiece}[kind]()
    tokenizer.add_special_tokens(_SPECIALS)
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 2)])
    tokenizer.enable_truncation(16)  # As some published tokenizers arrive.
    return tokenizer.to_str()


def cutter(kind):
    return FastCutter(tokenizer_json(kind))


def save_backbone(folder, family, model_class=AutoModel, **options):
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=Tokenizer.from_str(tokenizer_json(FAMILIES.get(family, "bpe"))),
        pad_token="[PAD]",
        unk_token="[UNK]",
    )
    sizes = {
        "hidden_size": 32,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "max_position_embeddings": 130,
    }
    sizes |= {"hidden_dim": 64} if family == "distilbert" else {"intermediate_size": 64}
    if family == "modernbert":
        sizes |= {"cls_token_id": 0, "sep_token_id": 2, "local_attention": 16}
    elif family == "longformer":
        sizes |= {"attention_window": 4}
    elif family == "convbert":
        sizes |= {"embedding_size": 32, "initializer_range": 0.2}
    elif family == "deberta-v2":
        sizes |= {"relative_attention": True, "pos_att_type": ["p2c", "c2p"], "norm_rel_ebd": "layer_norm"}
    elif family not in FAMILIES:
        sizes |= {"num_key_value_heads": 1, "head_dim": 16}
    ids = {"pad_token_id": 1, "bos_token_id": 0, "eos_token_id": 2}
    torch.manual_seed(0)
    model_class.from_config(
        AutoConfig.for_model(family, vocab_size=len(tokenizer), **ids, **sizes, **options)
    ).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


class LexiconEngine:
    """Favours O, except on the first piece of a listed word.

    That word's other pieces get scores that must be ignored.
    """

    transitions, longest_row, batch_pieces, works_ahead, sees_padding = None, 512, 256, False, False

    least_batches_ahead = 1

    def __init__(self, lexicon, kind="wordpiece", labels=LABELS):
        self.labels = labels
        self.cutter = cutter(kind)
        self.settings = TaggingSettings(window=32, overlap=8, context="document")
        encoder = PieceEncoder(self.cutter, 32)
        entries = [
            (encoder.encode([word]).ids.tolist(), scored if isinstance(scored, dict) else {scored: 9})
            for word, scored in lexicon.items()
        ]
        self._entries = sorted(entries, key=lambda entry: len(entry[0]))
        self.batches = []

    def emissions(self, batch):
        self.batches.append(batch)
        scores = np.zeros((*batch.input_ids.shape, len(self.labels)), np.float32)
        scores[..., 0] = 9
        for row, ids in enumerate(batch.input_ids.tolist()):
            for pieces, favoured in self._entries:
                for column in (column for column in range(len(ids)) if ids[column : column + len(pieces)] == pieces):
                    scores[row, column : column + len(pieces)] = 0
                    scores[row, column + 1 : column + len(pieces), -1] = 50
                    for label, score in favoured.items():
                        scores[row, column, self.labels.index(label)] = score
        return scores


def lexicon_tagger(lexicon, kind="wordpiece", labels=LABELS, **settings):
    engine = LexiconEngine(lexicon, kind, labels)
    tagger = Tagger(engine, **settings)
    engine.batches.clear()
    return tagger


def keys(document):
    assert all(document.text[span.start : span.end] == span.text for span in document.entities)
    return [span.key for span in document.entities]


def mentions(documents):
    return [(span.text, span.label) for document in documents for span in document.entities]


def flags(overrides):
    return [part for key, value in overrides.items() for part in ("--set", f"{key}={json.dumps(value)}")]


def weights(folder):
    return load_file(Path(folder) / "model.safetensors")


def corpus(*tags):
    return [{"tokens": ["Ada", "saw", "the", "old", "Oslo", "."], "tags": tag.split()} for tag in tags]
