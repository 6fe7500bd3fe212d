version: 1
seed: 1
data:
  source: null
  train:
  - path: ../release-1/train.conll
    types: null
    mentions: null
  validation: ../release-1/dev.conll
  test: null
  unlabelled: []
  patterns: []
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
    text_column: null
    duplicates: merge
    unannotated: skip
    edition: 2
    layers: false
    rejections: false
partial:
  types: all
  mentions: all
  entity_ratio: 0.15
  ratio_margin: 0.05
  ratio_weight: 10.0
  likeness: 0.0
distil:
  teacher: ../release-1/export
  weight: 0.7
  swapped_copies: 1
  cache: null
model:
  backbone: ../release-1/backbone
  head: crf
  scheme: bioes
  constrained: true
  nested: false
  case_embedding: auto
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
  overlap: 32
  context: document
  single_sentence_share: 0.1
training:
  epochs: 3
  min_steps: 0
  max_steps: null
  batch_pieces: 48
  gpu_batch_pieces: 2048
  accumulation: 1
  backbone_rate: 0.00015
  head_rate: 0.002
  crf_rate: 0.04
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
