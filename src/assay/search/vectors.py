"""Pointers and short vectors for kernels. Numba has neither; LLVM maps them to any processor.

`+`, `-`, `*`, `/` and `abs` work lane by lane, and are never fused or reordered.
"""

# mypy: disable-error-code="no-untyped-call, attr-defined"

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing import templates
from numba.extending import lower_builtin, models, register_model

from assay.search.decorators import instruction

I8, I16, I32, I64 = (ir.IntType(bits) for bits in (8, 16, 32, 64))


class Vector(types.Type):
    def __init__(self, element: Any, count: int) -> None:
        self.element, self.count = element, count
        super().__init__(f"{element}x{count}")


class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.element).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.count))


register_model(Vector)(_VectorModel)


def emit_call(builder: Any, name: str, returns: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def emit_shuffle(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    lanes = list(lanes)
    return builder.shuffle_vector(first, second, ir.VectorType(I32, len(lanes))(lanes))


def emit_splat(builder: Any, value: Any, count: int) -> Any:
    one = builder.insert_element(ir.VectorType(value.type, 1)(ir.Undefined), value, I32(0))
    return emit_shuffle(builder, one, one, [0] * count)


def emit_load(builder: Any, pointer: Any, offset: Any, kind: Any) -> Any:
    place = builder.bitcast(builder.gep(pointer, [offset]), kind.as_pointer())
    return builder.load(place, align=1, typ=kind)


def emit_store(builder: Any, pointer: Any, offset: Any, value: Any) -> None:
    place = builder.bitcast(builder.gep(pointer, [offset]), value.type.as_pointer())
    builder.store(value, place, align=1)


def _emit_math(builder: Any, name: str, *vectors: Any) -> Any:
    kind = vectors[0].type
    overload = f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}"
    return emit_call(builder, overload, kind, *vectors)


def _emit_larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _emit_smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _define_operator(function: Any, arity: int, emit: Callable[..., Any]) -> None:
    class Template(templates.AbstractTemplate):
        def generic(self, args: Any, kws: Any) -> Any:
            return args[0](*args) if isinstance(args[0], Vector) and len(set(args)) == 1 else None

    templates.infer_global(function)(Template)
    lower_builtin(function, *[Vector] * arity)(lambda _, builder, __, args: emit(builder, *args))


for _operator in (operator.add, operator.iadd):
    _define_operator(_operator, 2, ir.IRBuilder.fadd)
_define_operator(operator.sub, 2, ir.IRBuilder.fsub)
_define_operator(operator.mul, 2, ir.IRBuilder.fmul)
_define_operator(operator.truediv, 2, ir.IRBuilder.fdiv)
_define_operator(abs, 1, lambda builder, vector: _emit_math(builder, "fabs", vector))


@instruction
def larger(_: Any, a: Any, b: Any) -> Any:
    return a(a, b), lambda _, builder, __, args: _emit_larger(builder, *args)


@instruction
def smaller(_: Any, a: Any, b: Any) -> Any:
    return a(a, b), lambda _, builder, __, args: _emit_smaller(builder, *args)


@instruction
def rounded(_: Any, a: Any) -> Any:
    return a(a), lambda _, builder, __, args: _emit_math(builder, "rint", *args)


@instruction
def root(_: Any, a: Any) -> Any:
    return a(a), lambda _, builder, __, args: _emit_math(builder, "sqrt", *args)


@instruction
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, fused where the processor can: for bounds, never for a reported distance."""
    return a(a, b, c), lambda _, builder, __, args: _emit_math(builder, "fmuladd", *args)


@instruction
def where_positive(_: Any, test: Any, yes: Any, no: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", args[0], args[0].type(None)), *args[1:])

    return yes(test, yes, no), emit


def _reduction(combine: Callable[..., Any]) -> Any:
    """Fold the upper half of the lanes onto the lower half until one is left."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = args[0]
        while half := vector.type.count // 2:
            low = emit_shuffle(builder, vector, vector, range(half))
            high = emit_shuffle(builder, vector, vector, range(half, 2 * half))
            vector = combine(builder, low, high)
        return builder.extract_element(vector, I32(0))

    return instruction(lambda _, vector: (vector.element(vector), emit))


total = _reduction(ir.IRBuilder.fadd)
largest = _reduction(_emit_larger)


@instruction
def splat(_: Any, value: Any, count: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit_splat(builder, args[0], count.literal_value)

    return Vector(value, count.literal_value)(value, count), emit


@instruction
def convert(_: Any, vector: Any, element: Any) -> Any:
    """Signed integers or floats to floats, or whole floats to integers, which wrap."""
    result = Vector(element.instance_type, vector.count)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = context.get_value_type(result)
        if isinstance(vector.element, types.Integer):
            return builder.sitofp(args[0], kind)
        if isinstance(result.element, types.Integer):
            return builder.trunc(builder.fptosi(args[0], ir.VectorType(I32, kind.count)), kind)
        resize = builder.fpext if result.element == types.float64 else builder.fptrunc
        return resize(args[0], kind)

    return result(vector, element), emit


def _start(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.Array):
        return context.make_array(kind)(context, builder, value).data
    return value


@instruction
def at(_: Any, array: Any, offset: Any) -> Any:
    """A pointer to an element of a C-ordered array, or further along from a pointer."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.gep(_start(context, builder, array, args[0]), [args[1]])

    return types.CPointer(array.dtype)(array, types.intp), emit


@instruction
def address_of(_: Any, pointer: Any) -> Any:
    return types.int64(pointer), lambda _, builder, __, args: builder.ptrtoint(args[0], I64)


@instruction
def pointer_to(_: Any, address: Any, element: Any) -> Any:
    result = types.CPointer(element.instance_type)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], context.get_value_type(result))

    return result(types.int64, element), emit


@instruction
def load(_: Any, array: Any, offset: Any, count: Any) -> Any:
    result = Vector(array.dtype, count.literal_value)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start = _start(context, builder, array, args[0])
        return emit_load(builder, start, args[1], context.get_value_type(result))

    return result(array, types.intp, count), emit


@instruction
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        emit_store(builder, _start(context, builder, array, args[0]), args[1], args[2])

    return types.void(array, types.intp, vector), emit


@instruction
def prefetch(_: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        place = builder.inttoptr(args[0], I8.as_pointer())
        emit_call(builder, "llvm.prefetch.p0", ir.VoidType(), place, I32(0), I32(2), I32(1))

    return types.void(types.int64), emit


@instruction
def call(_: Any, address: Any, arguments: Any) -> Any:
    """Call a `c_function` that returns a float64."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = cgutils.unpack_tuple(builder, args[1])
        function = ir.FunctionType(ir.DoubleType(), [value.type for value in values])
        return builder.call(builder.inttoptr(args[0], function.as_pointer()), values)

    return types.float64(types.int64, arguments), emit


@instruction
def lane(_: Any, vector: Any, index: Any) -> Any:
    signature = vector.element(vector, types.intp)
    return signature, lambda _, builder, __, args: builder.extract_element(*args)


@instruction
def reread(_: Any, vector: Any, element: Any) -> Any:
    """The same bits, as lanes of another integer type."""
    count = vector.count * vector.element.bitwidth // element.instance_type.bitwidth
    result = Vector(element.instance_type, count)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(result))

    return result(vector, element), emit


@instruction
def doubled_pairs(_: Any, vector: Any) -> Any:
    """a b c d becomes a b a b c d c d."""
    lanes = [pair + i for pair in range(0, vector.count, 2) for i in (0, 1, 0, 1)]
    signature = Vector(vector.element, len(lanes))(vector)
    return signature, lambda _, builder, __, args: emit_shuffle(builder, args[0], args[0], lanes)


@instruction
def mask_up_to(_: Any, scores: Any, lowest: Any, span: Any) -> Any:
    """A bit for each of 64 uint16 values: is it from `lowest` to `lowest + span`?"""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = emit_load(builder, args[0], I64(0), ir.VectorType(I16, 64))
        low, most = (emit_splat(builder, builder.trunc(value, I16), 64) for value in args[1:])
        return builder.bitcast(builder.icmp_unsigned("<=", builder.sub(values, low), most), I64)

    return types.int64(scores, types.int64, types.int64), emit


@instruction
def any_up_to(_: Any, scores: Any, top: Any) -> Any:
    """Is one of 64 uint16 values at most `top`? This takes half the work of a mask."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.VectorType(I16, 16)
        least = emit_load(builder, args[0], I64(0), kind)
        for start in (16, 32, 48):
            more = emit_load(builder, args[0], I64(start), kind)
            least = emit_call(builder, "llvm.umin.v16i16", kind, least, more)
        hits = builder.icmp_unsigned(
            "<=", least, emit_splat(builder, builder.trunc(args[1], I16), 16)
        )
        return builder.icmp_unsigned("!=", builder.bitcast(hits, I16), I16(0))

    return types.boolean(scores, types.int64), emit


@instruction
def count_bits(_: Any, mask: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, args: builder.ctpop(args[0])


@instruction
def lowest_bit(_: Any, mask: Any) -> Any:
    """Its place, or 64 if there is none."""
    defined = ir.IntType(1)(0)
    return types.int64(types.int64), lambda _, builder, __, args: builder.cttz(args[0], defined)


@instruction
def mask_under_line(_: Any, scores: Any, values: Any, slope: Any, base: Any, least: Any) -> Any:
    """A bit for each of 64 uint16 scores: is it at most `slope * value + base`, or `least`?"""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.VectorType(ir.FloatType(), 64)
        found = builder.uitofp(emit_load(builder, args[0], I64(0), ir.VectorType(I16, 64)), kind)
        slopes, bases, floors = (emit_splat(builder, value, 64) for value in args[2:])
        places = emit_load(builder, args[1], I64(0), kind)
        line = _emit_larger(builder, _emit_math(builder, "fmuladd", places, slopes, bases), floors)
        return builder.bitcast(builder.fcmp_ordered("<=", found, line), I64)

    return types.int64(scores, values, *[types.float32] * 3), emit


@instruction
def byte_products(_: Any, first: Any, second: Any, count: Any) -> Any:
    """The dot product of the int8 values at two addresses. `count` is a multiple of 32."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide, narrow = ir.VectorType(I32, 32), ir.VectorType(I8, 32)
        starts = [builder.inttoptr(address, I8.as_pointer()) for address in args[:2]]
        sums = cgutils.alloca_once_value(builder, ir.VectorType(I32, 16)(None))
        with cgutils.for_range_slice(builder, I64(0), args[2], I64(32)) as (at, _):
            codes = (builder.sext(emit_load(builder, p, at, narrow), wide) for p in starts)
            products = builder.mul(*codes)
            # Adding neighbouring products is one instruction with the multiplication.
            even, odd = (emit_shuffle(builder, products, products, range(i, 32, 2)) for i in (0, 1))
            builder.store(builder.add(builder.load(sums), builder.add(even, odd)), sums)
        return emit_call(builder, "llvm.vector.reduce.add.v16i32", I32, builder.load(sums))

    return types.int32(*[types.int64] * 3), emit


@instruction
def is_taken(_: Any, lock: Any) -> Any:
    """Take an int32 lock if it is free, and say whether another thread had it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        before = builder.atomic_rmw("xchg", args[0], I32(1), "acquire")
        return builder.icmp_unsigned("!=", before, I32(0))

    return types.boolean(lock), emit


@instruction
def release(_: Any, lock: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store_atomic(I32(0), args[0], "release", 4)

    return types.void(lock), emit


@instruction
def totals_of_fours(_: Any, vector: Any) -> Any:
    """The sum of each run of four lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums = args[0]
        for count in (vector.count, vector.count // 2):
            sums = builder.fadd(
                *(emit_shuffle(builder, sums, sums, range(i, count, 2)) for i in (0, 1))
            )
        return sums

    return Vector(vector.element, vector.count // 4)(vector), emit


@instruction
def repeated(_: Any, vector: Any, times: Any) -> Any:
    lanes = list(range(vector.count)) * times.literal_value
    signature = Vector(vector.element, len(lanes))(vector, times)
    return signature, lambda _, builder, __, args: emit_shuffle(builder, args[0], args[0], lanes)


@instruction
def moved_up(_: Any, before: Any, vector: Any) -> Any:
    """Each lane moves up one, and the first is the last of `before`."""
    lanes = range(vector.count - 1, 2 * vector.count - 1)
    signature = vector(before, vector)
    return signature, lambda _, builder, __, args: emit_shuffle(builder, args[0], args[1], lanes)


@instruction
def mask_at_most(_: Any, a: Any, b: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<=", *args), ir.IntType(a.count))
        return builder.zext(bits, I64)

    return types.int64(a, b), emit
