"""What the emulator counted. docs/virtual-board.md gives the cost of each instruction."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Cost:
    calls: int
    instructions: int
    cycles: int


@dataclass(frozen=True)
class Counters:
    """Instructions are exact; cycles are an estimate. Both tables go from costliest to cheapest.

    `profile` holds what each function spent itself. `inclusive` adds what it called, over the
    calls that have returned, and leaves out interrupts. An inlined function is part of its caller.
    """

    instructions: int
    cycles: int
    stack_bytes: int
    seconds: float  # virtual time, asleep or awake
    profile: dict[str, Cost]
    inclusive: dict[str, Cost]

    def table(self, functions: int = 15) -> str:
        """The top of the flat profile, as text."""
        lines = [f"{'function':<40}{'calls':>10}{'instructions':>14}{'cycles':>14}{'share':>7}"]
        for name, cost in list(self.profile.items())[:functions]:
            share = cost.cycles / self.cycles
            lines.append(
                f"{name:<40}{cost.calls:>10,}{cost.instructions:>14,}{cost.cycles:>14,}{share:>7.1%}"
            )
        return "\n".join(lines)
