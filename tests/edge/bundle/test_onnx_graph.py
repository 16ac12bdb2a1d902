import contextlib

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose

from aeromon.edge.bundle.onnx_graph import from_onnx, to_onnx
from aeromon.kernels.network import Branch, Conv, Dense, Network
from tests import reference
from tests.kernels.cases import random_network, samples
from tests.kernels.tools import need

SHAPES = {"line": (3, 23), "image": (2, 7, 10)}
SMALL = Network(
    (Branch("x", (1, 8), (Conv(np.ones((2, 1, 3), np.float32), np.ones(2, np.float32), "relu"),)),),
    (Dense(np.ones((2, 6), np.float32), np.ones(2, np.float32), "none"),),
)


@pytest.mark.parametrize("seed", range(30))
def test_onnx_runtime_and_the_network_read_back_both_match_the_reference(seed):
    rng = np.random.default_rng(seed)
    network = random_network(rng, SHAPES)
    content = to_onnx(network)
    onnx.checker.check_model(content, full_check=True)
    inputs = {branch.name: samples(rng, (1 + seed % 3, *branch.shape)) for branch in network.branches}
    expected = reference.classify(network, inputs)
    session = need("onnxruntime").InferenceSession(content)
    assert_allclose(session.run(["probabilities"], inputs)[0], expected, atol=1e-5)
    assert_allclose(reference.classify(from_onnx(content), inputs), expected, atol=0)


def _external(graph):
    graph.initializer[0].data_location = onnx.TensorProto.EXTERNAL
    graph.initializer[0].external_data.add(key="location", value="weights.bin")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (_external, "another file"),
        (lambda g: setattr(g.node[1], "op_type", "Elu"), "operator 'Elu'"),
        (lambda g: setattr(g.initializer[0], "data_type", onnx.TensorProto.INT32), "not float32"),
        (lambda g: g.node[0].attribute.append(onnx.helper.make_attribute("dilations", [2])), "not one that"),
        (lambda g: g.node[2].input.__setitem__(0, g.node[0].output[0]), "not one that"),
        (lambda g: g.initializer.pop(), "not one that"),
        (lambda g: setattr(g.input[0].type.tensor_type.shape.dim[2], "dim_value", 80), "dense layer 1"),
        (lambda g: g.Clear(), "no input"),
    ],
)
def test_any_other_graph_is_refused_with_the_reason(change, message):
    model = onnx.load_from_string(to_onnx(SMALL))
    change(model.graph)
    with pytest.raises(ValueError, match=message):
        from_onnx(model.SerializeToString())


def test_a_damaged_byte_raises_nothing_but_value_error():
    content, refused = to_onnx(SMALL), 0
    for at in range(len(content)):
        for bit in (0x01, 0x10, 0x80):
            refused += 1
            with contextlib.suppress(ValueError):
                from_onnx(content[:at] + bytes([content[at] ^ bit]) + content[at + 1 :])
                refused -= 1
    assert refused > 2 * len(content)  # the rest fall in the weights, which the self-test covers
