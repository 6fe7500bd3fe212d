"""One suite for every back end, anchored to the enumeration of all paths."""

import itertools
import math
from collections import Counter
from importlib.util import find_spec
from types import SimpleNamespace

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

from nercrf import CRF, constraints_for

pytestmark = pytest.mark.filterwarnings(
    "ignore::RuntimeWarning"
)  # Triton's interpreter is NumPy, which warns of log(0).
BIO = constraints_for(["O", "B-PER", "I-PER"])


@pytest.fixture(params=["reference", "cpu", "triton"])
def backend(request):
    if request.param == "triton" and not find_spec("triton"):
        pytest.skip("triton is not installed")
    with torch.device("cuda" if request.param == "triton" and torch.cuda.is_available() else "cpu"):
        yield request.param


def layer(backend, size, constraints=None, **parameters):
    crf = CRF(size, constraints=constraints, backend=backend)
    crf.load_state_dict(
        {
            name: torch.tensor(parameters[name]) if name in parameters else 0 * tensor
            for name, tensor in crf.state_dict().items()
        }
    )
    return crf


def random_case(seed, backend):
    """Holes, constraints, allowed tags, both layouts and both dtypes. Tag 0 is always legal, so a path exists."""
    torch.manual_seed(seed)
    batch, length, size, is_time_first, is_double, is_constrained, scale = (
        int(torch.randint(top, ())) for top in (3, 4, 3, 2, 2, 2, 3)
    )
    batch, length, size, dtype = (
        batch + 1,
        length + 1,
        size + 1,
        torch.float64 if is_double else torch.float32,
    )
    legal = [torch.rand(shape) > 0.4 * is_constrained for shape in ((size,), (size, size), (size,))]
    legal[0][0] = legal[1][0, 0] = legal[2][0] = True
    crf = CRF(size, not is_time_first, constraints=legal if is_constrained else None, backend=backend).to(dtype)
    crf.load_state_dict({name: torch.randn_like(tensor) for name, tensor in crf.state_dict().items()})
    allowed = (torch.rand(batch, length, size) > 0.4) | (torch.arange(size) == 0)
    return SimpleNamespace(
        crf=crf,
        emissions=((1, 5, 60)[scale] * torch.randn(batch, length, size, dtype=dtype)).requires_grad_(),
        mask=torch.rand(batch, length) > 0.25,
        allowed=allowed,
        legal=legal,
        layout=(lambda tensor: tensor.transpose(0, 1)) if is_time_first else (lambda tensor: tensor),
        close={
            "atol": 1e-8 if is_double else 3e-4,
            "rtol": 1e-8 if is_double else 1e-4,
            "check_dtype": False,
        },
    )


def enumerate_paths(case, row, *, restricted=False):
    """Every legal path of a row, with its score in float64."""
    crf, (may_start, may_follow, may_end) = case.crf, case.legal
    emissions, allowed = case.emissions[row, case.mask[row]].double(), case.allowed[row, case.mask[row]]
    if not len(emissions):
        return [()], sum(tensor.sum() for tensor in (case.emissions, *crf.parameters())).double()[None] * 0
    paths, scores = [], []
    for path in itertools.product(range(crf.num_tags), repeat=len(emissions)):
        steps = list(itertools.pairwise(path))
        if not (may_start[path[0]] and may_end[path[-1]] and all(may_follow[step] for step in steps)):
            continue
        if not restricted or all(allowed[index, tag] for index, tag in enumerate(path)):
            moves = [
                crf.start_transitions[path[0]],
                crf.end_transitions[path[-1]],
                *(crf.transitions[step] for step in steps),
            ]
            paths.append(path)
            scores.append(torch.stack(moves).double().sum() + emissions[range(len(path)), list(path)].sum())
    return paths, torch.stack(scores)


def assert_same_with_gradients(case, actual, expected):
    weights, inputs = torch.randn_like(actual), [case.emissions, *case.crf.parameters()]
    assert actual.dtype == case.emissions.dtype
    assert_close(actual, expected, **case.close)
    gradients = [
        torch.autograd.grad((tensor * weights).sum(), inputs, materialize_grads=True, retain_graph=True)
        for tensor in (actual, expected)
    ]
    assert_close(*gradients, **case.close)


def seeded(test):
    return settings(max_examples=25)(given(seed=st.integers(0, 10**6))(test))


