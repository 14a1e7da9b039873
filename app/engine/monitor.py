"""What a running fit tells the outside, and how the outside stops it."""

from pydantic import BaseModel

HISTORY_POINTS = 10_000

_Point = tuple[int, float, float | None, float | None]


class Cancelled(Exception):
    """The fit was told to stop."""


class History(BaseModel):
    """Lists of one length, oldest first. A list that does not apply is null."""

    iteration: list[int] = []
    train: list[float] = []
    validation: list[float] | None = None
    learning_rate: list[float] | None = None


class Monitor:
    """Progress, history and cancellation. The fit writes; another thread may read or cancel."""

    def __init__(
        self, parent: "Monitor | None" = None, share: float = 1.0, *, records: bool = True
    ) -> None:
        self.progress = 0.0
        self.records = records
        """False where nobody reads the history, so that a solver may skip computing it."""
        self._parent = parent
        self._share = share
        self._root: Monitor = parent._root if parent else self
        self._cancelled = False
        self._points: list[_Point] = []
        self._latest: _Point | None = None
        self._stride = 1

    @property
    def is_root(self) -> bool:
        """Whether this is the whole job's monitor."""
        return self._parent is None

    def portion(self, share: float, *, records: bool = False) -> "Monitor":
        """A monitor for a step that is `share` of this one. Steps may run side by side.

        Shares only pace the progress bar, so a rough guess will do.
        """
        return Monitor(self, share, records=records and self.records)

    def advance(self, progress: float = 0.0) -> None:
        """Report this step's progress from 0 to 1, and stop here if the job was cancelled."""
        if self._root._cancelled:
            raise Cancelled
        if progress > self.progress:
            self._add(min(progress, 1.0) - self.progress)

    def _add(self, step: float) -> None:
        self.progress = min(self.progress + step, 1.0)
        if self._parent:
            self._parent._add(step * self._share)

    def cancel(self) -> None:
        self._root._cancelled = True

    def record(
        self, train: float, validation: float | None = None, learning_rate: float | None = None
    ) -> None:
        """Add the next iteration's errors, which must be finite, to the history."""
        if self.records:
            self._root._append(train, validation, learning_rate)

    def _append(self, train: float, validation: float | None, rate: float | None) -> None:
        passed = self._latest[0] if self._latest else 0
        self._latest = (passed + 1, train, validation, rate)
        is_full = len(self._points) == HISTORY_POINTS
        if is_full and passed % self._stride == 0:
            self._points = self._points[::2]
            self._stride *= 2
        if passed % self._stride == 0:
            self._points.append(self._latest)

    def history(self) -> History:
        points = self._root._points[:]
        latest = self._root._latest
        if not points or latest is None:
            return History()
        if latest[0] > points[-1][0]:
            points = [*points[: HISTORY_POINTS - 1], latest]
        curves = zip(History.model_fields, zip(*points, strict=True), strict=True)
        complete = {name: curve for name, curve in curves if None not in curve}
        return History.model_validate(complete)
