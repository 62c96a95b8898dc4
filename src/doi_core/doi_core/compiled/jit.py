"""LLVM modules to machine code for this processor, cached between runs."""

import contextlib
import functools
import hashlib
import threading
from collections.abc import Callable
from pathlib import Path

import llvmlite
import platformdirs
from llvmlite import binding, ir

from doi_core.files import replacing

ENTRY = "entry"

_lock = threading.Lock()
_loaded: dict[str, tuple[int, binding.ExecutionEngine]] = {}


@functools.cache
def host_features() -> str:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    return str(binding.get_host_cpu_features().flatten())


@functools.cache
def _compiler_identity() -> bytes:
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    return sources + f"{llvmlite.__version__} {host_features()}".encode()


def _machine() -> binding.TargetMachine:
    return binding.Target.from_default_triple().create_target_machine(
        cpu=binding.get_host_cpu_name(), features=host_features(), opt=2, jit=True
    )


def machine_code(identity: str, build: Callable[[], ir.Module]) -> int:
    """The address of the function `ENTRY` in the module that `build` makes.

    `identity` must differ whenever the module does. `build` runs only if the cache has no match.
    """
    key = hashlib.sha256(_compiler_identity() + identity.encode()).hexdigest()
    with _lock:
        if key not in _loaded:
            engine = binding.create_mcjit_compiler(binding.parse_assembly(""), _machine())
            engine.add_object_file(binding.ObjectFileRef.from_data(_object_file(key, build)))
            engine.finalize_object()
            _loaded[key] = engine.get_function_address(ENTRY), engine
        return _loaded[key][0]


def _object_file(key: str, build: Callable[[], ir.Module]) -> bytes:
    path = platformdirs.user_cache_path("doi") / "kernels" / f"{key}.o"
    with contextlib.suppress(OSError):
        return path.read_bytes()
    code: bytes = _machine().emit_object(binding.parse_assembly(str(build())))
    with contextlib.suppress(OSError), replacing(path) as file:  # the cache only saves time
        file.write(code)
    return code
