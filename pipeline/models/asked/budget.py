"""What a live run may cost, and what it has cost."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from math import inf
from threading import Condition, Event

from studylock.pipeline.models.asked.wire import NoReply, TryAgain
from studylock.specs.errors import RunError
from studylock.specs.models import Prices

ADDED_TOKENS = 400  # a service puts text of its own around a request
LABEL_TOKENS, TEXT_TOKENS = 20, 256  # in a usual answer


def estimate(prices: Prices, request: bytes, output_tokens: int) -> float:
    """A request's rough cost. Long decimals take about one token for two bytes."""
    return float(prices.cost(ADDED_TOKENS + len(request) // 2, output_tokens))


def ceiling(prices: Prices, request: bytes, max_tokens: int | None) -> float:
    """The most that a request can cost. No token is shorter than a byte."""
    if max_tokens is None and prices.output:
        return inf
    return float(prices.cost(2 * ADDED_TOKENS + len(request), max_tokens or 0))


def cost(prices: Prices, input_tokens: int | None, output_tokens: int | None) -> float | None:
    """None if a reply leaves out a count that has a price, or counts nothing at all."""
    if (prices.input and input_tokens is None) or (prices.output and output_tokens is None):
        return None
    if (prices.input or prices.output) and not (input_tokens or output_tokens):
        return None
    return float(prices.cost(input_tokens or 0, output_tokens or 0))


@dataclass
class Charge:
    """The cost of one attempt at a request."""

    usd: float | None = None
    """None while the cost is unknown."""


class Withdrawn(Exception):
    """The run stopped while a request waited for room under the cap."""


class Budget:
    def __init__(self, max_usd: float | None) -> None:
        self._max_usd, self._changed = max_usd, Condition()
        self._spent = self._maybe_spent = self._costliest = 0.0
        self._answers = self._unpriced = 0
        self._reserved: list[float] = []
        self._ceilings_hold = True
        self.stopping = Event()

    def __str__(self) -> str:
        text = f"USD {self._spent:.4f} is spent"
        if self._maybe_spent:
            text += f", and up to USD {self._maybe_spent:.4f} more on tries that got no reply"
        if self._unpriced:
            text += f", besides {self._unpriced:,} request(s) of unknown cost"
        return text

    @contextmanager
    def spending(self, most: float, likely: float) -> Iterator[Charge]:
        """Wait until the cap has room for the most that an attempt can cost, and reserve it."""
        with self._changed:
            self._changed.wait_for(lambda: self._has_room(most, likely))
            reserved = most if self._ceilings_hold else inf
            self._reserved.append(reserved)
        charge = Charge()
        try:
            yield charge
        except NoReply:  # the request may have been answered and billed all the same
            if most < inf:
                charge.usd = 0
                with self._changed:
                    self._maybe_spent += most
            raise
        except TryAgain:
            charge.usd = 0
            raise
        finally:
            with self._changed:
                self._reserved.remove(reserved)
                self._settle(charge.usd, most)
                self._changed.notify_all()

    def _settle(self, usd: float | None, most: float) -> None:
        if usd is None:
            self._unpriced += 1
        else:
            self._spent += usd
            if usd or not most:  # a request that was turned away shows nothing of the ceiling
                self._answers += 1
            self._costliest = max(self._costliest, usd)
            self._ceilings_hold &= usd <= most  # a server may think past `max_tokens`

    def _has_room(self, most: float, likely: float) -> bool:
        """Raises if no request in flight could make room by finishing."""
        if self._max_usd is None:
            return True
        if self.stopping.is_set():
            raise Withdrawn
        if self._unpriced:
            raise RunError(
                f"a request's cost is unknown, so --max-usd {self._max_usd:g} cannot hold"
            )
        left = self._max_usd - self._spent - self._maybe_spent
        if self._reserved:
            # No more requests in flight than replies so far, so a broken ceiling shows early.
            is_trusted = self._ceilings_hold and len(self._reserved) < self._answers
            return is_trusted and sum(self._reserved) + most <= left
        needed = most if most < inf else likely
        if most == inf or not self._ceilings_hold:
            needed = max(needed, self._costliest)
        if needed <= left:
            return True
        if left < 0:
            problem = "the run has passed"
        else:
            problem = f"one more request, at USD {needed:.4f}, could pass"
        cause = "" if self._ceilings_hold else ". The server went past the limit on tokens"
        raise RunError(f"{problem} --max-usd {self._max_usd:g}{cause}")
