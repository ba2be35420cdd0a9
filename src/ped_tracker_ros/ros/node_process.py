"""What every node's process needs: parameters, a clean stop, and errors as one line."""

import faulthandler
import gc
import signal
import sys
import time
from collections.abc import Callable
from typing import Any

import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.exceptions import InvalidServiceNameException, InvalidTopicNameException
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from ped_tracker_ros.errors import InputError, TrackerError, unknown
from ped_tracker_ros.parameters import Declared, Parameters
from ped_tracker_ros.ros.middleware import allow_large_messages

SHUTDOWN_S = 10.0
_ROS_OWN_PARAMETERS = ("use_sim_time", "start_type_description_service", "qos_overrides.")


class Every:
    """True once in each period, starting at once."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._next = 0.0

    def due(self) -> bool:
        """Whether a period has passed since this was last true."""
        now = time.monotonic()
        if now < self._next:
            return False
        self._next = now + self._seconds
        return True


class NodeProcess:
    """A ROS node that is the only one in its process. SIGINT and SIGTERM clear `running`."""

    def __init__(self, name: str) -> None:
        self.running = True
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._stop)
        self.node = rclpy.create_node(name, automatically_declare_parameters_from_overrides=True)
        self.log = self.node.get_logger()
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self._warnings: dict[str, Every] = {}
        self._known: list[str] = []
        self.given: dict[str, Any] = {
            key: ",".join(map(str, each.value)) if isinstance(each.value, list) else each.value
            for key, each in self.node.get_parameters_by_prefix("").items()
            if not key.startswith(_ROS_OWN_PARAMETERS)
        }

    def _stop(self, *_: object) -> None:
        self.running = False

    def settings(self, kind: type[Declared]) -> Declared:
        """Read these parameters, once, and declare them for `ros2 param` to show."""
        declarations = kind.declarations()
        self._known += declarations
        settings = kind.parse({key: self.given[key] for key in declarations if key in self.given})
        self._declare(settings)
        return settings

    def _declare(self, settings: Parameters) -> None:
        for name, declaration in settings.declarations().items():
            if self.node.has_parameter(name):
                if self.node.describe_parameter(name).read_only:
                    continue
                self.node.undeclare_parameter(name)
            meaning = declaration.meaning + (f" ({declaration.unit})" if declaration.unit else "")
            descriptor = ParameterDescriptor(description=meaning, read_only=True)
            self.node.declare_parameter(name, getattr(settings, name), descriptor, True)

    def refuse_unknown_parameters(self) -> None:
        """Raises InputError for a given parameter that no call of `settings` has read."""
        for name in self.given:
            if name not in self._known:
                raise unknown("parameter", name, self._known)

    def ready(self, message: str) -> None:
        """All is loaded. It will never be garbage, so the collector need not stall on it."""
        gc.collect()
        gc.freeze()
        self.log.info(f"ready: {message}")

    def serve(self, seconds: float = 0.0) -> None:
        """Answer a waiting service call, or take a service's answer."""
        self._executor.spin_once(timeout_sec=seconds)

    def warn(self, kind: str, message: str) -> None:
        """Each kind of warning at most every ten seconds."""
        if self._warnings.setdefault(kind, Every(10.0)).due():
            self.log.warning(message)


def run_node(name: str, body: Callable[[NodeProcess], int]) -> int:
    """The exit status: that of `body`, 1 if a tracker or the disk failed, 2 for bad input."""
    allow_large_messages()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    process = NodeProcess(name)
    try:
        return body(process)
    except (InputError, InvalidTopicNameException, InvalidServiceNameException) as error:
        print(f"{name}: {' '.join(str(error).split())}", file=sys.stderr)
        return 2
    except (TrackerError, OSError) as error:
        print(f"{name}: {error}", file=sys.stderr)
        return 1
    finally:
        # Fast DDS can spin here for ever with Python's lock held, so only this timer still runs.
        faulthandler.dump_traceback_later(SHUTDOWN_S, exit=True, file=2)
        try:
            process.node.destroy_node()
            rclpy.shutdown()
        finally:
            faulthandler.cancel_dump_traceback_later()
