"""Int8 weights and activations for an ONNX graph's large matrix products, and an int8 table of embeddings.

onnxruntime's own dynamic quantisation gives a whole batch one scale, so a text's entities would depend on what
shares its batch, and one outlier would coarsen every piece. Here each piece has its own scale.

Most of int8's error comes from a few channels that are huge in every piece, after each layer norm. They would set the
scale for all others. So an input's usual value is taken off first, and its product is added exactly, as a bias.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from nercrf.chain.rows import Floats
from nercrf.tagging.onnx_engine import open_session

Example = Mapping[str, NDArray[Any]]
# Without VNNI, x86 adds two products of uint8 and int8 in sixteen bits, which full-range weights can overflow.
_LARGEST_WEIGHT = 63
_SHRINKING_WORTH_A_STEP = 0.7
_CONSTANTS = {
    "int8/last_axis": np.array([-1]),
    "int8/least": np.float32(1e-12),
    "int8/step": np.float32(1 / 127),
    "int8/zero": np.uint8(128),
}


def _quantized_rows(source: str) -> list[onnx.NodeProto]:
    """`source`/bytes, which times `source`/peak / 127 is about `source`."""
    return [
        helper.make_node("Abs", [source], [f"{source}/size"]),
        helper.make_node("ReduceMax", [f"{source}/size", "int8/last_axis"], [f"{source}/largest"]),
        helper.make_node("Max", [f"{source}/largest", "int8/least"], [f"{source}/peak"]),
        helper.make_node("Reciprocal", [f"{source}/peak"], [f"{source}/inverse"]),
        helper.make_node("Mul", [source, f"{source}/inverse"], [f"{source}/unit"]),
        helper.make_node("QuantizeLinear", [f"{source}/unit", "int8/step", "int8/zero"], [f"{source}/bytes"]),
    ]


def _quantized_weights(weights: onnx.TensorProto, *, by_row: bool = False) -> list[onnx.TensorProto]:
    values = numpy_helper.to_array(weights)
    scales = np.abs(values).max(int(by_row), keepdims=by_row).clip(1e-12) / (127 if by_row else _LARGEST_WEIGHT)
    return [
        numpy_helper.from_array(np.round(values / scales).astype(np.int8), f"{weights.name}/bytes"),
        numpy_helper.from_array(scales.astype(np.float32), f"{weights.name}/scales"),
    ]


def _quantized_product(node: onnx.NodeProto) -> list[onnx.NodeProto]:
    (source, weights), (target,) = node.input, node.output
    inputs = [f"{source}/bytes", f"{weights}/bytes", "int8/step", f"{weights}/scales", "int8/zero"]
    return [
        helper.make_node("MatMulIntegerToFloat", inputs, [f"{target}/unit_product"], domain="com.microsoft"),
        helper.make_node("Mul", [f"{target}/unit_product", f"{source}/peak"], [target]),
    ]


def _quantized_lookup(node: onnx.NodeProto) -> list[onnx.NodeProto]:
    (table, ids), (target,) = node.input, node.output
    return [
        helper.make_node("Gather", [f"{table}/bytes", ids], [f"{target}/bytes"]),
        helper.make_node("Gather", [f"{table}/scales", ids], [f"{target}/scales"]),
        helper.make_node("Cast", [f"{target}/bytes"], [f"{target}/steps"], to=onnx.TensorProto.FLOAT),
        helper.make_node("Mul", [f"{target}/steps", f"{target}/scales"], [target]),
    ]


def _projection(graph: onnx.GraphProto) -> list[str]:
    """The output of the last product."""
    return [node.output[0] for node in graph.node if node.op_type == "MatMul"][-1:]


def _usual_values(path: Path, sources: Sequence[str], example: Example) -> dict[str, Floats]:
    """The mean of each channel on the example, for the inputs whose peaks are far lower without it."""
    model = onnx.load(path, load_external_data=False)
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in sources)
    probe = path.with_name(f"probe-{path.name}")
    probe.write_bytes(model.SerializeToString())
    try:
        results = open_session(probe, threads=0).run(list(sources), dict(example))
    finally:
        probe.unlink()
    means = {}
    for name, values in zip(sources, results, strict=True):
        rows = values.reshape(-1, values.shape[-1])
        mean = rows.mean(0)
        if np.abs(rows - mean).max(1).mean() < _SHRINKING_WORTH_A_STEP * np.abs(rows).max(1).mean():
            means[name] = mean
    return means


def _centred(graph: onnx.GraphProto, targets: set[str], means: Mapping[str, Floats]) -> list[onnx.NodeProto]:
    """The nodes, with each such product's input less its mean. The graph gains the constants for that."""
    stored = {tensor.name: tensor for tensor in graph.initializer}
    readers = defaultdict[str, list[onnx.NodeProto]](list)
    for node in graph.node:
        for name in node.input:
            readers[name].append(node)

    def constant(name: str, values: Floats) -> str:
        graph.initializer.append(numpy_helper.from_array(values.astype(np.float32), name))
        return name

    nodes = []
    done = set()
    for node in graph.node:
        source = node.input[0] if node.output[0] in targets else ""
        if source not in means:
            nodes.append(node)
            continue
        if source not in done:
            mean = constant(f"{source}/mean", means[source])
            nodes.append(helper.make_node("Sub", [source, mean], [f"{source}/centred"]))
            done.add(source)
        target = node.output[0]
        shift = means[source] @ numpy_helper.to_array(stored[node.input[1]])
        node.input[0] = f"{source}/centred"
        nodes.append(node)
        reader, *others = readers[target]
        if not others and reader.op_type == "Add" and reader.input[1] in stored:
            reader.input[1] = constant(f"{target}/bias", shift + numpy_helper.to_array(stored[reader.input[1]]))
        else:
            node.output[0] = f"{target}/centred"
            targets.add(node.output[0])
            targets.remove(target)
            nodes.append(helper.make_node("Add", [node.output[0], constant(f"{target}/bias", shift)], [target]))
    return nodes


