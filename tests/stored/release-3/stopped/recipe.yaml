version: 1
seed: 1
adapt: false
data:
  source: null
  train:
  - path: ../release-1/train.conll
    types: null
    mentions: null
  validation: null
  test: null
  unlabelled:
  - ../release-1/texts.jsonl
  patterns: []
  holdout: 0.2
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
    is_prediction: false
    text_column: null
    duplicates: merge
    unannotated: skip
    layers: false
partial:
  types: all
  mentions: all
  entity_ratio: auto
  ratio_margin: 0.05
  ratio_weight: 10.0
  likeness: auto
distil:
  teacher: null
  weight: auto
  swapped_copies: 0
  cache: null
model:
  backbone: ../release-1/backbone
  head: crf
  scheme: bio
  constrained: true
  nested: false
  case_embedding: auto
  layers: null
  frozen_layers: 0
  freeze_embeddings: true
  shared_head: true
  dropout: 0.1
  attention_dropout: 0.0
  bidirectional: true
  lora:
    rank: 0
    alpha: 32.0
    dropout: 0.0
    targets: null
windows:
  size: 64
  overlap: 32
  context: document
  single_sentence_share: 0.1
training:
  epochs: 4
  min_steps: 6
  max_steps: null
  second_round: 1.5
  batch_pieces: 192
  gpu_batch_pieces: null
  accumulation: 1
  backbone_rate: 5.0e-05
  head_rate: 0.001
  crf_rate: 0.02
  weight_decay: 0.0
  warmup: 0.1
  clip: 1.0
  patience: 3
  save_every: 500
  precision: auto
  device: auto
  backward_variance: 0.05
  gradient_checkpointing: false
  compile: false
  tracker: null
