"""Handles Ctrl-C safely while numba kernels run."""

import signal
import threading
import traceback
from types import FrameType
from typing import Final

RETRY_DELAY_S: Final = 0.01
# A kernel calls into these modules to build its return value, and does not check for an
# exception, so a KeyboardInterrupt raised there causes a segmentation fault.
_KERNEL_CALLBACK_MODULES: Final = ("numba.core.serialize", "namedtuple_")


def install_interrupt_handler() -> None:
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, handle_interrupt)


def remove_interrupt_handler() -> None:
    """Restore Python's handler, without which asyncio does not cancel its main task on Ctrl-C."""
    if signal.getsignal(signal.SIGINT) is handle_interrupt:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def handle_interrupt(signal_number: int, frame: FrameType | None) -> None:
    """Raise KeyboardInterrupt, or resend the signal later if `frame` is in a kernel's callback."""
    modules = (caller.f_globals.get("__name__", "") for caller, _ in traceback.walk_stack(frame))
    if not any(module.startswith(_KERNEL_CALLBACK_MODULES) for module in modules):
        raise KeyboardInterrupt
    threading.Timer(RETRY_DELAY_S, signal.raise_signal, [signal_number]).start()
