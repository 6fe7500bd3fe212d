version: 1
seed: 1
data:
  source: builtin:conll2003
  train: []
  validation: null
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
  backbone: sentence-transformers/all-MiniLM-L6-v2
  head: crf
  scheme: bio
  constrained: true
  case_embedding: true
  freeze_embeddings: false
  dropout: 0.1
  attention_dropout: 0.0
  bidirectional: true
  lora:
    rank: 0
    alpha: 32.0
    dropout: 0.0
    targets: null
windows:
  size: 128
  overlap: 32
  context: document
  single_sentence_share: 0.1
training:
  epochs: 3
  min_steps: 0
  max_steps: null
  batch_pieces: 640
  accumulation: 1
  backbone_rate: 0.0002
  head_rate: 0.002
  crf_rate: 0.04
  weight_decay: 0.0
  warmup: 0.1
  clip: 1.0
  patience: 3
  save_every: 500
  precision: auto
  device: auto
  gradient_checkpointing: false
  compile: false
  tracker: null
