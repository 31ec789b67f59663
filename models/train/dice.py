"""Seeded random numbers, one at a time, for what is generated a whole band at a time."""

import math
import random
from collections.abc import Mapping
from typing import TypeVar

Option = TypeVar("Option")


class Dice(random.Random):
    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def log_uniform(self, low: float, high: float) -> float:
        return math.exp(self.uniform(math.log(low), math.log(high)))

    def amplitude(self, low_db: float, high_db: float) -> float:
        return math.pow(10, self.uniform(low_db, high_db) / 20)

    def pick(self, odds: Mapping[Option, float]) -> Option:
        return self.choices(list(odds), list(odds.values()))[0]