def quantize(path: Path, example: Example) -> None:
    """Rewrite the graph in place. The projection to tags stays in float32. `example` is an input with no padding."""
    model = onnx.load(path)
    graph = model.graph
    stored = {tensor.name: tensor for tensor in graph.initializer}
    products = [
        node
        for node in graph.node
        if node.op_type == "MatMul" and node.input[1] in stored and len(stored[node.input[1]].dims) == 2
    ]
    # A nested model's projection is itself a product of two stored matrices.
    targets = {node.output[0] for node in products if node.input[0] not in stored} - set(_projection(graph))
    sources = sorted({node.input[0] for node in products if node.output[0] in targets})
    centred = _centred(graph, targets, _usual_values(path, sources, example))
    stored = {tensor.name: tensor for tensor in graph.initializer}
    nodes, done = [], set()
    for node in centred:
        if node.op_type == "Gather" and node.input[0] in stored and node.input[1] == "input_ids":
            stored |= {array.name: array for array in _quantized_weights(stored[node.input[0]], by_row=True)}
            nodes += _quantized_lookup(node)
            continue
        if node.output[0] not in targets:
            nodes.append(node)
            continue
        source, weights = node.input
        nodes += ([] if source in done else _quantized_rows(source)) + _quantized_product(node)
        if weights not in done:
            stored |= {tensor.name: tensor for tensor in _quantized_weights(stored[weights])}
        done |= {source, weights}
    stored |= {name: numpy_helper.from_array(np.asarray(value), name) for name, value in _CONSTANTS.items()}
    used = {name for node in nodes for name in node.input}
    rebuilt = helper.make_graph(
        nodes,
        graph.name,
        graph.input,
        graph.output,
        [stored[name] for name in stored if name in used],
        value_info=graph.value_info,
    )
    opsets = [*model.opset_import, helper.make_opsetid("com.microsoft", 1)]
    data_file = path.with_name(f"{path.name}.data")
    was_large = data_file.exists()  # A single file holds at most 2 GB.
    data_file.unlink(missing_ok=True)
    onnx.save(
        helper.make_model(rebuilt, opset_imports=opsets, ir_version=model.ir_version),
        path,
        save_as_external_data=was_large,
        location=data_file.name,
    )
