"""Sends code, jars and data files with the job, since workers share no disk with the client."""

import shlex
import sys
import zipfile
from pathlib import Path

from msgspec.structs import replace
from pyflink.datastream import StreamExecutionEnvironment

from jobs.jars import job_jars
from schemas.config import Config

_PACKAGES = ("jobs", "operators", "schemas")
_SHIPPED = "shipped"  # The folder that a worker unpacks the data files to, in its working directory.

# Every tick passes through buffers of megabytes. Left alone, glibc gives each back to the system,
# and fresh memory costs more than all the copying.
_ALLOCATOR = f"MALLOC_ARENA_MAX=1 MALLOC_MMAP_THRESHOLD_={16 << 20} MALLOC_TRIM_THRESHOLD_={128 << 20}"

PYTHON = f"{_SHIPPED}/python"
"""Runs the client's interpreter where a worker has it at the same path, else the worker's `python3`."""

STATE = f"{_SHIPPED}/state"
"""Where a worker finds the folder of `--load`."""


def ship(env: StreamExecutionEnvironment, config: Config, scratch: Path, state: str | None = None) -> Config:
    """Return the configuration with paths as workers see them. Keep `scratch` until the job is sent."""
    env.add_jars(*(jar.as_uri() for jar in job_jars()))
    root = Path(__file__).parents[2]
    with zipfile.ZipFile(scratch / "code.zip", "w") as code:
        for package in _PACKAGES:
            for file in (root / package).rglob("*.*"):
                if file.suffix != ".pyc":
                    code.write(file, file.relative_to(root))
    env.add_python_file(str(scratch / "code.zip"))

    launcher, python = scratch / "python", shlex.quote(sys.executable)
    launcher.write_text(
        f'#!/bin/sh\nexport {_ALLOCATOR}\n[ -x {python} ] && exec {python} "$@"\nexec python3 "$@"\n'
    )
    launcher.chmod(0o755)
    with zipfile.ZipFile(scratch / "data.zip", "w") as data:
        data.write(launcher, launcher.name)
        if state:
            for file in Path(state).rglob("*"):
                data.write(file, Path(STATE).relative_to(_SHIPPED) / file.relative_to(state))

        def add(folder: str, path: str | None) -> str | None:
            if path is None:
                return None
            data.write(path, f"{folder}/{Path(path).name}")
            return f"{_SHIPPED}/{folder}/{Path(path).name}"

        shipped = replace(
            config,
            regions=add("regions", config.regions),
            graph=add("graph", config.graph),
            kafka=replace(config.kafka, ca_file=add("trust", config.kafka.ca_file)),
        )
    env.add_python_archive(str(scratch / "data.zip"), _SHIPPED)
    return shipped
