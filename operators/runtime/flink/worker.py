"""Settings of the Python process that the operators of a slot share."""

import sys

from grpc import _common


def tune() -> None:
    # Each hop passes through several threads, and none should wait long while ingest has the interpreter.
    sys.setswitchinterval(0.001)
    # Each of gRPC's streams wakes ten times a second to look for signals, and a worker expects none.
    _common.MAXIMUM_WAIT_TIMEOUT = 5.0
