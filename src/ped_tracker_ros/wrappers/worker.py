"""The child's side: builds a driver, then answers one request at a time until the channel ends."""

from __future__ import annotations

import os
import socket
import sys
import time
from importlib import import_module
from typing import Any

from ped_tracker_ros.wrappers.causes import describe
from ped_tracker_ros.wrappers.channel import DONE, FAILED, REFUSED, Channel
from ped_tracker_ros.wrappers.drivers.base import Driver, Refusal, Step


class Worker:
    """Each method is a request that the parent can make."""

    kind: Any = Driver
    driver: Driver

    def start(self, driver: str, *arguments: Any) -> Any:
        module, _, name = driver.partition(":")
        self.kind = getattr(import_module(module), name)
        self.driver = self.kind(*arguments)
        return self.driver.facts()

    def clear(self) -> None:
        self.driver.clear()

    def warm_up(self) -> None:
        self.driver.warm_up()

    def update(self, *step: Any) -> tuple[Any, int, int]:
        """The tracks' columns, and the wall and CPU nanoseconds of the tracker's own work."""
        prepared = self.driver.prepare(Step(*step))
        cpu, wall = time.process_time_ns(), time.perf_counter_ns()
        result = self.driver.track(prepared)
        wall, cpu = time.perf_counter_ns() - wall, time.process_time_ns() - cpu
        return self.driver.read(result), wall, cpu

    def close(self) -> None:
        self.driver.close()

    def answer(self, request: str, arguments: tuple[Any, ...]) -> tuple[str, Any]:
        try:
            return DONE, getattr(self, request)(*arguments)
        except Refusal as error:
            return REFUSED, str(error)
        except self.kind.explained as error:
            return FAILED, str(error)
        except BaseException as error:  # sys.exit() too
            return FAILED, f"raised {describe(error)}"


def main() -> None:
    channel = Channel(socket.socket(fileno=int(sys.argv.pop())))
    # The parent learns of our death from the end of the channel, so no helper may hold it open.
    channel.socket.set_inheritable(False)
    os.register_at_fork(after_in_child=channel.close)
    worker = Worker()
    while True:
        try:
            channel.send(worker.answer(*channel.receive()))
        except (EOFError, OSError):
            return
