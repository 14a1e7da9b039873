"""Follows the error from epoch to epoch: when to lower the learning rate, and when to stop."""

import math

import numpy as np

# Progress is a fall in the relative error by this share, and by more than this amount.
RELATIVE_GAIN = 1e-3
ABSOLUTE_GAIN = 1e-6
# The rate is halved after about this many steps with no progress: longer than the running
# average takes to show one.
PATIENCE_STEPS = 400
LEAST_PATIENCE_EPOCHS = 3
MOST_PATIENCE_EPOCHS = 50
HALVINGS_BEFORE_STOPPING = 3
# The error is still falling if the last tenth of the epochs lowered it by this share.
RECENT_SHARE = 0.1
STILL_FALLING = 0.02


class Plateau:
    def __init__(self, rate: float, steps_per_epoch: float, first_error: float) -> None:
        self.rate = rate
        self.errors: list[float] = []
        """After each epoch."""
        self.best_epoch = 0
        """Counted from 1."""
        self._first_error = first_error
        patience = PATIENCE_STEPS / steps_per_epoch
        self._patience = int(np.clip(patience, LEAST_PATIENCE_EPOCHS, MOST_PATIENCE_EPOCHS))
        self._stale_epochs = 0
        self._bar = math.inf

    def observe(self, error: float) -> None:
        if not self.errors or error < self.errors[self.best_epoch - 1]:
            self.best_epoch = len(self.errors) + 1
        self.errors.append(error)
        if error < self._bar:
            self._bar = error * (1 - RELATIVE_GAIN) - ABSOLUTE_GAIN
            self._stale_epochs = 0
            return
        self._stale_epochs += 1
        if self._stale_epochs % self._patience == 0:
            self.rate /= 2

    @property
    def is_at_best(self) -> bool:
        return self.best_epoch == len(self.errors)

    @property
    def is_exhausted(self) -> bool:
        return self._stale_epochs >= HALVINGS_BEFORE_STOPPING * self._patience

    @property
    def is_still_falling(self) -> bool:
        recent = max(1, int(RECENT_SHARE * len(self.errors)))
        earlier = min([self._first_error, *self.errors[:-recent]])
        return min(self.errors) < earlier * (1 - STILL_FALLING) - ABSOLUTE_GAIN
