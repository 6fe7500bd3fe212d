# CoNLL-2003 with roberta-base, in bf16 where the device has it.
version: 1
data:
  source: builtin:conll2003
model:
  backbone: FacebookAI/roberta-base
  scheme: bioes
  freeze_embeddings: true
  attention_dropout: 0.0
windows:
  size: 256
  overlap: 96
training:
  epochs: 4
  batch_pieces: 768
  gpu_batch_pieces: 2048
  backbone_rate: 5.0e-5
  backward_variance: 0.05
