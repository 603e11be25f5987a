"""Writes a file whole or not at all."""

import contextlib
import io
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file beside `path` that takes its place once the block ends without error.

    A pipe or a device gets the bytes instead, once they are all there.
    """
    if os.path.exists(path) and not os.path.isfile(path):
        with io.BytesIO() as buffer:
            yield buffer
            with open(path, "wb", opener=_open_if_read) as stream:
                stream.write(buffer.getvalue())
        return
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    draft = target.with_name(f".adsdl-{uuid.uuid4().hex}.tmp")
    try:
        with open(draft, "xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def _open_if_read(path: str, flags: int) -> int:
    """A plain `open` would wait for ever on a pipe that nothing reads."""
    if not Path(path).is_fifo():
        return os.open(path, flags)
    try:
        descriptor = os.open(path, flags | os.O_NONBLOCK)
    except OSError as error:
        raise OSError(f"Cannot write to the pipe {path}; start its reader first.") from error
    os.set_blocking(descriptor, True)
    return descriptor
