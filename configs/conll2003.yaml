# CoNLL-2003 with roberta-base, in bf16 where the device has it.
version: 1
data:
  source: builtin:conll2003
model:
  backbone: FacebookAI/roberta-base
windows:
  size: 256
  overlap: 96
training:
  epochs: 6
  batch_pieces: 1024
  backbone_rate: 4.0e-5
