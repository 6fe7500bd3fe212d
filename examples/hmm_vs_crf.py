"""Three Chinese word segmenters on one chain: python examples/hmm_vs_crf.py DATA_FOLDER [SEGMENT_ZH_MODEL]

The hidden Markov model and the small CRF see the same thing, one character at a time, and have the same
parameters. One is counted; the other is trained to tell the right path from the others.
"""

import sys
from dataclasses import replace

import torch
from torch.nn.utils.rnn import pad_sequence

from nercrf import CRF, TagSet, evaluate, read_corpus, score
from nercrf.core.tags import IGNORE, UNTYPED
from nercrf.text.alignment import aligned
from nercrf.text.segment import as_segmentation, segmented, sentence_documents

TAGS = TagSet.for_types([UNTYPED], "bmes", outside=False)
SMOOTHING = 0.1


def read(folder, split):
    documents = read_corpus(folder, split=split).documents
    return [
        segmented(as_segmentation(part), "characters")
        for document in documents
        for part in sentence_documents(document)
    ]


def tensors(sentences, vocabulary):
    """Character ids, with 0 for unseen ones, and tags, with -100 as padding."""
    characters = [torch.tensor([vocabulary.get(word, 0) for word in one.word_texts]) for one in sentences]
    tags = [torch.tensor(TAGS.encode(aligned(one).spans, len(one.words))) for one in sentences]
    return pad_sequence(characters, batch_first=True), pad_sequence(tags, batch_first=True, padding_value=IGNORE)


def log_frequencies(rows, columns, shape):
    """log P(column | row)"""
    counts = torch.full(shape, SMOOTHING).index_put((rows, columns), torch.tensor(1.0), accumulate=True)
    return (counts / counts.sum(1, keepdim=True)).log()


def count_hmm(characters, tags, size):
    """An HMM is a chain whose scores are log probabilities. Tag 4 stands for the edge of a sentence."""
    edge, chain = len(TAGS), CRF(len(TAGS), constraints=TAGS.constraints)
    edged = torch.nn.functional.pad(tags.where(tags != IGNORE, edge), (1, 1), value=edge)
    before, after = edged[:, :-1], edged[:, 1:]
    moves = (before != edge) | (after != edge)
    steps = log_frequencies(before[moves], after[moves], (edge + 1, edge + 1))
    chain.load_state_dict(
        {
            "start_transitions": steps[edge, :edge],
            "transitions": steps[:edge, :edge],
            "end_transitions": steps[:edge, edge],
        }
    )
    return log_frequencies(tags[tags != IGNORE], characters[tags != IGNORE], (edge, size)).T, chain


def train_crf(characters, tags, size):
    table, chain = (
        torch.zeros(size, len(TAGS), requires_grad=True),
        CRF(len(TAGS), constraints=TAGS.constraints),
    )
    optimizer = torch.optim.Adam([table, *chain.parameters()], lr=0.2)
    for _ in range(100):
        optimizer.zero_grad()
        (chain(table[characters], tags, reduction="sum") + 0.5 * table.square().sum()).backward()
        optimizer.step()
    return table, chain


def word_f1(table, chain, sentences, vocabulary):
    characters, tags = tensors(sentences, vocabulary)
    paths = chain.decode(table[characters], tags != IGNORE)
    found = [
        replace(one, entities=[one.span_of_words(*span) for span in TAGS.decode(path)])
        for one, path in zip(sentences, paths, strict=True)
    ]
    return score(sentences, found).f1


torch.manual_seed(0)
training, test = read(sys.argv[1], "train"), read(sys.argv[1], "test")
vocabulary = {
    character: index for index, character in enumerate(sorted({word for one in training for word in one.word_texts}), 1)
}
for name, fit in (("hidden Markov model", count_hmm), ("CRF on the same observations", train_crf)):
    fitted = fit(*tensors(training, vocabulary), len(vocabulary) + 1)
    print(f"{name}: word F1 {100 * word_f1(*fitted, test, vocabulary):.2f}")
if len(sys.argv) > 2:
    print(f"transformer with a CRF: word F1 {100 * evaluate(sys.argv[2], sys.argv[1]).f1:.2f}")
