"""A tagger that knows a few names, some of them doubtfully."""

from tiny import lexicon_tagger

LEXICON = {
    "Ada": {"B-PER": 20},
    "Marie": {"B-PER": 20},
    "Lovelace": {"O": 9, "I-PER": 30},
    "Curie": {"B-PER": 19, "I-PER": 20},
    "Oslo": {"B-LOC": 20},
    "Paris": {"O": 20, "B-PER": 19.6, "B-LOC": 19.6},
    "Tom": {"O": 20, "B-PER": 16},
}
TAGGER = lexicon_tagger(LEXICON)
