# Entities inside entities: nercrf train nested --data DIR
# For text that is not English, add --backbone FacebookAI/xlm-roberta-base
version: 1
model:
  backbone: FacebookAI/roberta-base
  nested: true
  freeze_embeddings: true
  attention_dropout: 0.0
windows:
  # Outer entities can be long, and one that no window holds is learnt in parts.
  size: 192
  overlap: 48
training:
  epochs: 3
  # A small corpus is repeated until the run is this long.
  min_steps: 300
  batch_pieces: 512
  gpu_batch_pieces: 2048
  backbone_rate: 6.0e-5
  # Most steps between stacks are rare, and at the usual rate Adam would soon forbid them.
  crf_rate: 2.0e-3
  backward_variance: 0.05
