# For your own data: nercrf train default --data DIR
# For text that is not English, add --set model.backbone=FacebookAI/xlm-roberta-base
version: 1
model:
  backbone: distilbert/distilroberta-base
  freeze_embeddings: true
  attention_dropout: 0.0
training:
  epochs: 4
  # A small corpus is repeated until the run is this long.
  min_steps: 300
  batch_pieces: 384
  gpu_batch_pieces: 2048
  backbone_rate: 5.0e-5
  backward_variance: 0.05
