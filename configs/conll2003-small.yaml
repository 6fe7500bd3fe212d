# CoNLL-2003 in about ten minutes on two CPU cores.
version: 1
data:
  source: builtin:conll2003
model:
  # Six layers need four epochs, and still lose half a point on validation.
  backbone: sentence-transformers/all-MiniLM-L12-v2
  # The backbone is uncased, and case is the best clue to a name.
  case_embedding: true
  scheme: bioes
  freeze_embeddings: true
  attention_dropout: 0.0
training:
  epochs: 2
  # One rate for all layers: rates that fall with depth, or masking the input, gain nothing with twelve.
  backbone_rate: 1.3e-4
  head_rate: 2.0e-3
  crf_rate: 4.0e-2
  backward_variance: 0.05
