"""Load the meter's hook as machine code.

Numba takes a second to import and several to compile, so its output is kept in the user's cache.
"""

import ctypes
import hashlib
import os
from functools import cache
from pathlib import Path

import llvmlite
import llvmlite.binding as llvm
from unicorn import UC_HOOK_CODE
from unicorn.unicorn_py3.unicorn import uclib

from sideband.folders import cache_folder

_NAME = "sideband_before_instruction"


def _compile(machine: llvm.TargetMachine) -> bytes:
    from sideband.device.virtual.emulator.hook import before_instruction

    module = llvm.parse_assembly(before_instruction.inspect_llvm())
    for function in module.functions:
        if function.name == before_instruction.native_name:
            function.name = _NAME
        elif not function.is_declaration:
            function.linkage = "internal"
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(3))
    builder.getModulePassManager().run(module, builder)
    return machine.emit_object(module)


@cache
def _engine() -> llvm.ExecutionEngine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    for name in ("uc_reg_read", "uc_emu_stop"):
        llvm.add_symbol(name, ctypes.cast(getattr(uclib, name), ctypes.c_void_p).value)
    machine = llvm.Target.from_default_triple().create_target_machine(opt=3, jit=True)
    key = hashlib.sha256(f"{llvmlite.__version__} {machine.triple}".encode())
    for source in ("hook.py", "layout.py", "native.py"):
        key.update(Path(__file__).with_name(source).read_bytes())
    folder = cache_folder()
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"meter-{key.hexdigest()[:16]}.o"
    if not path.exists():
        # Renamed into place, so that no other process reads half of it.
        part = path.with_suffix(f".{os.getpid()}")
        part.write_bytes(_compile(machine))
        part.replace(path)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    engine.add_object_file(str(path))
    engine.finalize_object()
    return engine


def add_hook(handle: ctypes.c_void_p, data: int) -> None:
    """Unicorn's own `hook_add` takes Python functions only."""
    hook = ctypes.c_size_t()
    address = _engine().get_function_address(_NAME)
    status = uclib.uc_hook_add(handle, ctypes.byref(hook), UC_HOOK_CODE, address, data, 1, 0)
    assert address and status == 0
