"""Flink's keyed state as the hosts need it. Both parts go below PyFlink's public interface."""

from typing import Any

from pyflink.common import Row
from pyflink.datastream import RuntimeContext
from pyflink.fn_execution.coders import CharCoder

from operators.runtime.journal import Store


class _BytesCoder:
    """Writes what PyFlink's coder does, which copies a value byte by byte."""

    def get_impl(self) -> "_BytesCoder":
        return self

    def encode_to_stream(self, value: bytes, stream: Any, nested: bool) -> None:
        stream.write_bigendian_int32(len(value))
        stream.write(value)

    def decode_from_stream(self, stream: Any, nested: bool) -> bytes:
        return bytes(stream.read(stream.read_bigendian_int32()))


_KEYS, _VALUES = CharCoder(), _BytesCoder()


def store(context: RuntimeContext, name: str) -> Store:
    """A MapState from strings to bytes. It holds the data of whichever key is being processed."""
    return context._keyed_state_backend.get_map_state(name, _KEYS, _VALUES)


def turn_to(context: RuntimeContext, key: int) -> None:
    """Process another of the subtask's keys, so that one call can serve them all."""
    context._keyed_state_backend.set_current_key(Row(key))
