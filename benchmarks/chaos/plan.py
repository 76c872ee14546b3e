"""The size and the timings of one run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Plan:
    pulls: int
    """The least. Each outage opens one more, so that it has something to strike."""
    repositories: int
    workers: int
    """With none, one `keeneye serve` does everything, on SQLite."""
    seed: int = 1
    lease: float = 20
    """A third of the default. Outages are measured in leases, as Keeneye's own waits are."""
    poll: float = 20
    hang: float = 22
    """In seconds: longer than Keeneye waits for GitHub or, here, for the model."""
    between_pulls: float = 0.3
    outages_a_lane: int = 12
    """Spread over the reviews rather than over time, so that a slow machine meets as many as a fast one."""
    most_waiting: int = 120
    """People hold back their pull requests for a machine that cannot keep up."""
    patience: float = 300
    """How long Keeneye may go without progress once the faults have ended."""
    hurried: bool = False
    """Forks its processes, and restarts the server at the end rather than wait for its next look for deliveries."""


PLANS = {
    "cluster": Plan(pulls=1000, repositories=50, workers=3),
    "single": Plan(pulls=200, repositories=10, workers=0, between_pulls=0.5, outages_a_lane=5, most_waiting=40),
}
