"""Run ordinary `for item in items` loops side by side over one pass. Only this module knows greenlet."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from greenlet import getcurrent, greenlet

Item = TypeVar("Item")

_END = object()


def broadcast(items: Iterable[Item], consumers: Iterable[Callable[[Iterable[Item]], object]]) -> None:
    """Give every item to every consumer. An exception anywhere unwinds them all and reaches the caller."""
    producer = getcurrent()

    def feed() -> Iterator[Item]:
        """Yield the items to a consumer. Asking for one switches back to the producer, until there is one."""
        while (message := producer.switch()[0]) is not _END:
            yield message

    def send(message: object) -> None:
        for consumer in running:
            if not consumer.dead:
                consumer.switch([message])  # in a list, as greenlet would unpack a tuple

    running = [greenlet(consumer) for consumer in consumers]
    try:
        for consumer in running:
            consumer.switch(feed())
        for item in items:
            send(item)
        send(_END)
    finally:
        for consumer in running:
            if not consumer.dead:
                consumer.throw()
