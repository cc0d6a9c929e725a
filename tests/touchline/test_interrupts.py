"""Tests Ctrl-C in a subprocess, since a failure is a segmentation fault."""

import subprocess
import sys

from tests.support.processes import ROOT

INTERRUPT_KERNEL_CALLBACKS = """
import signal, sys
from typing import NamedTuple
import numba
from touchline.cli.interrupts import install_interrupt_handler

class Point(NamedTuple):
    x: int

def interrupt_callback(frame, event, argument):
    if frame.f_code.co_name == callback_name:
        sys.setprofile(None)
        signal.getsignal(signal.SIGINT)(signal.SIGINT, frame)

build_point = numba.njit(lambda x: Point(x))
build_point(1)
signal.signal(signal.SIGINT, signal.default_int_handler)
install_interrupt_handler()
for callback_name in sys.argv[1:]:
    try:
        sys.setprofile(interrupt_callback)
        while True:
            build_point(1)
    except KeyboardInterrupt:
        print(callback_name)
"""


def test_interrupt_inside_a_kernel_callback_raises_keyboard_interrupt():
    callback_names = ["_numba_unpickle", "<lambda>"]
    command = [sys.executable, "-c", INTERRUPT_KERNEL_CALLBACKS, *callback_names]
    output = subprocess.check_output(command, cwd=ROOT, text=True, timeout=120)
    assert output.split() == callback_names
