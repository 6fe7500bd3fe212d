"""F1 from raw text against F1 from the corpus's own words: python benchmarks/raw_text.py MODEL en_ewt-ud-test.iob2"""

import sys
from dataclasses import replace

from nercrf import Tagger, evaluate, read_corpus

tagger, documents = Tagger.load(sys.argv[1]), read_corpus(sys.argv[2]).documents
# The reader builds each document's text from its `# text` lines. Universal NER has no MISC.
for name, given in (
    ("gold words", documents),
    ("raw text", [replace(one, tokenized=False) for one in documents]),
):
    print(f"{name}: F1 {100 * evaluate(tagger, given, type_map={'MISC': 'O'}).f1:.2f}")
