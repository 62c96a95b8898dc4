"""How much work each stage of training does."""

from dataclasses import dataclass

from doi_core.plant import Plant


@dataclass(frozen=True)
class Settings:
    rounds: tuple[tuple[int, int], ...] = ((256, 4), (512, 6), (1024, 6))  # cases, starts for each
    smoothness: float | None = None  # the bound of thesis (5.7) [1/s²]
    fit_updates: int = 1500  # of the oracle, in each round
    oracle_refinements: int = 400  # in each round
    epochs: int = 150  # of DOI
    refinements: int = 1000
    validation_episodes: int = 1024
    refine_rate: float = 3e-4  # faster or longer, the choice of manoeuvre drifts from the oracle's
    extra_rounds: int = 4  # at most, while the oracle is far from the optimum
    attempts: int = 4  # at most, while the student is far from the oracle

    @classmethod
    def of(cls, plant: Plant, quick: bool = False) -> "Settings":
        """The defaults. Noise and delay take longer to learn."""
        if quick:
            return cls.quick()
        return cls(refinements=10_000, refine_rate=1e-3) if plant.imperfections else cls()

    @classmethod
    def quick(cls) -> "Settings":
        """Every stage, in seconds. The policy is rough."""
        return cls(((32, 2),), None, 150, 60, 6, 150, 64, 1e-3, 0, 1)
