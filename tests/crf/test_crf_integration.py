"""The layer among torch's machinery and beside other packages."""

import json
import multiprocessing
import os
from pathlib import Path

import pytest
import torch
from torch.testing import assert_close

import nercrf
from nercrf import CRF, constraints_for
from nercrf.crf import backends, compat, reference


@pytest.fixture
def inputs():
    torch.manual_seed(0)
    return (
        torch.randn(3, 6, 4, requires_grad=True),
        torch.randint(4, (3, 6)),
        torch.arange(6) < torch.tensor([[6], [4], [1]]),
    )


def assert_same_as_peer(ours, peer, inputs):
    ours.load_state_dict(peer.state_dict())
    peer.load_state_dict(ours.state_dict())
    for options in ({}, *({"reduction": name} for name in ("none", "sum", "mean", "token_mean"))):
        values = [layer(*inputs, **options) for layer in (ours, peer)]
        assert_close(*values)
        assert_close(
            *(
                torch.autograd.grad(value.sum(), [inputs[0], *layer.parameters()])
                for value, layer in zip(values, (ours, peer), strict=True)
            )
        )
    assert ours.decode(inputs[0], inputs[2]) == peer.decode(inputs[0], inputs[2])


def test_replaces_pyt_crf(inputs):
    peer, ours, (emissions, tags, mask) = pytest.importorskip("pyt_crf").CRF(4), CRF(4), inputs
    holes = mask & (torch.arange(6) != 2)
    assert_same_as_peer(ours, peer, (emissions, tags, holes))
    assert_close(*(layer.forward_and_decode(emissions, tags, holes, mask) for layer in (ours, peer)))


def test_compat_replaces_pytorch_crf(inputs):
    assert_same_as_peer(
        compat.CRF(4), pytest.importorskip("torchcrf").CRF(4), [tensor.transpose(0, 1) for tensor in inputs]
    )


def test_published_gold_scores_time_first(corpora):
    example = json.loads((corpora / "bmes-worked-example.json").read_text())
    crf, zeros = compat.CRF(8), torch.zeros(8)
    crf.load_state_dict(
        {
            "transitions": torch.tensor(example["transitions"]),
            "start_transitions": zeros,
            "end_transitions": zeros,
        }
    )
    emissions, tags, mask = (torch.tensor(example[key]).transpose(0, 1) for key in ("emissions", "tags", "mask"))
    moved = crf.path_score(0 * emissions, tags, mask)
    assert moved.tolist() == pytest.approx(example["gold_transition_score"], abs=1e-3)
    assert (crf.path_score(emissions, tags, mask) - moved).tolist() == pytest.approx(
        example["gold_emission_score"], abs=1e-3
    )


def test_bad_arguments(inputs):
    crf, (emissions, tags, mask) = CRF(4), inputs
    for message, call in {
        "num_tags must be positive": lambda: CRF(0),
        "backend must be one of": lambda: CRF(2, backend="gpu"),
        "constraints must be": lambda: CRF(2, constraints=constraints_for(["O"])),
        "reduction must be one of": lambda: crf(*inputs, reduction="max"),
        "3-dimensional": lambda: crf.decode(emissions[0]),
        "expected 4 tags": lambda: crf(emissions[..., :3], tags),
        "tags shape": lambda: crf(emissions, tags[:2]),
        "mask shape": lambda: crf(emissions, tags, mask[:, :2]),
        "tags must be integers": lambda: crf(emissions, tags.float()),
        "allowed shape": lambda: crf.marginal_loss(emissions, mask),
    }.items():
        with pytest.raises(ValueError, match=message):
            call()


def test_parameters_start_small_and_reset():
    crf = CRF(30)
    before = crf.transitions.clone()
    crf.reset_parameters()
    assert not torch.equal(before, crf.transitions)
    assert all(0.05 < tensor.abs().max() <= 0.1 for tensor in crf.parameters())


