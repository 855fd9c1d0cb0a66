"""Products of thin, strided matrices, which BLAS would spend longer copying than multiplying."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from radlore.core.kernels import kernel_for


def _block_of(count: int, columns: int) -> Callable[..., None]:
    """`multiply` for the block at (top, left), with its sums in registers, which numba cannot arrange unaided.

    In NumPy's terms: for each k, sums += a[rows, k, None] * b[k, left : left + columns].
    """
    vector, first_everywhere = ir.VectorType(ir.FloatType(), columns), ir.VectorType(cgutils.int32_t, columns)(None)

    def emit(context: Any, code: Any, signature: Any, given: Any) -> None:
        out, a, b = (context.make_array(signature.args[i])(context, code, given[i]) for i in range(3))
        (add, top, left), (height, depth), index = given[3:], cgutils.unpack_tuple(code, a.shape), cgutils.intp_t

        def at(matrix: Any, row: Any, column: Any, kind: Any = vector) -> Any:
            down, across = cgutils.unpack_tuple(code, matrix.strides)
            offset = code.add(code.mul(row, down), code.mul(column, across))
            return code.bitcast(code.gep(code.bitcast(matrix.data, cgutils.voidptr_t), [offset]), kind.as_pointer())

        # Rows past the last one repeat it.
        rows = [code.add(top, index(i)) for i in range(count)]
        rows = [code.select(code.icmp_signed("<", row, height), row, code.sub(height, index(1))) for row in rows]
        sums = [(row, cgutils.alloca_once_value(code, vector(None))) for row in rows]
        with code.if_then(add):
            for row, total in sums:
                code.store(code.load(at(out, row, left), align=4), total)
        with cgutils.for_range(code, depth) as k:
            line = code.load(at(b, k.index, left), align=4)
            for row, total in sums:
                factor = code.insert_element(vector(None), code.load(at(a, row, k.index, vector.element)), index(0))
                term = code.fmul(code.shuffle_vector(factor, factor, first_everywhere), line, flags=["contract"])
                code.store(code.fadd(code.load(total), term, flags=["contract"]), total)
        for row, total in sums:
            code.store(code.load(total), at(out, row, left), align=4)

    def typed(_context: Any, out: Any, a: Any, b: Any, add: Any, top: Any, left: Any) -> Any:
        return types.void(out, a, b, types.boolean, types.intp, types.intp), emit

    return intrinsic(typed)


# The largest fills 12 of AVX2's 16 registers with its sums.
_6x16, _4x16, _2x16, _6x8, _6x1 = (_block_of(*shape) for shape in [(6, 16), (4, 16), (2, 16), (6, 8), (6, 1)])


@kernel_for("void(f4[:, :], f4[:, :], f4[:, :], b1)")
def multiply(out: NDArray, a: NDArray, b: NDArray, add: bool) -> None:
    """out = a @ b or, with `add`, out += a @ b. Each row of `out` and of `b` must be contiguous."""
    height, width = out.shape
    for top in range(0, height, 6):
        for left in range(0, width - 15, 16):
            if height - top > 4:
                _6x16(out, a, b, add, top, left)
            elif height - top > 2:
                _4x16(out, a, b, add, top, left)
            else:
                _2x16(out, a, b, add, top, left)
        if width & 8:
            _6x8(out, a, b, add, top, width & -16)
        for left in range(width & -8, width):
            _6x1(out, a, b, add, top, left)
