"""The CRF layer on its own: train it, decode, and ask how sure it is."""

import torch

from nercrf import CRF, constraints_for

torch.manual_seed(0)
labels = ["O", "B-PER", "I-PER"]
crf = CRF(len(labels), constraints=constraints_for(labels))

# In a real model, a network gives the emissions. -100 marks positions that the CRF skips.
emissions = torch.zeros(1, 6, len(labels), requires_grad=True)
tags = torch.tensor([[-100, 1, -100, 2, 0, -100]])
mask = tags != -100

optimizer = torch.optim.Adam([emissions, *crf.parameters()], lr=0.1)
for _ in range(20):
    optimizer.zero_grad()
    crf(emissions, tags, mask).backward()
    optimizer.step()

print("best path:", [labels[tag] for tag in crf.decode(emissions, mask)[0]])
print(
    "the first two words are one PER:",
    crf.span_probability(emissions, 0, [1, 2], mask, not_followed_by=[2]).item(),
)
for path, probability in crf.n_best(emissions, 3, mask)[0]:
    print(f"{probability:.4f}", [labels[tag] for tag in path])