@pytest.mark.slow
def test_opcheck(inputs):
    emissions, tags, mask = inputs
    chain = CRF(4).constrained_parameters()
    for gold in (tags, None):
        assert set(
            torch.library.opcheck(torch.ops.nercrf.expectations, (emissions, gold, mask, *chain, "auto")).values()
        ) == {"SUCCESS"}
    detached = [tensor.detach() for tensor in (emissions, mask, *chain)]
    assert set(torch.library.opcheck(torch.ops.nercrf.best_paths, (*detached, "auto")).values()) == {"SUCCESS"}


def test_first_and_second_derivatives(inputs):
    crf, (emissions, tags, mask) = CRF(4).double(), inputs

    def loss(emissions, *parameters):
        return torch.func.functional_call(
            crf, dict(zip(crf.state_dict(), parameters, strict=True)), (emissions, tags, mask)
        )

    arguments = (emissions.double(), *crf.parameters())
    assert torch.autograd.gradcheck(loss, arguments)
    assert torch.autograd.gradgradcheck(loss, arguments, fast_mode=True)


@pytest.mark.slow
def test_compiles_as_one_graph(inputs):
    emissions, tags, mask = inputs
    crf = CRF(4, constraints=([True] * 4, torch.ones(4, 4), [True] * 4))

    def model(emissions):
        allowed = torch.arange(4) <= tags[..., None]
        return crf(2 * emissions, tags, mask) + crf.marginal_loss(emissions, allowed, mask), crf.decode_tensor(
            emissions, mask
        )

    results = [network(emissions) for network in (model, torch.compile(model, fullgraph=True))]
    assert_close(*results)
    assert_close(*(torch.autograd.grad(loss, [emissions, *crf.parameters()]) for loss, _ in results))


def test_threads_give_the_same_answer_and_survive_a_fork():
    torch.manual_seed(0)
    crf, emissions = CRF(40), torch.randn(16, 200, 40)
    expected = crf.decode(emissions), crf.marginals(emissions)
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    torch.set_num_threads(2)
    try:
        assert crf.decode(emissions) == expected[0]
        assert torch.equal(crf.marginals(emissions), expected[1])
        child = context.Process(target=lambda: results.put(crf.decode(emissions)), daemon=True)
        child.start()
        assert results.get(timeout=60) == expected[0]
    finally:
        torch.set_num_threads(1)


def test_stands_alone_and_works_with_nowhere_to_cache(python):
    """Limiting numba to a locator that never applies is what a read-only install with no home looks like."""
    script = (
        "import sys, torch, nercrf; print(nercrf.CRF(2).decode(torch.eye(2)[None] * 9), 'transformers' in sys.modules)"
    )
    environment = os.environ | {"NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
    assert python("-c", script, env=environment).strip() == "[[0, 1]] False"


def test_kernels_are_cached_on_disk(inputs):
    CRF(4).decode(inputs[0])
    folder = Path(os.environ.get("NUMBA_CACHE_DIR") or Path(nercrf.__file__).parent)
    assert list(folder.rglob("viterbi.best_paths*.nbi"))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_auto_checks_triton_and_falls_back(monkeypatch):
    pytest.importorskip("triton")
    from nercrf.crf import gpu

    check, device = (
        backends.checked_triton.__wrapped__,
        torch.device("cuda" if torch.cuda.is_available() else "cpu"),
    )
    assert check(device, torch.float32, 5) is gpu
    monkeypatch.setattr(gpu, "best_paths", lambda *given: reference.best_paths(*given).flip(1))
    with pytest.warns(UserWarning, match="failed their check"):
        assert check(device, torch.float32, 5) is reference


def test_a_named_backend_never_falls_back():
    with pytest.raises(ValueError, match="triton back end"):
        CRF(200, backend="triton").decode(torch.zeros(1, 1, 200))


def test_every_kernel_launches_through_tritons_launcher_on_a100_and_h100(python):
    pytest.importorskip("triton")
    environment = {key: value for key, value in os.environ.items() if key != "TRITON_INTERPRET"}
    launches = json.loads(python(Path(__file__).with_name("launch_triton.py"), env=environment))
    kernels, capabilities, programs, binary_sizes = zip(*launches, strict=True)
    assert kernels == ("forward", "backward", "best_paths") * 6
    assert (set(capabilities), set(programs)) == ({80, 90}, {3})
    assert min(binary_sizes) > 1000
