"""A cache that is bounded by the size of what it holds."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class SizedCache(Generic[K, V]):
    """Forgets the least recently used first. Threads may share it."""

    def __init__(self, capacity: int, size_of: Callable[[V], int]) -> None:
        self._room = capacity
        self._size_of = size_of
        self._values: OrderedDict[K, V] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: K) -> V | None:
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
            return self._values.get(key)

    def put(self, key: K, value: V) -> None:
        with self._lock:
            if key not in self._values:
                self._values[key] = value
                self._room -= self._size_of(value)
            while self._room < 0:
                self._room += self._size_of(self._values.popitem(last=False)[1])
