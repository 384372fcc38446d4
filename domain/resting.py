"""What an ambient record shows of a structure and its sensors."""

from pydantic import Field

from domain.damage import Value


class ChannelAtRest(Value):
    name: str
    fault: str | None = Field(default=None, description="A quality flag, such as missing or dead.")
    rate_hz: float | None = None
    noise_rms: float | None = Field(default=None, description="In SI, with the motion at rest.")
    noise_m: float | None = Field(
        default=None, description="The peak displacement that a minute of this noise passes for."
    )


class FirstMode(Value):
    azimuth_deg: float
    frequency_hz: float | None = Field(description="None unless the spectrum clearly shows it.")


class Resting(Value):
    duration_s: float
    channels: tuple[ChannelAtRest, ...] = ()
    modes: tuple[FirstMode, ...] = Field(
        default=(), description="One for each axis with a sensor above the base."
    )

    @property
    def frequencies_hz(self) -> tuple[float, ...]:
        """Empty unless every axis shows one: the lowest stated is applied to them all."""
        found = {mode.frequency_hz for mode in self.modes}
        return () if None in found else tuple(sorted(filter(None, found)))
