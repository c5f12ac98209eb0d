"""A scheduler that a class can read, watch and break. Start reading at core.py.

"Greenlet" here means a light task that shares a thread. The tasks are plain generators: the
`greenlet` package is not used, nor is anything else outside the standard library.
"""

from .clocks import Clock, RealClock
from .core import (
    Cancelled,
    Task,
    TaskCancelled,
    TaskScheduler,
    TraceEvent,
    Wait,
    block,
    cancel,
    current_task,
    now,
    operation,
    round_robin,
    sleep,
    spawn,
)
from .diagnostics.deadlock import Deadlock
from .diagnostics.mistakes import Mistake
from .exploring.explorer import Exploration, Failure, explore
from .exploring.stepper import Stepper
from .groups import TaskGroup, gather
from .locks import Event, Lock, Semaphore
from .pictures.drawing import draw
from .pictures.timeline import Span, Timeline
from .player import Player
from .priming import primed
from .queues import Queue, QueueEmpty, QueueFull
from .timeouts import timeout
from .watching import watch
from .web import Page, SimulatedSite, fetch

__all__ = [
    "Cancelled",
    "Clock",
    "Deadlock",
    "Event",
    "Exploration",
    "Failure",
    "Lock",
    "Mistake",
    "Page",
    "Player",
    "Queue",
    "QueueEmpty",
    "QueueFull",
    "RealClock",
    "Semaphore",
    "SimulatedSite",
    "Span",
    "Stepper",
    "Task",
    "TaskCancelled",
    "TaskGroup",
    "TaskScheduler",
    "Timeline",
    "TraceEvent",
    "Wait",
    "block",
    "cancel",
    "current_task",
    "draw",
    "explore",
    "fetch",
    "gather",
    "now",
    "operation",
    "primed",
    "round_robin",
    "sleep",
    "spawn",
    "timeout",
    "watch",
]
