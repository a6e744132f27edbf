"""Be a polite background job: low priority, and no local grading on battery."""

import sys
from contextlib import suppress


def on_battery() -> bool:
    import psutil

    with suppress(AttributeError, OSError, NotImplementedError):  # Not every platform can say.
        battery = psutil.sensors_battery()
        return battery is not None and battery.power_plugged is False
    return False


def lower_priority() -> None:
    """For this process and for good, so only a front door that owns the process calls it."""
    if sys.platform == "win32":
        import psutil

        psutil.Process().nice(psutil.IDLE_PRIORITY_CLASS)
    else:
        import os

        os.nice(19)
