# A small model for `redact`. It reads small letters and capitals as they are, so nothing is read twice.
#   nercrf train redact-small --teacher dslim/bert-base-NER --data CONLL --unlabelled TEXT
# TEXT should be like what you will redact: mail, chat, reviews.
version: 1
data:
  recased_share: 0.3
distil:
  weight: 0.7
  swapped_copies: 1
  invented_people: true
model:
  backbone: intfloat/e5-small-v2
  layers: 4
  scheme: bioes
  freeze_embeddings: true
  attention_dropout: 0.0
windows:
  # Cells and messages are short.
  single_sentence_share: 0.5
training:
  epochs: 2
  min_steps: 600
  batch_pieces: 512
  gpu_batch_pieces: 2048
  backbone_rate: 2.0e-4
  head_rate: 2.0e-3
  crf_rate: 4.0e-2
  backward_variance: 0.05
