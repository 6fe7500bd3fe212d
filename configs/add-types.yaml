# Teach a trained model new types, from data that labels only those:
#   nercrf train add-types --data DIR --set model.backbone=runs/conll
version: 1
partial:
  types: new
model:
  backbone: dslim/bert-base-NER
  nested: auto
  freeze_embeddings: true
  attention_dropout: 0.0
training:
  epochs: 2
  min_steps: 150
  batch_pieces: 512
  # Low, so that the backbone keeps what it knows.
  backbone_rate: 3.0e-5
  crf_rate: 2.0e-3
