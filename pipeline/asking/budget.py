"""What a live run is expected to cost, and what it has cost."""

from threading import Lock

from studylock.specs.errors import RunError
from studylock.specs.models import Prices


def estimate(prices: Prices, request: bytes) -> float:
    """Rough. Long decimals take about a token for two bytes, and a service adds text of its own."""
    return float(prices.cost(400 + len(request) // 2, 20))


class Budget:
    def __init__(self, max_usd: float | None) -> None:
        self._max_usd, self._lock = max_usd, Lock()
        self.spent = self._dearest = 0.0

    def reserve(self, usd: float) -> float:
        """At least what the dearest answer cost, since no estimate foresees a model's thinking."""
        with self._lock:
            usd = max(usd, self._dearest)
            if self._max_usd is not None and self.spent + usd > self._max_usd:
                raise RunError(
                    f"USD {self.spent:.4f} is spent, and one more request could pass "
                    f"--max-usd {self._max_usd:g}"
                )
            self.spent += usd
        return usd

    def settle(self, reserved: float, actual: float) -> None:
        with self._lock:
            self.spent += actual - reserved
            self._dearest = max(self._dearest, actual)