@seeded
def test_loss_and_path_score(backend, seed):
    case = random_case(seed, backend)
    tags, scores, partitions = torch.full(case.mask.shape, -100), [], []
    for row, active in enumerate(case.mask):
        paths, path_scores = enumerate_paths(case, row)
        gold = int(torch.randint(len(paths), ()))
        tags[row, active] = torch.tensor(paths[gold], dtype=torch.long)
        scores.append(path_scores[gold])
        partitions.append(path_scores.logsumexp(0))
    arguments = [case.layout(tensor) for tensor in (case.emissions, tags, case.mask)]
    losses = torch.stack(partitions) - torch.stack(scores)
    assert_same_with_gradients(case, case.crf(*arguments, reduction="none"), losses)
    assert_same_with_gradients(case, case.crf.path_score(*arguments), torch.stack(scores))
    for reduction, divisor in (
        ("sum", 1),
        ("mean", len(losses)),
        ("token_mean", max(1, int(case.mask.sum()))),
    ):
        assert_close(case.crf(*arguments, reduction=reduction), losses.sum() / divisor, **case.close)


@seeded
def test_partition_marginals_entropy_and_partial_labels(backend, seed):
    case = random_case(seed, backend)
    crf, (emissions, mask, allowed) = case.crf, map(case.layout, (case.emissions, case.mask, case.allowed))
    free, held, entropies, marginals = [], [], [], []
    for row, active in enumerate(case.mask):
        paths, scores = enumerate_paths(case, row, restricted=True)
        free.append(enumerate_paths(case, row)[1].logsumexp(0))
        held.append(scores.logsumexp(0))
        entropies.append(-(scores.softmax(0) * scores.log_softmax(0)).sum())
        indicators = torch.zeros(len(paths), *case.emissions.shape[1:], dtype=torch.float64)
        indicators[:, active] = torch.eye(crf.num_tags, dtype=torch.float64)[torch.tensor(paths, dtype=torch.long)]
        marginals.append((scores.softmax(0)[:, None, None] * indicators).sum(0))
    assert_same_with_gradients(case, crf.log_partition(emissions, mask), torch.stack(free))
    assert_same_with_gradients(
        case, crf.marginal_loss(emissions, allowed, mask, "none"), torch.stack(free) - torch.stack(held)
    )
    assert_same_with_gradients(
        case, case.layout(crf.marginals(emissions, mask, allowed=allowed)), torch.stack(marginals)
    )
    assert_same_with_gradients(case, crf.entropy(emissions, mask, allowed=allowed), torch.stack(entropies))


@seeded
def test_best_paths(backend, seed):
    case = random_case(seed, backend)
    emissions, mask, allowed = map(case.layout, (case.emissions, case.mask, case.allowed))
    decoded, padded = (
        case.crf.decode(emissions, mask, allowed=allowed),
        case.layout(case.crf.decode_tensor(emissions, mask, allowed=allowed)),
    )
    assert (padded[~case.mask] == -100).all()
    for row, ranked in enumerate(case.crf.n_best(emissions, 5, mask, allowed=allowed)):
        paths, scores = enumerate_paths(case, row, restricted=True)
        order = scores.argsort(descending=True)[:5].tolist()
        assert decoded[row] == padded[row, case.mask[row]].tolist() == list(paths[order[0]])
        assert [path for path, _ in ranked] == [list(paths[index]) for index in order]
        assert [probability for _, probability in ranked] == pytest.approx(scores.softmax(0)[order].tolist(), abs=1e-6)


@seeded
def test_span_probability(backend, seed):
    case = random_case(seed, backend)
    start, size = int(torch.randint(2, ())), case.crf.num_tags
    before, after, *tags = torch.randint(size, (3 + seed % 2,)).tolist()
    stop, expected = start + len(tags), []
    for row in range(len(case.mask)):
        paths, scores = enumerate_paths(case, row)
        holds = [
            list(path[start:stop]) == tags and path[:start][-1:] != (before,) and path[stop : stop + 1] != (after,)
            for path in paths
        ]
        expected.append((scores.softmax(0) * torch.tensor(holds)).sum())
    actual = case.crf.span_probability(
        case.layout(case.emissions),
        start,
        tags,
        case.layout(case.mask),
        not_preceded_by=[before],
        not_followed_by=[after],
    )
    assert_close(actual, torch.stack(expected), **case.close)


