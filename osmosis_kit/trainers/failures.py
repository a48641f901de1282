"""What a row without a score becomes, and when there are too many of them."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Sequence
from statistics import fmean

from osmosis_kit.errors import OsmosisError
from osmosis_kit.results import Result, RowError


class RowFailed(OsmosisError):
    """A row has no score, and the adapter was told to raise."""


class TooManyFailures(OsmosisError):
    """So many rows fail that training on the rest would mislead."""


def stand_in(policy: str | float, scores: Sequence[float], floor: float) -> float:
    """The number for an unscored row, given the scores of its group.

    A group with no score gets one constant throughout: any difference, however small, would be
    normalised into a full advantage.
    """
    if not isinstance(policy, str):
        return policy
    if not scores:
        return floor
    return min(scores) if policy == "min" or min(scores) == max(scores) else fmean(scores)


class Tally:
    """Counts one process's rows, and watches the rate of failure over the latest of them."""

    WINDOW = 1000
    FEWEST = 64  # the rate is taken over at least this many rows, so that one bad group cannot stop a run

    def __init__(self, limit: float) -> None:
        self.rows = 0
        self.skipped = 0
        self.failed: Counter[str] = Counter()
        self.stop_reason: str | None = None
        self._limit = limit
        self._failed_at: deque[int] = deque()

    def add(self, results: Sequence[Result]) -> list[RowError]:
        """Returns the failures worth a line in the log: of each kind, the 1st, 2nd, 4th, 8th and so on."""
        notable, latest = {}, None
        for result in results:
            self.rows += 1
            self.skipped += result.skipped is not None
            if error := result.error:
                latest = error
                self.failed[error.kind] += 1
                self._failed_at.append(self.rows)
                if self.failed[error.kind].bit_count() == 1:
                    notable[error.kind] = error
                if error.fatal:
                    self.stop_reason = f"no later row can be scored ({error})"
        if latest:
            self._check_rate(latest, max(self.WINDOW, len(results)))
        return list(notable.values())

    def _check_rate(self, latest: RowError, window: int) -> None:
        while self._failed_at[0] <= self.rows - window:
            self._failed_at.popleft()
        failed, rows = len(self._failed_at), min(self.rows, window)
        if failed > self._limit * max(rows, self.FEWEST) and not self.stop_reason:
            self.stop_reason = (
                f"{failed} of the last {rows} rows failed, which passes max_failure_rate={self._limit:g} "
                f"(the latest, {latest})"
            )

    def __str__(self) -> str:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in self.failed.most_common())
        failed = f"{self.failed.total():,} failed" + (f" ({kinds})" if kinds else "")
        return f"{self.rows:,} rows, {failed}, {self.skipped:,} skipped"
