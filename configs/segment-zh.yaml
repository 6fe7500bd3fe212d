# Chinese word segmentation, from any corpus whose words are split: nercrf train segment-zh --data DIR
version: 1
data:
  task: segmentation
model:
  backbone: distilbert/distilbert-base-multilingual-cased
  scheme: bmes
  freeze_embeddings: true
  attention_dropout: 0.0
training:
  epochs: 1
  batch_pieces: 384
  backbone_rate: 1.0e-4
