# CoNLL-2003 in a six-layer student, to export in int8:
#   nercrf train conll2003-fast --teacher runs/conll --unlabelled NEWS
version: 1
data:
  source: builtin:conll2003
distil:
  weight: 0.7
  swapped_copies: 2
model:
  # Its lower half is as fast as all-MiniLM-L6-v2, and 1.5 points better on validation.
  backbone: intfloat/e5-small-v2
  layers: 6
  # The backbone is uncased, and case is the best clue to a name.
  case_embedding: true
  scheme: bioes
  freeze_embeddings: true
  attention_dropout: 0.0
training:
  epochs: 3
  backbone_rate: 1.5e-4
  head_rate: 2.0e-3
  crf_rate: 4.0e-2
  backward_variance: 0.05
