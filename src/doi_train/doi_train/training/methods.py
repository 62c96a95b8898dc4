"""The ways to train a policy, and where their runs go. Importing this takes no time."""

from pathlib import Path

METHODS = {
    "doi": "Disturbed Oracle Imitation, then refinement",
    "unrefined": "DOI alone, as in the thesis",
    "cloning": "a static network on the nominal plant's optimal trajectories",
    "dagger": "the student drives, and all labels are kept",
    "dart": "the oracle drives with noise, and all labels are kept",
    "epopt": "PPO on the worst episodes",
    "es": "the mirrored evolution strategy",
    "cma-es": "covariance matrix adaptation",
}
TAUGHT = "doi", "unrefined", "dagger", "dart"  # these begin with the same stages, for the oracle


def default_folder(plant: str, method: str = "doi", quick: bool = False, seed: int = 0) -> Path:
    parts = {method: method != "doi", "quick": quick, f"seed{seed}": seed != 0}
    return Path("runs", "-".join([plant, *(part for part, shown in parts.items() if shown)]))


def oracle_file(folder: Path, method: str) -> Path | None:
    """Where a run of this method keeps its oracle, if it does."""
    return folder / "oracle.onnx" if method == "doi" else None


def command_line(plant: str, quick: bool, **options: object) -> str:
    """What decides a policy. It names no folder, since policies get passed around."""
    given = [f"--{name} {value}" for name, value in options.items() if value]
    return " ".join(["doi train", Path(plant).name, *given, *(["--quick"] if quick else [])])
