"""The two parts of a CUDA team that plain Python can't express, in numba-cuda's extension API."""

from typing import Any

from llvmlite import ir
from numba.cuda import cgutils, nvvmutils, types
from numba.cuda.core.imputils import RefType, iternext_impl
from numba.cuda.extending import intrinsic, lower_builtin, models, register_model

BYTES_PER_WARP = 8  # of shared memory
SHARED_SPACE = 3  # its number among NVVM's address spaces


@intrinsic
def shared_cells(typing_context: Any, cell: Any) -> Any:
    """The shared memory that the launch supplies, as cells of this value's type.

    numba-cuda links a routine in once for each caller, so its own shared arrays would clash.
    """
    pointer = types.CPointer(cell)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        module, name = builder.module, "gpufs_shared"
        if name not in module.globals:
            memory = ir.GlobalVariable(module, ir.ArrayType(ir.IntType(64), 0), name, SHARED_SPACE)
            memory.linkage, memory.align = "external", BYTES_PER_WARP
        return builder.addrspacecast(module.globals[name], context.get_value_type(pointer))

    return pointer(cell), build


class Dealt(types.SimpleIteratorType):
    """One lane's indices. Unlike a `range`'s, the compiler knows that none is negative.

    It can then step through an array by a pointer, which halves the instructions of most loops.
    """

    def __init__(self) -> None:
        super().__init__("gpufs.Dealt", types.int64)


@register_model(Dealt)
class _DealtModel(models.StructModel):
    def __init__(self, manager: Any, kind: Dealt) -> None:
        index = types.EphemeralPointer(types.int64)
        members = [("index", index), ("stop", types.int64), ("step", types.int64)]
        super().__init__(manager, kind, members)


def dealing(n_lanes: int, in_step: bool) -> Any:
    """`kernels.share`, or `kernels.in_step`, for a team of this size."""

    def deal(typing_context: Any, n: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            thread = nvvmutils.call_sreg(builder, "tid.x")
            lane = builder.zext(thread, ir.IntType(64))
            dealt = cgutils.create_struct_proxy(Dealt())(context, builder)
            dealt.index = cgutils.alloca_once_value(builder, lane)
            dealt.stop = builder.add(args[0], lane) if in_step else args[0]
            dealt.step = ir.Constant(lane.type, n_lanes)
            return dealt._getvalue()

        return Dealt()(types.int64), build

    return intrinsic(deal)


@lower_builtin("iternext", Dealt)
@iternext_impl(RefType.UNTRACKED)
def _next(context: Any, builder: Any, signature: Any, args: Any, result: Any) -> None:
    dealt = cgutils.create_struct_proxy(Dealt())(context, builder, args[0])
    index = builder.load(dealt.index)
    result.set_valid(builder.icmp_signed("<", index, dealt.stop))
    result.yield_(index)
    builder.store(builder.add(index, dealt.step, flags=["nuw", "nsw"]), dealt.index)
