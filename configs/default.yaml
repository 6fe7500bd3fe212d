# For your own data: nercrf train default --train FILE
# Keys that are not set here, or by you, are chosen for the data and the machine.
version: 1
adapt: true
model:
  nested: auto
  freeze_embeddings: true
  attention_dropout: 0.0
training:
  backward_variance: 0.05
