# CoNLL-2003 in a four-layer student, for the fastest tagging. Export it in int8.
#   nercrf train conll2003-tiny --teacher runs/three --unlabelled NEWS
version: 1
data:
  source: builtin:conll2003
distil:
  weight: 0.7
  swapped_copies: 4
model:
  backbone: intfloat/e5-small-v2
  layers: 4
  # The backbone is uncased, and case is the best clue to a name.
  case_embedding: true
  scheme: bioes
  freeze_embeddings: true
  attention_dropout: 0.0
training:
  epochs: 2
  backbone_rate: 2.0e-4
  head_rate: 2.0e-3
  crf_rate: 4.0e-2
  backward_variance: 0.05
