"""What a page may say to the server, as JSON. Arming is not among it.

A page asks for each snapshot with a `Look`, so they never pile up behind a slow link. Neither side
trusts the other's clock. Each quotes the newest time that it has heard from the other, which tells
the other how old the message can be at most:

    page ── Look(sent = the page's time) ────────────────────▶ server
    page ◀─ snapshot(asked = that time, time = the server's) ─ server
    page ── Order(seen = that time) ─────────────────────────▶ server
"""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

Signed = Annotated[float, Field(ge=-1, le=1)]


class _Message(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False, frozen=True)


class Look(_Message):
    kind: Literal["look"]
    sent: float


class Order(_Message):
    id: int  # counts up on each page, and comes back with the answer
    seen: float  # [s] the `time` of the newest snapshot that the page had


class Goal(Order):
    """A pose in the odometry frame."""

    kind: Literal["goal"]
    x: float
    y: float
    yaw: float


class Stick(Order):
    """Repeated, under one `id`, for as long as the stick is held."""

    kind: Literal["stick"]
    forward: Signed
    left: Signed


class Release(Order):
    kind: Literal["release"]


class Lambda(Order):
    kind: Literal["lambda"]
    value: Signed


class Button(Order):
    kind: Literal["brake", "cut", "push", "reset"]


MESSAGE: TypeAdapter[Look | Order] = TypeAdapter(
    Annotated[Look | Goal | Stick | Release | Lambda | Button, Field(discriminator="kind")]
)
