"""A 256-bit vector type for numba. LLVM lowers it to AVX2, NEON or scalar code, depending on the CPU."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

VECTOR_BYTES = 32

_LLVM_WORD = ir.IntType(64)
_LLVM_VECTOR = ir.VectorType(_LLVM_WORD, 4)


class BitVector(types.Type):
    def __init__(self) -> None:
        super().__init__(name="BitVector")


_BIT_VECTOR = BitVector()


@register_model(BitVector)
class _BitVectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: BitVector) -> None:
        super().__init__(manager, numba_type, _LLVM_VECTOR)


def _define_unary_intrinsic(result_type: Any, argument_type: Any, emit_code: Callable[..., Any]) -> Any:
    def define_intrinsic(typing_context: Any, value: Any) -> Any:
        return result_type(argument_type), lambda context, builder, signature, values: emit_code(
            builder, *values
        )

    return intrinsic(define_intrinsic)


def _define_binary_intrinsic(
    result_type: Any, left_type: Any, right_type: Any, emit_code: Callable[..., Any]
) -> Any:
    def define_intrinsic(typing_context: Any, left: Any, right: Any) -> Any:
        return result_type(left_type, right_type), lambda context, builder, signature, values: emit_code(
            builder, *values
        )

    return intrinsic(define_intrinsic)


def _emit_call(builder: Any, name: str, result_type: Any, vector: Any) -> Any:
    function = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(result_type, [_LLVM_VECTOR]), name
    )
    return builder.call(function, [vector])


def _emit_load(builder: Any, address: Any) -> Any:
    return builder.load(builder.inttoptr(address, _LLVM_VECTOR.as_pointer()), align=8)


def _emit_store(builder: Any, address: Any, vector: Any) -> Any:
    builder.store(vector, builder.inttoptr(address, _LLVM_VECTOR.as_pointer()), align=8)
    return vector


def _emit_popcount(builder: Any, vector: Any) -> Any:
    counts = _emit_call(builder, "llvm.ctpop.v4i64", _LLVM_VECTOR, vector)
    return _emit_call(builder, "llvm.vector.reduce.add.v4i64", _LLVM_WORD, counts)


def _emit_nonzero(builder: Any, vector: Any) -> Any:
    return builder.icmp_unsigned(
        "!=", _emit_call(builder, "llvm.vector.reduce.or.v4i64", _LLVM_WORD, vector), _LLVM_WORD(0)
    )


def _emit_shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    """Permute the words of `vector` by `order`; index 4 selects a zero word."""
    return builder.shuffle_vector(vector, _LLVM_VECTOR(None), ir.VectorType(ir.IntType(32), 4)(order))


def _emit_fold(builder: Any, vector: Any) -> Any:
    for order in ([1, 0, 3, 2], [2, 3, 0, 1]):
        vector = builder.or_(vector, _emit_shuffle(builder, vector, order))
    return vector


def _emit_prefix_or(builder: Any, vector: Any) -> Any:
    for order in ([4, 0, 1, 2], [4, 4, 0, 1]):
        vector = builder.or_(vector, _emit_shuffle(builder, vector, order))
    return _emit_shuffle(builder, vector, [4, 0, 1, 2])


@intrinsic
def make_zero_vector(typing_context: Any) -> Any:
    return _BIT_VECTOR(), lambda context, builder, signature, values: _LLVM_VECTOR(None)


load_vector = _define_unary_intrinsic(_BIT_VECTOR, types.int64, _emit_load)
load_word = _define_unary_intrinsic(
    types.int64,
    types.int64,
    lambda builder, address: builder.load(builder.inttoptr(address, _LLVM_WORD.as_pointer())),
)
find_lowest_bit = _define_unary_intrinsic(
    types.int64, types.uint64, lambda builder, word: builder.cttz(word, ir.IntType(1)(0))
)
# Returns the stored vector.
store_vector = _define_binary_intrinsic(_BIT_VECTOR, types.int64, _BIT_VECTOR, _emit_store)
count_bits = _define_unary_intrinsic(types.int64, _BIT_VECTOR, _emit_popcount)
is_nonzero = _define_unary_intrinsic(types.boolean, _BIT_VECTOR, _emit_nonzero)
invert_bits = _define_unary_intrinsic(_BIT_VECTOR, _BIT_VECTOR, ir.IRBuilder.not_)
# Sets each of the four words to the bitwise OR of all four.
fold_words = _define_unary_intrinsic(_BIT_VECTOR, _BIT_VECTOR, _emit_fold)
# Sets each word to the bitwise OR of the preceding words.
compute_prefix_or = _define_unary_intrinsic(_BIT_VECTOR, _BIT_VECTOR, _emit_prefix_or)
# left & ~right
clear_bits = _define_binary_intrinsic(
    _BIT_VECTOR,
    _BIT_VECTOR,
    _BIT_VECTOR,
    lambda builder, left, right: builder.and_(left, builder.not_(right)),
)


def _define_operator(operator_function: Callable[..., Any], emit_code: Callable[..., Any]) -> None:
    instruction = _define_binary_intrinsic(_BIT_VECTOR, _BIT_VECTOR, _BIT_VECTOR, emit_code)

    @overload(operator_function, jit_options={"forceinline": True})
    def select_implementation(left: Any, right: Any) -> Any:
        def apply_operator(left: Any, right: Any) -> Any:
            return instruction(left, right)

        return apply_operator if left == right == _BIT_VECTOR else None


_define_operator(operator.and_, ir.IRBuilder.and_)
_define_operator(operator.or_, ir.IRBuilder.or_)
_define_operator(operator.xor, ir.IRBuilder.xor)
