"""Spares Numba from optimising and emitting each routine alone, when only its callers ever run.

That is a fifth of the first run's wait. It reaches into Numba's code generator, so it is used only
with the releases that it was tested on; others take the usual, slower way.
"""

from typing import Any

import numba
from numba.core import codegen, compiler

TESTED = ("0.64.",)


class _ForLinking(codegen.JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        """The kernel that takes this in optimises it."""

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # keeps a whole copy for the callers
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"  # for which LLVM emits nothing
        super()._finalize_final_module()


class _Pipeline(compiler.Compiler):
    def __init__(self, typing: Any, target: Any, library: Any, *rest: Any) -> None:
        super().__init__(typing, target, _ForLinking(target.codegen(), "routine"), *rest)


ROUTINE_OPTIONS: dict[str, Any] = (
    {"pipeline_class": _Pipeline} if numba.__version__.startswith(TESTED) else {}
)
