"""A float32 vector type for Numba kernels. LLVM maps it onto whatever registers the host has.

Arrays are flat, positions count floats, and nothing checks bounds. Numba notices a change only in a
kernel's own file, so after editing this one, `fetching.py`, `tiles.py` or `steps.py`,
delete the `*.nbi` files under `__pycache__`.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba.core import cgutils, codegen, config, types
from numba.extending import intrinsic, models, overload, register_model

FLOAT, INT, BYTE = ir.FloatType(), ir.IntType(32), ir.IntType(8)


def _register_width() -> int:
    features = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
    return 16 if "+avx512f" in features else 8 if "+avx" in features else 4


WIDTH = _register_width()


def padded(count: int, multiple: int = WIDTH) -> int:
    return -(-count // multiple) * multiple


class Lanes(types.Type):
    def __init__(self, count: int) -> None:
        self.count = count
        self.ir = ir.VectorType(FLOAT, count)
        super().__init__(f"Lanes({count})")


register_model(Lanes)(lambda manager, lanes: models.PrimitiveModel(manager, lanes, lanes.ir))


def _primitive(typer: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(prefer_literal=True)(typer))


def _address(context: Any, builder: Any, signature: Any, arguments: Any, pointee: Any) -> Any:
    assert signature.args[0].layout == "C"
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    position = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [position]), pointee.as_pointer())


def _llvm(builder: Any, name: str, result: Any, arguments: Any, **flags: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments, **flags)


@_primitive
def load(_: Any, array: Any, position: Any, count: Any) -> Any:
    """From float32, or from uint16 that holds its upper halves."""
    lanes = Lanes(count.literal_value)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        stored = ir.VectorType(context.get_data_type(array.dtype), lanes.count)
        values = builder.load(_address(context, builder, signature, arguments, stored), align=2, typ=stored)
        if array.dtype == types.float32:
            return values
        wide = ir.VectorType(INT, lanes.count)
        return builder.bitcast(builder.shl(builder.zext(values, wide), wide([16] * lanes.count)), lanes.ir)

    return lanes(array, position, count), emit


@_primitive
def store(_: Any, array: Any, position: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments, lanes.ir), align=4)

    return types.void(array, position, lanes), emit


@_primitive
def add_to(_: Any, array: Any, position: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _address(context, builder, signature, arguments, lanes.ir)
        builder.store(builder.fadd(builder.load(pointer, align=4, typ=lanes.ir), arguments[2]), pointer, align=4)

    return types.void(array, position, lanes), emit


@_primitive
def item(_: Any, array: Any, position: Any) -> Any:
    """`array[position]`, without the test for a negative position."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = context.get_data_type(array.dtype)
        return context.unpack_value(builder, array.dtype, _address(context, builder, signature, arguments, kind))

    return array.dtype(array, position), emit


@_primitive
def address(_: Any, array: Any, position: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ptrtoint(_address(context, builder, signature, arguments, BYTE), ir.IntType(64))

    return types.int64(array, position), emit


def _prefetcher(to_write: bool) -> Callable[..., Any]:
    @_primitive
    def prefetch(_: Any, address: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            pointer, into_level_2, as_data = builder.inttoptr(arguments[0], BYTE.as_pointer()), INT(2), INT(1)
            _llvm(builder, "llvm.prefetch.p0", ir.VoidType(), [pointer, INT(int(to_write)), into_level_2, as_data])

        return types.void(types.int64), emit

    return prefetch


prefetch, prefetch_to_write = _prefetcher(False), _prefetcher(True)


@_primitive
def broadcast(_: Any, value: Any, count: Any) -> Any:
    lanes = Lanes(count.literal_value)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(lanes.ir(ir.Undefined), arguments[0], INT(0))
        return builder.shuffle_vector(first, first, ir.VectorType(INT, lanes.count)(None))

    return lanes(types.float32, count), emit


@_primitive
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, in one instruction where the CPU has it."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _llvm(builder, f"llvm.fmuladd.v{a.count}f32", a.ir, arguments)

    return a(a, b, c), emit


@_primitive
def clip(_: Any, lanes: Any, low: Any, high: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value, low, high = arguments
        value = builder.select(builder.fcmp_ordered("<", value, low), low, value)
        return builder.select(builder.fcmp_ordered(">", value, high), high, value)

    return lanes(lanes, low, high), emit


@_primitive
def totals(_: Any, vectors: Any) -> Any:
    """The sum of each vector of a tuple, as the lanes of one. Folding them together shares the shuffles."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def pick(a: Any, b: Any, lanes: list[int]) -> Any:
            return builder.shuffle_vector(a, b, ir.VectorType(INT, len(lanes))(lanes))

        parts = cgutils.unpack_tuple(builder, arguments[0])
        run = vectors.dtype.count  # adjacent lanes that belong to one sum
        while len(parts) > 1 or run > 1:
            pairs = list(zip(parts[::2], parts[1::2], strict=False)) or [(parts[0], parts[0])]
            lanes = list(range(parts[0].type.count * min(len(parts), 2)))
            if run == 1:
                parts = [pick(a, b, lanes) for a, b in pairs]
                continue
            run //= 2
            low = [lane for lane in lanes if lane // run % 2 == 0]
            high = [lane + run for lane in low]
            parts = [builder.fadd(pick(a, b, low), pick(a, b, high)) for a, b in pairs]
        return parts[0]

    return Lanes(vectors.count)(vectors), emit


@_primitive
def total(_: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        name = f"llvm.vector.reduce.fadd.v{lanes.count}f32"
        return _llvm(builder, name, FLOAT, [FLOAT(-0.0), *arguments], fastmath=("reassoc",))

    return types.float32(lanes), emit


def _define(python_operator: Any, instruction: str) -> None:
    @_primitive
    def apply(_: Any, a: Any, b: Any) -> Any:
        return a(a, b), lambda context, builder, signature, values: getattr(builder, instruction)(*values)

    overload(python_operator)(lambda a, b: (lambda a, b: apply(a, b)) if isinstance(a, Lanes) and a == b else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
