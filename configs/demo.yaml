# A minute on a CPU, on a small model-labelled corpus that ships with nercrf.
version: 1
data:
  source: builtin:demo
model:
  backbone: sentence-transformers/all-MiniLM-L6-v2
  freeze_embeddings: true
  attention_dropout: 0.0
training:
  epochs: 8
  batch_pieces: 192
  backbone_rate: 2.0e-4
  head_rate: 2.0e-3
