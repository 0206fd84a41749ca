"""When a file's size and times can stand for its content."""

import os
import time

_FINE_TICK, _COARSE_TICK = 0.02, 2.0  # seconds


def seconds_to_settle(status: os.stat_result) -> float:
    """File systems keep time in ticks, so a file can change twice and show the same times.

    This is 0 once the tick of its last change is over, and any further change would show.
    """
    tick = _FINE_TICK if status.st_ctime_ns % 10**9 else _COARSE_TICK
    age = time.time() - status.st_ctime
    return tick - age if abs(age) < tick else 0
