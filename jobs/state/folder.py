"""A folder of Parquet tables under a manifest. A new set of tables replaces the old one in one step."""

import os
import shutil
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from xxhash import xxh3_128_hexdigest

from operators.native.kernel import Array
from operators.runtime.portable.bindings import Columns
from schemas.errors import NearcastError

FORMAT, VERSION = "nearcast state", 2
MANIFEST = "manifest.json"


class Manifest(msgspec.Struct):
    format: str
    version: int
    folder: str = ""  # That has the tables.
    tables: dict[str, str] = {}  # The digest of each file. Kernels check no bounds, so none may be damaged.
    about: dict[str, Any] = {}


def write(folder: Path, tables: Iterable[tuple[str, pa.Table]], about: dict[str, Any]) -> None:
    earlier = prepare(folder)
    manifest = Manifest(FORMAT, VERSION, f"tables-{uuid.uuid4().hex[:12]}", about=about)
    fresh = folder / manifest.folder
    fresh.mkdir()
    try:
        for name, table in tables:
            content = pa.BufferOutputStream()
            pq.write_table(table, content, compression="zstd", compression_level=1, use_dictionary=False)
            manifest.tables[name] = _write_file(fresh / f"{name}.parquet", content.getvalue())
        _write_file(fresh / MANIFEST, msgspec.json.format(msgspec.json.encode(manifest)))
    except BaseException:
        shutil.rmtree(fresh)
        raise
    (fresh / MANIFEST).replace(folder / MANIFEST)
    for old in earlier:
        shutil.rmtree(old)


def prepare(folder: Path) -> list[Path]:
    """Make sure that a folder can be saved to, and list the sets of tables that it has."""
    folder.mkdir(parents=True, exist_ok=True)
    if (folder / MANIFEST).exists():
        read_manifest(folder)  # Another program's file must not be replaced.
    if not os.access(folder, os.W_OK):
        raise NearcastError(f"cannot write to {folder}")
    return list(folder.glob("tables-" + "[0-9a-f]" * 12))


def _write_file(path: Path, content: Any) -> str:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    return xxh3_128_hexdigest(content)


def read_manifest(folder: Path) -> Manifest:
    try:
        manifest = msgspec.json.decode((folder / MANIFEST).read_bytes(), type=Manifest)
    except (FileNotFoundError, NotADirectoryError, msgspec.DecodeError):
        manifest = None
    if not manifest or manifest.format != FORMAT:
        raise NearcastError(f"{folder} is not a saved state: `replay --save` and `state export` write one")
    if manifest.version != VERSION:
        raise NearcastError(
            f"{folder} has format version {manifest.version}, and this Nearcast reads {VERSION}"
        )
    return manifest


def read(folder: Path, manifest: Manifest, name: str) -> pa.Table:
    path = folder / manifest.folder / f"{name}.parquet"
    if not path.is_file() or xxh3_128_hexdigest(content := path.read_bytes()) != manifest.tables.get(name):
        raise NearcastError(f"{path} is missing or damaged: copy or save {folder} again")
    return pq.ParquetFile(pa.BufferReader(content)).read()


def to_arrow(columns: Columns) -> pa.Table:
    def convert(column: Array) -> pa.Array:
        if column.ndim == 1:
            return pa.array(column, pa.large_string() if column.dtype == object else None)
        return pa.FixedSizeListArray.from_arrays(pa.array(column.ravel()), column.shape[1])

    return pa.table({name: convert(column) for name, column in columns.items()})


def to_columns(table: pa.Table) -> Columns:
    def convert(column: pa.Array) -> Array:
        if pa.types.is_fixed_size_list(column.type):
            return np.asarray(column.flatten()).reshape(-1, column.type.list_size)
        return np.asarray(column.to_numpy(zero_copy_only=False))

    return {name: convert(table[name].combine_chunks()) for name in table.column_names}
