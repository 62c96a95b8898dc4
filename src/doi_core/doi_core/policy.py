"""Running a trained policy, which is one ONNX file."""

import functools
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import ArrayLike

from doi_core.errors import InputError
from doi_core.variables import Command, Parameter, State, nominal, with_values

FORMAT_VERSION = 1
SHIPPED_FOLDER = Path(__file__).parent / "policies"
MAX_FILE_BYTES = 64 * 2**20


@dataclass(frozen=True)
class PolicyInfo:
    """What a policy file says of itself. `parameters` and `knobs` hold the trained ranges."""

    plant: str
    dt: float
    states: tuple[State, ...]
    commands: tuple[Command, ...]
    parameters: tuple[Parameter, ...]
    knobs: tuple[Parameter, ...]
    reach: float | None
    weights: int
    command_line: str
    seed: int

    def to_metadata(self) -> dict[str, str]:
        data = asdict(self)
        for parameter in data["parameters"] + data["knobs"]:
            del parameter["limits"]
        return {"doi_format": str(FORMAT_VERSION), "doi_info": json.dumps(data)}

    @classmethod
    def from_metadata(cls, metadata: Mapping[str, str]) -> "PolicyInfo":
        data = json.loads(metadata["doi_info"])
        data["states"] = tuple(State(**state) for state in data["states"])
        data["commands"] = tuple(Command(**command) for command in data["commands"])
        for key in ("parameters", "knobs"):
            data[key] = tuple(Parameter(**p, limits=(p["low"], p["high"])) for p in data[key])
        return cls(**data)


def shipped_policies() -> list[str]:
    return sorted(path.stem for path in SHIPPED_FOLDER.glob("*.onnx"))


def _port_sizes(
    session: onnxruntime.InferenceSession, info: PolicyInfo, origin: str
) -> dict[str, int]:
    """The size of each input, if the graph's inputs and outputs are those that `info` describes."""
    inputs, outputs = (
        {port.name: port.shape[1:] for port in ports}
        for ports in (session.get_inputs(), session.get_outputs())
    )
    wanted: dict[str, Any] = {"state": [len(info.states)], "knobs": [len(info.knobs)]}
    wanted |= {"parameters": [len(info.parameters)], "memory": outputs.get("next_memory")}
    names = ["command", "next_memory"] if "memory" in inputs else ["command"]
    fits = all(wanted.get(name) == shape for name, shape in inputs.items())
    if not (fits and list(outputs) == names and outputs["command"] == [len(info.commands)]):
        raise InputError(f"{origin} is an ONNX file whose graph is not one from `doi train`.")
    return {name: shape[0] for name, shape in inputs.items()}


class Policy:
    """A feedback law with memory. It keeps no state of its own, so threads may share one."""

    def __init__(self, model: bytes, origin: str = "The policy") -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no other base
            if "IR version" in str(error) or "Opset" in str(error):
                raise InputError(
                    f"{origin} needs a newer onnxruntime than {onnxruntime.__version__}."
                    " Upgrade to run it."
                ) from None
            raise InputError(f"{origin} is not an ONNX file, or is cut off.") from None
        metadata = self._session.get_modelmeta().custom_metadata_map
        version = metadata.get("doi_format")
        if version not in (None, str(FORMAT_VERSION)):
            raise InputError(
                f"{origin} has format version {version}, and this release reads version"
                f" {FORMAT_VERSION}. Upgrade to run it."
            )
        try:
            self.info = PolicyInfo.from_metadata(metadata)
        except (KeyError, TypeError, ValueError):
            raise InputError(f"{origin} is an ONNX file, but not one from `doi train`.") from None
        self.model = model
        self._cached_knob_table = functools.lru_cache(1)(self._knob_table)  # knobs rarely move
        self._sizes = _port_sizes(self._session, self.info, origin)

    @classmethod
    def load(cls, source: str | Path) -> "Policy":
        """A shipped policy by name, or the file at a path."""
        shipped = shipped_policies()
        path = SHIPPED_FOLDER / f"{source}.onnx" if source in shipped else Path(source).expanduser()
        try:
            with path.open("rb") as file:
                model = file.read(MAX_FILE_BYTES + 1)
        except OSError as error:
            raise InputError(
                f"Cannot read the policy '{source}': {error.strerror}."
                f" Use {', '.join(shipped)} or the path of a .onnx file."
            ) from None
        if len(model) > MAX_FILE_BYTES:
            raise InputError(f"{path} is over {MAX_FILE_BYTES >> 20} MB, the limit for a policy.")
        policy = cls(model, str(path))
        info, memory = policy.info, policy.initial_memory()
        at_goal = np.zeros((1, len(info.states))), memory, nominal(info.knobs, 1)
        if not np.isfinite(np.hstack(policy.run(*at_goal, nominal(info.parameters, 1)))).all():
            raise InputError(f"{path} is damaged: its answer at the goal is not a finite number.")
        return policy

    def __reduce__(self) -> tuple[Any, ...]:
        return Policy, (self.model,)

    @property
    def dt(self) -> float:
        return self.info.dt

    @property
    def reach(self) -> float:
        """The distance from the goal that it was trained for [m]."""
        return self.info.reach or np.inf

    @property
    def is_oracle(self) -> bool:
        """Whether it must be told the plant's true parameters."""
        return "parameters" in self._sizes

    def initial_memory(self, count: int = 1) -> np.ndarray:
        return np.zeros((count, self._sizes.get("memory", 0)), np.float32)

    def step(
        self, states: ArrayLike, memory: np.ndarray, lam: ArrayLike = 0.0, **knobs: ArrayLike
    ) -> tuple[np.ndarray, np.ndarray]:
        """Commands (n, commands) and the next memory, for `states` (n, states) in the goal's frame.

        `lam` and other knobs are each a number or n numbers. A plant without λ ignores `lam`.
        """
        states = np.asarray(states, np.float32)
        if states.shape != (len(memory), len(self.info.states)):
            names = ", ".join(state.name for state in self.info.states)
            raise InputError(
                f"The states have shape {states.shape}. Give {len(memory)} rows, as the memory has,"
                f" of: {names}."
            )
        if any(knob.name == "lambda" for knob in self.info.knobs):
            knobs["lambda"] = lam
        scalars = all(isinstance(value, (int, float)) for value in knobs.values())
        table: Any = self._cached_knob_table if scalars else self._knob_table
        return self.run(states, memory, table(len(states), **knobs))

    def _knob_table(self, count: int, /, **knobs: Any) -> np.ndarray:
        table = with_values(self.info.knobs, nominal(self.info.knobs, count), knobs)
        return table.astype(np.float32)

    def run(
        self,
        states: np.ndarray,
        memory: np.ndarray,
        knobs: np.ndarray,
        parameters: np.ndarray | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The bare graph: all arrays are (n, size). Only an oracle reads `parameters`."""
        if self.is_oracle and parameters is None:
            raise InputError("This is an oracle, which needs the true parameters. Use policy.onnx.")
        given = {"state": states, "memory": memory, "knobs": knobs, "parameters": parameters}
        feed = {name: np.asarray(given[name], np.float32) for name in self._sizes}
        commands, *remembered = self._session.run(None, feed)
        return commands.astype(float), remembered[0] if remembered else memory
