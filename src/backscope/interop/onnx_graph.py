"""A model as an ONNX graph."""

import json
from typing import Any

import numpy as np

from backscope.engine.activations import LEAK
from backscope.errors import extra
from backscope.interop.plain import Model, network_of, plain_layers, to_dict

_OPERATORS = {
    "relu": "Relu",
    "sigmoid": "Sigmoid",
    "tanh": "Tanh",
    "sine": "Sin",
    "softmax": "Softmax",
}
_OPSET, _IR_VERSION = 17, 8  # old enough for any runtime in use


def to_onnx(model: Model) -> Any:
    """The input "x" is (rows, inputs) in float64: float32 could not hold an x near 1e9.

    The output "y" is (rows, outputs). A classifier has a second output, "label".
    """
    onnx, network = extra("onnx", "onnx"), network_of(model)
    nodes, constants = list[Any](), list[Any]()

    def constant(value: Any) -> str:
        constants.append(onnx.numpy_helper.from_array(np.asarray(value), f"c{len(constants)}"))
        return str(constants[-1].name)

    def node(operator: str, *inputs: str, name: str = "", **settings: Any) -> str:
        name = name or f"v{len(nodes)}"
        nodes.append(onnx.helper.make_node(operator, inputs, [name], **settings))
        return name

    def port(name: str, kind: int, *columns: int) -> Any:
        return onnx.helper.make_tensor_value_info(name, kind, ["rows", *columns])

    values = "x"
    for weights, biases, activation in plain_layers(model):
        values = node("Gemm", values, constant(weights), constant(biases), transB=1)
        if activation == "leaky-relu":  # runtimes have LeakyRelu for float32 only
            values = node("Max", values, node("Mul", values, constant(LEAK)))
        elif activation != "linear":
            values = node(_OPERATORS[activation], values)
    double = onnx.TensorProto.DOUBLE
    outputs = [port(node("Identity", values, name="y"), double, network.sizes[-1])]
    if network.classes:
        if network.sizes[-1] == 1:
            values = node("Concat", node("Sub", constant(1.0), values), values, axis=1)
        are_text = isinstance(network.classes[0], str)
        labels = constant(np.array(network.classes, object if are_text else None))
        kind = constants[-1].data_type
        places = node("ArgMax", values, axis=1, keepdims=0)
        outputs.append(port(node("Gather", labels, places, name="label"), kind))
    inputs = [port("x", double, network.sizes[0])]
    graph = onnx.helper.make_graph(nodes, "backscope", inputs, outputs, constants)
    opsets = [onnx.helper.make_opsetid("", _OPSET)]
    made = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
    names = {key: json.dumps(value) for key, value in to_dict(model).items() if key != "layers"}
    onnx.helper.set_model_props(made, names)
    return made
