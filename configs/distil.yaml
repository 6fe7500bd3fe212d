# A small, fast model that learns from a large one:
#   nercrf train distil --teacher MODEL --data DIR --unlabelled TEXT
# For text that is not English, add --backbone sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
version: 1
distil:
  weight: 0.7
  swapped_copies: 1
model:
  backbone: intfloat/e5-small-v2
  layers: 6
  scheme: bioes
  freeze_embeddings: true
  attention_dropout: 0.0
training:
  epochs: 3
  min_steps: 600
  # The labels alone come first, and that model is kept if the teacher does not improve on it.
  second_round: 1.0
  batch_pieces: 512
  gpu_batch_pieces: 2048
  backbone_rate: 1.5e-4
  head_rate: 2.0e-3
  crf_rate: 4.0e-2
  backward_variance: 0.05
