"""An exported policy, built by the C compiler and called through ctypes."""

import ctypes
import subprocess

import numpy as np

from doi_train.c_export.source import c_source

STRICT = "-Wall -Wextra -Wpedantic -Wconversion -Wdouble-promotion -Wshadow -Werror".split()  # noqa: SIM905


class CompiledPolicy:
    def __init__(self, policy, folder, flags=("-O1",)):
        _, code = c_source(policy, "p").write(folder)
        build = ["cc", "-std=c99", *STRICT, *flags, "-fPIC", "-c", code, "-o", folder / "p.o"]
        subprocess.run(build, check=True)
        # Linked apart: -ffast-math here would change the arithmetic of this whole process.
        subprocess.run(["cc", "-shared", folder / "p.o", "-lm", "-o", folder / "p.so"], check=True)
        self._library = ctypes.CDLL(str(folder / "p.so"))
        self._library.p_step.restype = ctypes.c_bool
        self._commands = len(policy.info.commands)
        self.memory = np.full(max(1, policy.initial_memory().size), np.nan, np.float32)
        self._library.p_reset(self.memory.ctypes)

    def step(self, state, knobs=None):
        """Whether it succeeded, and the commands."""
        command = np.full(self._commands, np.nan, np.float32)
        state = np.array(state, np.float32).ctypes
        knobs = None if knobs is None else np.array(knobs, np.float32).ctypes
        return self._library.p_step(self.memory.ctypes, state, knobs, command.ctypes), command
