"""The columns of a solver's inputs."""

from dataclasses import dataclass, replace

import numpy as np

from app.engine.base import Integers, Mask
from app.engine.data.encoding import Encoding
from app.engine.data.inputs import CategoryInput
from app.engine.steps.expansion import pick


@dataclass(frozen=True)
class Terms:
    names: list[str]
    groups: list[str]
    """Each term's name, except that a category's indicators share that of their column."""
    continuous: Mask
    """Which of them a basis may expand."""
    scaled: bool = False
    """Whether their units were chosen already, so that a solver must not standardise them."""

    @classmethod
    def of(cls, encoding: Encoding) -> "Terms":
        groups = [
            feature.column.name if isinstance(feature, CategoryInput) else term
            for feature in encoding.inputs
            for term in feature.terms
        ]
        return cls(encoding.terms, groups, encoding.continuous)

    def __len__(self) -> int:
        return len(self.names)

    def take(self, places: Integers) -> "Terms":
        return replace(
            self,
            names=pick(self.names, places),
            groups=pick(self.groups, places),
            continuous=self.continuous[places],
        )

    def with_derived(self, owners: Integers, label: str) -> "Terms":
        """These terms, and then one made from each of the `owners`."""
        derived = [f"{name}:{label}{n}" for n, name in enumerate(pick(self.names, owners), start=1)]
        return replace(
            self,
            names=self.names + derived,
            groups=self.groups + pick(self.groups, owners),
            continuous=np.append(self.continuous, np.zeros(len(owners), dtype=bool)),
        )
