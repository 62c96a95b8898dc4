"""Finding the policy that goes with a plant."""

import glob
import sys
from pathlib import Path

from doi_core.errors import InputError
from doi_core.plant import Plant, Variables
from doi_core.policy import Policy, PolicyInfo, shipped_policies
from doi_train.training.methods import default_folder
from doi_train.training.run_folder import trained_on


def policy_for(plant: Plant, source: str | Path | Policy) -> Policy:
    """The policy of that name or path, if it reads this plant's states at this plant's rate."""
    policy = source if isinstance(source, Policy) else Policy.load(source)
    if (mine := _interface(policy.info, policy)) != (its := _interface(plant, policy)):
        name = "" if policy is source else f" {source}"
        raise InputError(
            f"The policy{name} is for '{policy.info.plant}' ({mine}),"
            f" not for '{plant.name}' ({its})."
        )
    return policy


def chosen_policy(plant: Plant, name: str, source: str | None) -> Policy:
    """`source`, or else the shipped policy of the plant's `name`, or else its default run's."""
    if source is not None or name in shipped_policies():
        return policy_for(plant, source or name)
    trained = default_folder(plant.name) / "policy.onnx"
    if not trained.exists():
        others = sorted(Path("runs").glob(f"{glob.escape(plant.name)}-*/policy.onnx"))
        example = " or".join(f" {path}" for path in others[:3])
        raise InputError(
            f"There is no {trained}. Run `doi train` first, or give --policy{example}."
        )
    policy = policy_for(plant, trained)
    if trained_on(trained.parent) not in (None, plant.hardened.fingerprint):
        print(f"Note: the plant has changed since {trained} was trained.", file=sys.stderr)
    return policy


def guide_for(plant: Plant, source: str | None = None) -> Policy | None:
    """Where the solver gets its guesses: `source`, or else the plant's shipped policy."""
    if source is not None:
        return None if source == "none" else policy_for(plant, source)
    if plant.name in shipped_policies():
        policy = Policy.load(plant.name)
        if _interface(policy.info, policy) == _interface(plant, policy):
            return policy
    return None


def _interface(owner: Plant | PolicyInfo, policy: Policy) -> str:
    inputs: Variables = [
        *owner.states,
        *owner.knobs,
        *(owner.parameters if policy.is_oracle else ()),
    ]
    names = ", ".join(variable.name for variable in inputs)
    commands = ", ".join(f"{c.name} [{c.unit}]" if c.unit else c.name for c in owner.commands)
    return f"{names} -> {commands}, every {owner.dt:g} s"
