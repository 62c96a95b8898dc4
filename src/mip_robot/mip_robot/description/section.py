"""What the sections of a robot file have in common."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict
from pydantic import model_validator as validator

from mip_robot.description.quantities import Measure, Quantity

Fraction = Annotated[float, BeforeValidator(Measure("", 0, 0.5).number)]

ESTIMATED: Any = None  # a default that a validator fills in


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @validator(mode="before")
    @classmethod
    def _without_empty_sections(cls, data: Any) -> Any:
        """A section whose lines are all commented out stands for its defaults."""
        if not isinstance(data, dict):
            return data
        return {k: {} if v is None and k in ("sensors", "hardware") else v for k, v in data.items()}

    def estimate(self, name: str, estimate: Quantity) -> None:
        """Fill in a value, unless the file gives it."""
        if getattr(self, name) is None:
            self.__dict__[name] = estimate
