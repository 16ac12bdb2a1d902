"""A `Network` as an ONNX file, and back."""

from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from ...kernels.network import Activation, Branch, Conv, Dense, Network
from ...kernels.shapes import check_network, classes

OUTPUT = "probabilities"
_OPSET, _IR_VERSION = 17, 8  # old enough for every TensorRT 10 and ONNX Runtime 1.13
_OPERATORS = {"relu": "Relu", "sigmoid": "Sigmoid", "tanh": "Tanh"}
_ACTIVATIONS: dict[str, Activation] = {"Relu": "relu", "Sigmoid": "sigmoid", "Tanh": "tanh"}


def to_onnx(network: Network) -> bytes:
    """The network with a dynamic batch, inputs named as its branches, and the output `probabilities`.

    Raises ValueError if the layers do not fit together.
    """
    return _model(network).SerializeToString()


def from_onnx(content: bytes) -> Network:
    """The network that `to_onnx` wrote. Raises ValueError, saying why, for any other bytes."""
    try:
        model = onnx.ModelProto.FromString(content)
    except DecodeError:
        raise ValueError("the network is not an ONNX file") from None
    try:
        network = _read(model.graph)
    except (KeyError, IndexError, TypeError) as error:
        raise ValueError(f"the ONNX graph is not one that aeromon writes (at {error})") from None
    # TensorRT runs the file and the other backends run what was read from it. Writing that out again
    # proves that they are the same network: no node, wire or attribute was overlooked.
    again = _model(network)
    if again.graph != model.graph or again.opset_import != model.opset_import or model.functions:
        raise ValueError("the ONNX graph is not one that aeromon writes")
    return network


def _model(network: Network) -> onnx.ModelProto:
    check_network(network)
    nodes: list[onnx.NodeProto] = []
    weights: list[onnx.TensorProto] = []

    def add(operator: str, *inputs: str, **attributes: Any) -> str:
        name = OUTPUT if operator == "Softmax" else f"{operator}_{len(nodes)}"
        nodes.append(helper.make_node(operator, inputs, [name], name=f"node_{len(nodes)}", **attributes))
        return name

    def add_layer(operator: str, x: str, layer: Conv | Dense, **attributes: Any) -> str:
        names = f"weight_{len(nodes)}", f"bias_{len(nodes)}"
        for name, values in zip(names, (layer.weight, layer.bias), strict=True):
            weights.append(numpy_helper.from_array(np.ascontiguousarray(values, np.float32), name))
        x = add(operator, x, *names, **attributes)
        return x if layer.activation == "none" else add(_OPERATORS[layer.activation], x)

    flattened = []
    for branch in network.branches:
        x, axes = branch.name, len(branch.shape) - 1
        for conv in branch.convs:
            kernel, pads = conv.weight.shape[2:], [conv.padding] * 2 * axes
            x = add_layer("Conv", x, conv, kernel_shape=kernel, strides=[conv.stride] * axes, pads=pads)
            if conv.pool > 1:
                pool = [conv.pool] * axes
                x = add("MaxPool", x, kernel_shape=pool, strides=pool, ceil_mode=1)
        flattened.append(add("Flatten", add("GlobalAveragePool", x) if branch.average else x, axis=1))
    x = add("Concat", *flattened, axis=1) if len(flattened) > 1 else flattened[0]
    for dense in network.head:
        x = add_layer("Gemm", x, dense, transB=1)
    add("Softmax", x, axis=1)

    def declare(name: str, shape: tuple[int, ...]) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", *map(int, shape)])

    shapes = {branch.name: branch.shape for branch in network.branches}
    inputs = [declare(name, shape) for name, shape in shapes.items()]
    graph = helper.make_graph(nodes, "aeromon", inputs, [declare(OUTPUT, (classes(network),))], weights)
    opsets = [helper.make_opsetid("", _OPSET)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="aeromon")


def _array(tensor: onnx.TensorProto) -> NDArray[np.float32]:
    if tensor.data_location == onnx.TensorProto.EXTERNAL:
        raise ValueError(f"ONNX weights {tensor.name!r} lie in another file; a bundle must hold its own")
    if tensor.data_type != onnx.TensorProto.FLOAT:
        raise ValueError(f"ONNX weights {tensor.name!r} are not float32")
    return numpy_helper.to_array(tensor)


def _read(graph: onnx.GraphProto) -> Network:
    arrays = {tensor.name: _array(tensor) for tensor in graph.initializer}
    shapes = {x.name: tuple(dim.dim_value for dim in x.type.tensor_type.shape.dim[1:]) for x in graph.input}
    branches: list[Branch] = []
    head: list[Dense] = []
    layers: list[dict[str, Any]] = []  # the fields of each layer since the last branch ended
    name, average = "", False
    for node in graph.node:
        attributes = {attribute.name: attribute.ints for attribute in node.attribute}
        name = node.input[0] if node.input and node.input[0] in shapes else name
        if node.op_type in ("Conv", "Gemm"):
            weight, bias = arrays[node.input[1]], arrays[node.input[2]]
            layers.append({"weight": weight, "bias": bias, "activation": "none"})
            if node.op_type == "Conv":
                layers[-1].update(stride=attributes["strides"][0], padding=attributes["pads"][0], pool=1)
        elif node.op_type in _ACTIVATIONS:
            layers[-1]["activation"] = _ACTIVATIONS[node.op_type]
        elif node.op_type == "MaxPool":
            layers[-1]["pool"] = attributes["strides"][0]
        elif node.op_type == "GlobalAveragePool":
            average = True
        elif node.op_type == "Flatten":
            branches.append(Branch(name, shapes[name], tuple(Conv(**layer) for layer in layers), average))
            layers, average = [], False
        elif node.op_type == "Softmax":
            head = [Dense(**layer) for layer in layers]
        elif node.op_type != "Concat":
            raise ValueError(f"aeromon cannot run the ONNX operator {node.op_type!r}")
    return Network(tuple(branches), tuple(head))
