"""A numba type for LANES floats at once.

numba's vectoriser keeps a recurrence's running values in memory. These stay in registers, and
LLVM splits them over whatever vector units the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types

LANES = 16
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_BITS = ir.VectorType(ir.IntType(64), LANES)
# A float is a sign, 11 bits of exponent plus a bias, and 52 bits of fraction.
_FRACTION_BITS, _BIAS = 52, 1023
# Added to this, a small whole number stands in the lowest bits.
_WHOLE = 2.0**_FRACTION_BITS


class _LanesType(types.Type):
    pass


_LANES = _LanesType("lanes")


@extending.register_model(_LanesType)
class _LanesModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _instruction(result: Any, emit: Callable[..., Any], *arguments: Any) -> tuple[Any, Any]:
    """The signature and code generator that `intrinsic` wants."""
    return result(*arguments), lambda context, builder, _, values: emit(context, builder, *values)


def _address(context: Any, builder: Any, kind: Any, array: Any, row: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    start = builder.gep(data, [builder.mul(row, row.type(LANES))])
    return builder.bitcast(start, _VECTOR.as_pointer())


@extending.intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """A row of a C-contiguous array whose last axis is the lanes, counting all other axes."""

    def emit(context: Any, builder: Any, *place: Any) -> Any:
        return builder.load(_address(context, builder, array, *place), align=8)

    return _instruction(_LANES, emit, array, types.intp)


@extending.intrinsic
def store(_: Any, array: Any, row: Any, lanes: Any) -> Any:
    """The reverse of `load`."""

    def emit(context: Any, builder: Any, target: Any, number: Any, value: Any) -> Any:
        builder.store(value, _address(context, builder, array, target, number), align=8)
        return context.get_dummy_value()

    return _instruction(types.void, emit, array, types.intp, lanes)


@extending.intrinsic
def spread(_: Any, number: Any) -> Any:
    """One number in every lane."""

    def emit(context: Any, builder: Any, value: Any) -> Any:
        first = builder.insert_element(_VECTOR(ir.Undefined), value, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _instruction(_LANES, emit, types.float64)


@extending.intrinsic
def if_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """In each lane, `then` if a < b, else `otherwise`."""

    def emit(context: Any, builder: Any, *lanes: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *lanes[:2]), *lanes[2:])

    return _instruction(_LANES, emit, a, b, then, otherwise)


@extending.intrinsic
def all_above(_: Any, a: Any, b: Any) -> Any:
    """Whether a > b in every lane."""

    def emit(context: Any, builder: Any, *lanes: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">", *lanes), ir.IntType(LANES))
        return builder.icmp_unsigned("==", bits, bits.type(-1))

    return _instruction(types.boolean, emit, a, b)


def _call(builder: Any, name: str, *lanes: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * len(lanes))
    function = builder.module.declare_intrinsic(f"llvm.{name}.v{LANES}f64", fnty=kind)
    return builder.call(function, lanes)


@extending.intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """A * b + c, in one instruction where the processor has it."""
    return _instruction(_LANES, lambda _, builder, *abc: _call(builder, "fmuladd", *abc), a, b, c)


@extending.intrinsic
def rounded(_: Any, a: Any) -> Any:
    """The nearest whole numbers."""
    return _instruction(_LANES, lambda _, builder, lanes: _call(builder, "rint", lanes), a)


@extending.intrinsic
def power_of_two(_: Any, whole: Any) -> Any:
    """2 to the power of whole numbers up to 1023; below -1022 it is 0."""

    def emit(context: Any, builder: Any, lanes: Any) -> Any:
        least = _VECTOR(-_BIAS)
        lanes = builder.select(builder.fcmp_ordered(">", lanes, least), lanes, least)
        bits = builder.bitcast(builder.fadd(lanes, _VECTOR(_WHOLE + _BIAS)), _BITS)
        return builder.bitcast(builder.shl(bits, _BITS(_FRACTION_BITS)), _VECTOR)

    return _instruction(_LANES, emit, whole)


@extending.intrinsic
def exponent(_: Any, positive: Any) -> Any:
    """The whole part of the logarithm to base 2."""

    def emit(context: Any, builder: Any, lanes: Any) -> Any:
        biased = builder.lshr(builder.bitcast(lanes, _BITS), _BITS(_FRACTION_BITS))
        bits = builder.or_(biased, builder.bitcast(_VECTOR(_WHOLE), _BITS))
        return builder.fsub(builder.bitcast(bits, _VECTOR), _VECTOR(_WHOLE + _BIAS))

    return _instruction(_LANES, emit, positive)


@extending.intrinsic
def mantissa(_: Any, positive: Any) -> Any:
    """What remains, from 1 to 2, after dividing by 2 to the power of `exponent`."""

    def emit(context: Any, builder: Any, lanes: Any) -> Any:
        fraction = builder.and_(builder.bitcast(lanes, _BITS), _BITS(2**_FRACTION_BITS - 1))
        return builder.bitcast(builder.or_(fraction, _BITS(_BIAS << _FRACTION_BITS)), _VECTOR)

    return _instruction(_LANES, emit, positive)


def _overload(function: Any, name: str) -> None:
    @extending.intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return _instruction(_LANES, lambda _, builder, *ab: getattr(builder, name)(*ab), a, b)

    extending.overload(function, strict=False)(
        lambda a, b: (lambda a, b: apply(a, b)) if a == b == _LANES else None
    )


_overload(operator.add, "fadd")
_overload(operator.sub, "fsub")
_overload(operator.mul, "fmul")
_overload(operator.truediv, "fdiv")
