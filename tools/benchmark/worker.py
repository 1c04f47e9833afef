"""A process for GPU work. A fault ends a CUDA context for good, so the process is replaced."""

import multiprocessing
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")

# Forking from a server that has imported PyTorch saves each worker several seconds.
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["torch"])


class WorkerError(Exception):
    """The call raised, crashed or ran out of time."""


class Worker:
    """Runs calls in one process, which is replaced after any call that fails."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._running: tuple[BaseProcess, Connection] | None = None

    def call(
        self,
        function: Callable[Arguments, Value],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Value:
        process, pipe = self._running or self._start()
        try:
            pipe.send((function, args, kwargs))
            if pipe.poll(self._timeout):
                value: Value
                value, failure = pipe.recv()
                if failure is None:
                    return value
            else:
                failure = f"timed out after {self._timeout:g} s"
        except (EOFError, ConnectionError):
            process.join()
            failure = f"crashed with exit status {process.exitcode}"
        process.kill()
        self.close()
        raise WorkerError(failure)

    def close(self) -> None:
        if self._running:
            process, pipe = self._running
            self._running = None
            pipe.close()
            process.join()

    def _start(self) -> tuple[BaseProcess, Connection]:
        ours, theirs = _CONTEXT.Pipe()
        process = _CONTEXT.Process(target=_serve, args=(theirs,))
        process.start()
        theirs.close()
        self._running = process, ours
        return self._running


def _serve(pipe: Connection) -> None:
    while True:
        try:
            function, args, kwargs = pipe.recv()
        except EOFError:
            return
        try:
            pipe.send((function(*args, **kwargs), None))
        except Exception as error:
            pipe.send((None, f"{type(error).__name__}: {error}"))
