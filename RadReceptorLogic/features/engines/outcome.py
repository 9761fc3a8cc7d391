"""What an engine hands back."""

from dataclasses import dataclass, field

from RadReceptorLogic.features.protocol import Band, Wanted


@dataclass
class Outcome:
    values: dict[str, float] = field(default_factory=dict)
    missing: dict[str, str] = field(default_factory=dict)
    flat: list[Band] = field(default_factory=list)
    """The bands in which the lesion has one grey level."""

    def leave_out(self, wanted: Wanted, reason: str) -> None:
        self.missing |= {name: reason for names in wanted.values() for name in names.values()}
