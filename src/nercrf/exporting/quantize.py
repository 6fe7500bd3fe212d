"""Int8 weights and activations for an ONNX graph's large matrix products, and an int8 table of embeddings.

onnxruntime's own dynamic quantisation gives a whole batch one scale, so a text's entities would depend on what
shares its batch, and one outlier would coarsen every piece. Here each piece has its own scale.
"""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

# Without VNNI, x86 adds two products of uint8 and int8 in sixteen bits, which full-range weights can overflow.
_LARGEST_WEIGHT = 63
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


def quantize(path: Path) -> None:
    """Rewrite the graph in place. The projection to tags stays in float32."""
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
    nodes, done = [], set()
    for node in graph.node:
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
