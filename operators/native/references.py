"""Passes named tuples to a kernel's helpers by address.

Numba passes a tuple as all its numbers, seven for each array. A stage's state has thousands, so every
call of a helper would take long to compile. A reference has the same fields, and is one number.
"""

import functools
import hashlib
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_builtin, lower_getattr_generic
from numba.core.typing import templates
from numba.extending import models, register_model

from operators.native.intrinsics import Lowering, intrinsic


class Reference(types.Type):
    def __init__(self, target: Any) -> None:
        self.target, self.members = target, [*map(_member_type, target.types)]
        described = f"{target.instance_class.__module__} {target.fields} {self.members}"
        digest = hashlib.blake2b(described.encode(), digest_size=8).hexdigest()
        super().__init__(f"{target.instance_class.__name__}_{digest}")


def _member_type(kind: Any) -> Any:
    return Reference(kind) if isinstance(kind, types.BaseNamedTuple) else kind


@register_model(Reference)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Reference) -> None:
        super().__init__(manager, kind, cgutils.voidptr_t)


@intrinsic
def reference_to(typing: Any, target: Any) -> Lowering:
    """It holds until the function that made it returns. Its fields are read by name or constant index."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        copy = cgutils.alloca_once(builder, arguments[0].type)
        builder.store(arguments[0], copy)
        # Loads are marked invariant. With an address of unknown origin, none can move ahead of the store.
        hide = ir.FunctionType(cgutils.voidptr_t, [copy.type])
        return builder.asm(hide, "", "=r,0,~{memory}", [copy], side_effect=True)

    return Reference(target)(target), generate


@functools.cache
def _offset(context: Any, kind: Reference, number: int) -> int:
    members = context.get_value_type(kind.target).elements  # An array, if they are all of one type.
    return int(ir.LiteralStructType(members).get_element_offset(context.target_data, number))


def _member(context: Any, builder: Any, kind: Reference, address: Any, number: int) -> Any:
    member = builder.gep(address, [cgutils.int32_t(_offset(context, kind, number))], inbounds=True)
    if isinstance(kind.members[number], Reference):
        return member
    return _load(builder, builder.bitcast(member, context.get_value_type(kind.members[number]).as_pointer()))


def _load(builder: Any, address: Any) -> Any:
    """Number by number, each marked so that it can stay in a register while arrays are written."""
    kind = address.type.pointee
    if not isinstance(kind, ir.Aggregate):
        value = builder.load(address)
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value
    whole = ir.Constant(kind, ir.Undefined)
    for number in range(len(kind.elements)):
        part = _load(builder, cgutils.gep_inbounds(builder, address, 0, number))
        whole = builder.insert_value(whole, part, number)
    return whole


@templates.infer_getattr
class _Fields(templates.AttributeTemplate):
    key = Reference

    def generic_resolve(self, kind: Reference, name: str) -> Any:  # type: ignore[override]
        return kind.members[kind.target.fields.index(name)] if name in kind.target.fields else None


@lower_getattr_generic(Reference)
def _field(context: Any, builder: Any, kind: Reference, address: Any, name: str) -> Any:
    return _member(context, builder, kind, address, kind.target.fields.index(name))


@templates.infer
class _Items(templates.AbstractTemplate):
    key = "static_getitem"

    def generic(self, arguments: Any, keywords: Any) -> Any:
        kind, number = arguments
        if isinstance(kind, Reference) and isinstance(number, int):
            return templates.signature(kind.members[number], *arguments)
        return None


@lower_builtin("static_getitem", Reference, types.IntegerLiteral)
def _item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _member(context, builder, signature.args[0], *arguments)