@pytest.mark.parametrize("seed", range(8))
def test_samples_follow_the_distribution(seed):
    case, draws = random_case(seed, "auto"), 4000
    samples = case.crf.sample(
        case.layout(case.emissions), draws, case.layout(case.mask), allowed=case.layout(case.allowed)
    )
    samples = samples if case.crf.batch_first else samples.transpose(1, 2)
    assert (samples[:, ~case.mask] == -100).all()
    for row, active in enumerate(case.mask):
        paths, scores = enumerate_paths(case, row, restricted=True)
        counts = Counter(map(tuple, samples[:, row, active].tolist()))
        assert set(counts) <= set(paths)
        assert [counts[path] / draws for path in paths] == pytest.approx(scores.softmax(0).tolist(), abs=0.03)


def loss_and_gradients(crf, emissions, tags, mask=None):
    emissions = emissions.detach().requires_grad_()
    loss = crf(emissions, tags, mask, reduction="none")
    return [
        tensor.cpu() for tensor in (loss.detach(), *torch.autograd.grad(loss.sum(), [emissions, *crf.parameters()]))
    ]


def assert_as_float64(crf, emissions, tags, mask=None, tolerance=1e-3):
    exact = CRF(crf.num_tags, backend="reference").double()
    exact.load_state_dict(crf.state_dict())
    exact.allowed_steps = crf.allowed_steps
    actual, expected = (
        loss_and_gradients(crf, emissions, tags, mask),
        loss_and_gradients(exact, emissions.double(), tags, mask),
    )
    assert all(tensor.isfinite().all() for tensor in actual)
    assert_close(actual, expected, atol=tolerance, rtol=1e-4, check_dtype=False)
    assert crf.decode(emissions, mask) == exact.decode(emissions.double(), mask)


@pytest.mark.parametrize("size", [8, 9, 17, 73, 90])
def test_every_row_width_agrees_with_float64(backend, size):
    torch.manual_seed(size)
    assert_as_float64(
        CRF(size, backend=backend),
        4 * torch.randn(3, 20, size),
        torch.randint(size, (3, 20)),
        torch.rand(3, 20) > 0.2,
    )


@seeded
def test_underflow_never_shows(seed):
    """Far-apart scores in chains that cannot switch tags, where a path that underflows early may win in the end."""
    torch.manual_seed(seed)
    crf = CRF(3, constraints=([True] * 3, torch.eye(3) + (torch.rand(3, 3) > 0.8), [True] * 3), backend="cpu")
    assert_as_float64(crf, (3 + seed % 30) * torch.randn(8, 60, 3), torch.zeros(8, 60, dtype=torch.long))


def test_holes_empty_rows_and_left_padding(backend):
    crf, emissions = CRF(2, backend=backend), torch.randn(1, 5, 2).expand(2, 5, 2)
    labels = torch.tensor([[-100, 1, -100, 0, -100], [-100] * 5])
    compact = crf(emissions[:1, [1, 3]], torch.tensor([[1, 0]])).item()
    for mask in (None, labels != -100, (labels != -100).long(), (labels != -100).float()):
        assert crf(emissions, labels, mask, reduction="none").tolist() == pytest.approx([compact, 0], abs=1e-6)
    assert crf.decode(emissions, labels != -100) == [crf.decode(emissions[:1, [1, 3]])[0], []]
    left, right = (crf(emissions[:1, order], labels[:1, order]).item() for order in ([0, 2, 4, 1, 3], [1, 3, 0, 2, 4]))
    assert left == pytest.approx(right, abs=1e-6)


def test_one_transition_bridges_a_hole(backend):
    crf = layer(backend, 2, transitions=[[0.0, 0], [5, 0]], end_transitions=[0.0, 5])
    assert crf(torch.zeros(1, 3, 2), torch.tensor([[0, 1, 0]]), torch.tensor([[1, 0, 1]])).item() == pytest.approx(
        6.10, abs=0.005
    )


@pytest.mark.parametrize("how", ["emissions", "autocast", "to"])
def test_float32_inside(backend, how):
    crf, tags = layer(backend, 3), torch.arange(512)[None] % 3
    if how == "to":
        torch.nn.Sequential(crf).to(torch.bfloat16)
    with torch.autocast(tags.device.type, torch.bfloat16, enabled=how == "autocast"):
        loss = crf(3 * torch.eye(3, dtype=torch.bfloat16)[tags], tags)
    assert (loss.dtype, crf.transitions.dtype, loss.item()) == (
        torch.float32,
        torch.float32,
        pytest.approx(48.60, abs=0.005),
    )


