# CoNLL-2003 in under half an hour on two CPU cores.
version: 1
data:
  source: builtin:conll2003
model:
  backbone: distilbert/distilroberta-base
  scheme: bioes
  # The embeddings are half of this model's weights; leaving them saves that much of each update.
  freeze_embeddings: true
  # With none, attention runs in one fused kernel.
  attention_dropout: 0.0
training:
  epochs: 3
  backbone_rate: 1.0e-4
  backward_variance: 0.05
