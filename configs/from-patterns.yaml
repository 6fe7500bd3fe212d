# A model from raw text and a list of names: nercrf train from-patterns --unlabelled TEXT --patterns FILE
# For text that is not English, add --backbone FacebookAI/xlm-roberta-base
version: 1
partial:
  likeness: 0.5
model:
  backbone: distilbert/distilroberta-base
  freeze_embeddings: true
  attention_dropout: 0.0
training:
  # A longer run learns the mistakes in its own labels.
  epochs: 1
  min_steps: 100
  batch_pieces: 512
  gpu_batch_pieces: 2048
  backbone_rate: 4.0e-5
  backward_variance: 0.05
