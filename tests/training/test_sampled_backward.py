import copy

import pytest
import torch
from tiny import weights
from torch.testing import assert_close

from nercrf import train
from nercrf.trainer.sampled_backward import keep_probabilities, use_sampled_backward


def gradients(layer, inputs, upstream):
    return torch.autograd.grad(layer(inputs), [inputs, *layer.parameters()], upstream)


@pytest.fixture
def case():
    """An exact layer, its sampling twin, and a gradient in which a few rows dominate."""
    torch.manual_seed(0)
    exact = torch.nn.Linear(5, 4)
    use_sampled_backward(sampled := copy.deepcopy(exact), 0.1)
    upstream = torch.randn(4, 50, 4) * (1.5 * torch.randn(4, 50, 1)).exp()
    return exact, sampled, torch.randn(4, 50, 5, requires_grad=True), upstream


def test_the_gradient_is_unbiased_and_uses_few_rows(case):
    exact, sampled, inputs, upstream = case
    assert torch.equal(sampled(inputs), exact(inputs))
    draws = [gradients(sampled, inputs, upstream) for _ in range(1000)]
    assert draws[0][0].any(-1).float().mean() < 0.5
    for drawn, right in zip(zip(*draws, strict=True), gradients(exact, inputs, upstream), strict=True):
        assert (torch.stack(drawn).mean(0) - right).norm() < 0.02 * right.norm()
    assert_close(gradients(sampled.eval(), inputs, upstream), gradients(exact, inputs, upstream))


@pytest.mark.parametrize("variance", [0.01, 0.1, 1.0])
def test_the_added_variance_fills_its_budget_and_no_more(variance):
    norms = torch.randn(5000, generator=torch.Generator().manual_seed(0)).exp()
    added = (norms.square() * (1 / keep_probabilities(norms, variance) - 1)).sum() / norms.square().sum()
    assert 0.95 * variance < added <= 1.0001 * variance


@pytest.mark.parametrize("value", [torch.nan, torch.inf])
def test_a_gradient_that_is_not_finite_is_never_sampled_away(case, value):
    _, sampled, inputs, upstream = case
    upstream[1, 2, 3] = value
    assert not any(part.isfinite().all() for part in gradients(sampled, inputs, upstream))


def test_a_zero_gradient_stays_zero(case):
    _, sampled, inputs, upstream = case
    assert not any(part.any() for part in gradients(sampled, inputs, 0 * upstream))


@pytest.mark.parametrize("option", [{}, {"training.precision": "bf16"}, {"model.lora.rank": 2}])
def test_the_recipe_key_changes_the_gradient_a_little(tiny_recipe, tmp_path, option):
    overrides = tiny_recipe | option | {"training.max_steps": 3}
    exact, sampled = (
        train("demo", output=tmp_path / str(variance), overrides=overrides | {"training.backward_variance": variance})
        for variance in (0, 0.05)
    )
    assert sampled.validation.loss != exact.validation.loss == pytest.approx(sampled.validation.loss, rel=0.02)


def test_checkpointing_draws_the_same_sample(tiny_recipe, tmp_path):
    overrides = tiny_recipe | {"training.max_steps": 3, "training.backward_variance": 0.05}
    plain, checkpointed = (
        train(
            "demo",
            output=tmp_path / str(is_sampled),
            overrides=overrides | {"training.gradient_checkpointing": is_sampled},
        )
        for is_sampled in (False, True)
    )
    assert_close(weights(checkpointed), weights(plain), atol=0, rtol=0)


def test_a_backbone_may_change_the_output_in_place(case):
    _, sampled, inputs, _ = case
    sampled.variance = 1e-9
    sampled(inputs).div_(2).sum().backward()
    assert_close(sampled.bias.grad, torch.full_like(sampled.bias, inputs[..., 0].numel() / 2))
