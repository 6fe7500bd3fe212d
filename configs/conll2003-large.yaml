# CoNLL-2003 with roberta-large, for a GPU. Unmeasured: no GPU has run it.
version: 1
data:
  source: builtin:conll2003
model:
  backbone: FacebookAI/roberta-large
windows:
  size: 512
  overlap: 192
training:
  epochs: 8
  batch_pieces: 2048
  backbone_rate: 1.5e-5
  weight_decay: 0.01
