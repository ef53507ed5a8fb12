"""A model as an ONNX graph."""

import json
from typing import Any

import numpy as np

from backscope.errors import extra
from backscope.interop.plain import Model, described_columns, network_of, plain_layers
from backscope.methods.arithmetic import LARGEST_EXPONENT, Number, Symbol, clipped

# For an activation that runtimes lack in float64: the operators that spell out its formula.
_OPERATORS = {"add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div", "less": "Less"}
_OPERATORS |= {"where": "Where", "magnitude": "Abs", "sqrt": "Sqrt", "log": "Log", "exp": "Exp"}
_OPSET, _IR_VERSION = 17, 8  # old enough for any runtime in use


def to_onnx(model: Model) -> Any:
    """`model`, a run, network or fitted line, as an ONNX ModelProto.

    The input "x" is (rows, inputs) in float64: float32 could not hold an x near 1e9. The output
    "y" is (rows, outputs). A classifier has a second output, "label".

    >>> import backscope as bs
    >>> onnx.save(bs.to_onnx(bs.example("xor")), "xor.onnx")  # doctest: +SKIP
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

    def write(operation: str, *operands: Number) -> Number:
        if operation == "fma":
            return operands[0] * operands[1] + operands[2]
        if operation == "exp_parts":
            return write("exp", clipped(operands[0], LARGEST_EXPONENT)), 0.0
        names = (each.value if isinstance(each, Symbol) else constant(each) for each in operands)
        return Symbol(write, node(_OPERATORS[operation], *names))

    def port(name: str, kind: int, *columns: int) -> Any:
        return onnx.helper.make_tensor_value_info(name, kind, ["rows", *columns])

    values = "x"
    for weights, biases, activation in plain_layers(model):
        values = node("Gemm", values, constant(weights), constant(biases), transB=1)
        if activation.onnx:
            values = node(activation.onnx, values)
        else:
            values = activation(Symbol(write, values))[0].value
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
    nodes, constants = _needed(nodes, constants, {each.name for each in outputs})
    inputs = [port("x", double, network.sizes[0])]
    graph = onnx.helper.make_graph(nodes, "backscope", inputs, outputs, constants)
    opsets = [onnx.helper.make_opsetid("", _OPSET)]
    made = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
    names = {key: json.dumps(value) for key, value in described_columns(model).items()}
    onnx.helper.set_model_props(made, names)
    return made


def _needed(nodes: list[Any], constants: list[Any], names: set[str]) -> tuple[list[Any], list[Any]]:
    """Without what the outputs of these `names` do not depend on, such as a formula's slope."""
    for node in reversed(nodes):
        if node.output[0] in names:
            names.update(node.input)
    return [n for n in nodes if n.output[0] in names], [c for c in constants if c.name in names]
