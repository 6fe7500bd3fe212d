version: 1
seed: 1
data:
  source: null
  train:
  - path: train.conll
    types: null
  - path: train.jsonl
    types: null
  - path: train.conll
    types: null
  validation: dev.conll
  test: null
  holdout: 0.1
  task: entities
  word_rule: auto
  read:
    format: null
    encoding: null
    scheme: null
    separator: null
    word_column: null
    tag_column: null
    sentence_column: null
    labels: null
    offsets: null
    unknown_tag: '?'
    text_unit: line
    strict: false
    ignore_labels: false
    is_prediction: false
    error_rows: false
partial:
  types: all
  mentions: all
  entity_ratio: 0.15
  ratio_margin: 0.05
  ratio_weight: 10.0
model:
  backbone: backbone
  head: crf
  scheme: bioes
  constrained: true
  case_embedding: true
  freeze_embeddings: false
  dropout: 0.0
  attention_dropout: 0.0
  bidirectional: true
  lora:
    rank: 0
    alpha: 32.0
    dropout: 0.0
    targets: null
windows:
  size: 24
  overlap: 6
  context: document
  single_sentence_share: 0.1
training:
  epochs: 3
  min_steps: 0
  max_steps: null
  batch_pieces: 48
  accumulation: 1
  backbone_rate: 0.02
  head_rate: 0.02
  crf_rate: 0.02
  weight_decay: 0.0
  warmup: 0.1
  clip: 1.0
  patience: 3
  save_every: 500
  precision: fp32
  device: cpu
  backward_variance: 0.0
  gradient_checkpointing: false
  compile: false
  tracker: null
