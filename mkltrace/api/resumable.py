"""Decorate a generator or a coroutine. Calling one runs none of its code, and other code runs while it waits."""

import inspect
import types
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager
from functools import partial, wraps
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


def in_each_step(function: Function, context: AbstractContextManager[object]) -> Function:
    """Return the function, with the context entered whenever it resumes and left whenever it pauses."""

    def generator(*args: object, **kwargs: object) -> Generator[Any, Any, Any]:
        return (yield from _stepping(function(*args, **kwargs), context))

    async def coroutine(*args: object, **kwargs: object) -> object:
        return await types.coroutine(lambda: _stepping(function(*args, **kwargs), context))()

    wrapper = coroutine if inspect.iscoroutinefunction(function) else generator
    return cast("Function", wraps(function)(wrapper))


def _stepping(steps: Generator[Any, Any, Any], context: AbstractContextManager[object]) -> Generator[Any, Any, Any]:
    resume: Callable[[], Any] = partial(steps.send, None)
    while True:
        try:
            with context:
                value = resume()
        except StopIteration as end:
            return end.value
        try:
            resume = partial(steps.send, (yield value))
        except BaseException as error:  # thrown in by the caller, as when it closes or cancels
            resume = partial(steps.throw, error)