def test_infinities(backend):
    never = -math.inf
    crf = layer(
        backend,
        3,
        transitions=[[0, 0, never], [0, never, never], [0, 0, never]],
        start_transitions=[0, 0, never],
    )
    emissions = torch.tensor([[[0, 0, 0], [math.nan, never, math.inf], [0, 0, 0], [0, never, 0]]])
    loss, *gradients = loss_and_gradients(crf, emissions, torch.tensor([[1, -100, 0, 0]]))
    assert loss.item() == pytest.approx(math.log(3))  # O O O, O B O and B O O
    assert all(tensor.isfinite().all() for tensor in gradients)
    assert not gradients[0][0, 1].any()


def test_forbidden_leader_and_huge_scores(backend):
    torch.manual_seed(0)
    crf, emissions, tags = (
        CRF(3, constraints=BIO, backend=backend),
        torch.randn(2, 12, 3),
        torch.randint(2, (2, 12)),
    )
    assert_as_float64(crf, emissions * 1e4, tags)
    emissions[:, 0, 2] += 1000
    assert_as_float64(crf, emissions, tags)


def test_long_sequences_keep_their_gradients(backend):
    torch.manual_seed(0)
    # The interpreter takes milliseconds for each position.
    length = 1000 if backend == "triton" and not torch.cuda.is_available() else 10_000
    crf, emissions, tags = (
        CRF(5, backend=backend),
        3 * torch.randn(1, length, 5),
        torch.randint(5, (1, length)),
    )
    exact = CRF(5).double()
    exact.load_state_dict(crf.state_dict())
    actual, expected = (
        loss_and_gradients(crf, emissions, tags),
        loss_and_gradients(exact, emissions.double(), tags),
    )
    assert_close(actual[:2], expected[:2], atol=1e-4, rtol=1e-6, check_dtype=False)


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ([0, 0, 2], "sequence 1, position 2: the constraints forbid going from tag 0 to tag 2"),
        ([2, 0, 0], "sequence 1, position 0: the constraints forbid starting with tag 2"),
        ([0, 3, 0], "sequence 1, position 1: tag 3 is out of range"),
        ([0, -100, 0], "sequence 1, position 1: tag -100 is out of range"),
    ],
)
def test_bad_paths_are_located(backend, path, message):
    crf = CRF(3, constraints=BIO, backend=backend)
    for method in (crf, crf.path_score):
        with pytest.raises(ValueError, match=message):
            method(torch.zeros(2, 3, 3), torch.tensor([[0, 0, 0], path]), torch.ones(2, 3))


def test_a_sequence_with_no_path_is_an_error(backend):
    crf, emissions = CRF(3, constraints=BIO, backend=backend), torch.zeros(2, 2, 3)
    allowed = torch.tensor([[[1, 1, 1]] * 2, [[1, 0, 0], [0, 0, 1]]])
    assert crf.decode_tensor(emissions, allowed=allowed)[1].tolist() == [-1, -1]
    assert crf.log_partition(emissions, allowed=allowed)[1] == -math.inf
    for call in (
        crf.decode,
        crf.sample,
        crf.marginal_loss,
        lambda *given, **options: crf.n_best(*given, 2, **options),
    ):
        with pytest.raises(ValueError, match="sequence 1 has no path"):
            call(emissions, allowed=allowed)


def test_nan_reaches_the_loss_and_stops_decoding(backend):
    crf, emissions = CRF(3, backend=backend), torch.zeros(2, 3, 3)
    emissions[1, 1, 2] = math.nan
    assert crf(emissions, torch.zeros(2, 3, dtype=torch.long), reduction="none").isnan().tolist() == [
        False,
        True,
    ]
    with pytest.raises(ValueError, match="sequence 1"):
        crf.decode(emissions)


@pytest.mark.parametrize("shape", [(0, 4), (2, 0)])
def test_empty_batches(backend, shape):
    crf, emissions = CRF(3, backend=backend), torch.zeros(*shape, 3)
    assert crf(emissions, torch.zeros(shape, dtype=torch.long)).item() == 0
    assert crf.decode(emissions) == [[]] * shape[0]
