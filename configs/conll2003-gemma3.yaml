# CoNLL-2003 with a decoder that attends both ways, for a GPU. Unmeasured: only a tiny random Gemma3 has run it.
# The backbone is gated: accept its licence on the Hub, and log in with `hf auth login`.
version: 1
data:
  source: tner/conll2003
model:
  backbone: google/gemma-3-270m
  lora:
    rank: 32
    alpha: 64
training:
  epochs: 5
  batch_pieces: 1024
  backbone_rate: 3.0e-4
  precision: bf16
