from unittest.mock import Mock

import pytest
from apache_beam.coders.coder_impl import create_InputStream, create_OutputStream
from pyflink.common import Types
from pyflink.fn_execution.beam.beam_coders import FlinkCoder
from pyflink.fn_execution.coders import from_type_info

from operators.runtime.flink import keyed_state


@pytest.mark.parametrize("value", [b"", b"\0", bytes(range(256)) * 300])
def test_values_are_stored_as_pyflink_stores_them(value):
    _, keys, ours = keyed_state.store(Mock(**{"_keyed_state_backend.get_map_state": lambda *a: a}), "log")
    theirs = FlinkCoder(from_type_info(Types.PRIMITIVE_ARRAY(Types.BYTE())))
    assert type(keys) is type(from_type_info(Types.STRING()))
    for writer, reader in (ours, theirs), (theirs, ours):
        writer.get_impl().encode_to_stream(value, stream := create_OutputStream(), True)
        assert reader.get_impl().decode_from_stream(create_InputStream(stream.get()), True) == value
