# CoNLL-2003 on a CPU with half the layers of conll2003-cpu, for a model that tags faster.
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
