"""A few processor instructions that Numba does not offer."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

BLOCK_ROWS, BLOCK_COLUMNS = 9, 16
LINE_BYTES = 64  # Of the processor's cache.
_INT32, _INT64 = ir.IntType(32), ir.IntType(64)
intrinsic: Any = extending.intrinsic  # Callers leave out the first argument.
Lowering = tuple[Any, Callable[..., Any]]


def _address(context: Any, builder: Any, array_type: Any, array: Any, at: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [at]), cgutils.voidptr_t)


def _size(context: Any, array_type: Any) -> int:
    return int(context.get_abi_sizeof(context.get_data_type(array_type.dtype)))


@intrinsic
def prefetch(typing: Any, array: Any, at: Any) -> Lowering:
    """Start loading array[at] into the cache, so that the misses of a loop overlap."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        start, size = _address(context, builder, array, *arguments), _size(context, array)
        straddles = LINE_BYTES % size > 0
        for offset in [*range(0, size, LINE_BYTES), *[size - 1] * straddles]:
            builder.call(function, [builder.gep(start, [_INT64(offset)]), _INT32(0), _INT32(3), _INT32(1)])

    return types.void(array, types.intp), lower


@intrinsic
def slide(typing: Any, array: Any, source: Any, target: Any, count: Any) -> Lowering:
    """Move `count` elements within an array. The two ranges may overlap."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        old, new = (_address(context, builder, array, arguments[0], at) for at in arguments[1:3])
        cgutils.raw_memmove(builder, new, old, arguments[3], _size(context, array))

    return types.void(array, types.intp, types.intp, types.intp), lower


@intrinsic
def clear_range(typing: Any, array: Any, start: Any, count: Any) -> Lowering:
    """Set `count` elements to zero, from array[start] on."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        size = builder.mul(arguments[2], _INT64(_size(context, array)))
        cgutils.memset(builder, _address(context, builder, array, *arguments[:2]), size, 0)

    return types.void(array, types.intp, types.intp), lower


@intrinsic
def store_word(typing: Any, array: Any, at: Any, word: Any) -> Lowering:
    """Write eight bytes from array[at] on, the lowest first."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(_address(context, builder, array, *arguments[:2]), _INT64.as_pointer())
        builder.store(arguments[2], address, align=1)

    return types.void(array, types.intp, types.uint64), lower


@intrinsic
def load_word(typing: Any, array: Any, at: Any) -> Lowering:
    """The reverse of `store_word`."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.bitcast(_address(context, builder, array, *arguments), _INT64.as_pointer())
        return builder.load(address, align=1)

    return types.int64(array, types.intp), lower


@intrinsic
def multiply_block(
    typing: Any, out: Any, left: Any, width: Any, right: Any, stride: Any, terms: Any
) -> Lowering:
    """A block of a product of float32 matrices, whose sums stay in vector registers.

    out[row · stride + column] = Σ over t in `terms` of  left[row · width + t] · right[t · stride + column]
    """

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), BLOCK_COLUMNS)
        kind, name = ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{BLOCK_COLUMNS}f32"
        multiply_add = cgutils.get_or_insert_function(builder.module, kind, name)
        firsts = ir.VectorType(_INT32, BLOCK_COLUMNS)(None)

        def at(number: int, index: Any, kind: Any) -> Any:
            address = _address(context, builder, signature.args[number], arguments[number], index)
            return builder.bitcast(address, kind.as_pointer())

        totals = [cgutils.alloca_once_value(builder, vector(None)) for _ in range(BLOCK_ROWS)]
        with cgutils.for_range(
            builder, context.make_array(terms)(context, builder, arguments[5]).nitems
        ) as loop:
            term = builder.load(at(5, loop.index, _INT64))
            columns = builder.load(at(3, builder.mul(term, arguments[4]), vector), align=4)
            for row, total in enumerate(totals):
                index = builder.add(builder.mul(_INT64(row), arguments[2]), term)
                factor = builder.insert_element(
                    vector(None), builder.load(at(1, index, vector.element)), _INT32(0)
                )
                factors = builder.shuffle_vector(factor, factor, firsts)
                builder.store(builder.call(multiply_add, [factors, columns, builder.load(total)]), total)
        for row, total in enumerate(totals):
            builder.store(builder.load(total), at(0, builder.mul(_INT64(row), arguments[4]), vector), align=4)

    return types.void(out, left, types.intp, right, types.intp, terms), lower


@intrinsic
def leading_zeros(typing: Any, word: Any) -> Lowering:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctlz(arguments[0], cgutils.false_bit)

    return types.intp(types.uint64), lower


@intrinsic
def copy_bytes(typing: Any, target: Any, at: Any, source: Any, size: Any) -> Lowering:
    """target[at : at + size] = source[:size]. A constant size costs one or two instructions."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        start = _address(context, builder, source, arguments[2], _INT64(0))
        cgutils.raw_memcpy(
            builder, _address(context, builder, target, *arguments[:2]), start, arguments[3], 1
        )

    return types.void(target, types.intp, source, types.intp), lower


@intrinsic
def clear_record(typing: Any, record: Any) -> Lowering:
    """Set every field of a record to zero, so that nobody has to list them."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        cgutils.memset(builder, arguments[0], _INT64(record.size), 0)

    return types.void(record), lower


@intrinsic
def byte_of(typing: Any, record: Any, at: Any) -> Lowering:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(builder.gep(builder.bitcast(arguments[0], cgutils.voidptr_t), [arguments[1]]))

    return types.uint8(record, types.intp), lower
