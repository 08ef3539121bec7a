"""Run plain `for batch in batches` loops side by side over one pass. Only this module knows greenlet."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from greenlet import getcurrent, greenlet

Item = TypeVar("Item")


def broadcast(items: Iterable[Item], consumers: Iterable[Callable[[Iterable[Item]], object]]) -> None:
    """Give every item to every consumer. An exception anywhere unwinds them all and reaches the caller."""
    producer = getcurrent()

    def feed() -> Iterator[Item]:
        while message := producer.switch():
            yield message[0]

    running = [greenlet(consumer) for consumer in consumers]
    try:
        for consumer in running:
            consumer.switch(feed())
        for item in items:
            for consumer in running:
                if not consumer.dead:
                    consumer.switch([item])
        for consumer in running:
            if not consumer.dead:
                consumer.switch([])
    finally:
        for consumer in running:
            if not consumer.dead:
                consumer.throw()
