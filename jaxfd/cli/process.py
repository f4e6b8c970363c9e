"""What a command, unlike a library, may do to its process: set it up, and end it with a message."""

import argparse
import atexit
import contextlib
import ctypes
import functools
import gc
import glob
import io
import logging
import os
import platform
import re
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from jaxfd.cli.flags import with_flags
from jaxfd.errors import InputError, JaxfdWarning
from jaxfd.plugins import load_plugin

M_TRIM_THRESHOLD, M_MMAP_MAX, M_ARENA_MAX = -1, -4, -8


def configure() -> None:
    """Call this before JAX or TFDS is imported. The user's own variables win."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "jaxfd" / "compiled"
    with contextlib.suppress(OSError):  # a read-only home costs only the cache
        cache.mkdir(parents=True, exist_ok=True)
    if os.access(cache, os.W_OK):
        os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    os.environ.setdefault("NO_GCE_CHECK", "true")  # or Google's libraries look for a cloud metadata server
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("JAX_TRACEBACK_IN_LOCATIONS_LIMIT", "0")  # which only a profiler reads
    gc.set_threshold(100_000)  # importing and tracing make many objects, and few of them are garbage
    atexit.register(gc.freeze)  # or Python looks through them all again as it ends
    logging.getLogger("absl").setLevel(logging.CRITICAL)  # Orbax logs a traceback even for Ctrl-C


def keep_freed_memory() -> None:
    """XLA's CPU kernels allocate scratch space at every call. If glibc hands it back to the system each time,
    training spends a sixth of its time faulting the same pages in again."""
    if platform.libc_ver()[0] == "glibc":
        for option, value in ((M_MMAP_MAX, 0), (M_TRIM_THRESHOLD, -1), (M_ARENA_MAX, 1)):
            ctypes.CDLL(None).mallopt(option, value)


@contextlib.contextmanager
def plain_errors() -> Iterator[None]:
    """End with one message, and no traceback, on trouble that the user can mend."""
    try:
        yield
    except BrokenPipeError:  # the reader, such as `head`, has all it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (InputError, OSError) as error:
        print(f"error: {with_flags(str(error))}", file=sys.stderr)
        sys.exit(1)
    except MemoryError:
        print("error: out of memory: lower --width, or the number or length of the windows", file=sys.stderr)
        sys.exit(1)
    except KeyboardInterrupt:
        print("interrupted: the same command resumes", file=sys.stderr, flush=True)
        sys.stdout.flush()
        os._exit(130)  # without waiting for Orbax's or XLA's threads, whose unfinished work is safe to drop


def _show_warning(otherwise: Callable[..., None], message: Any, category: type, *place: Any, **more: Any) -> None:
    if issubclass(category, JaxfdWarning):
        print(f"note: {with_flags(str(message))}", file=sys.stderr)
    elif damaged := re.match(r"Error reading persistent compilation cache entry for '(\w[^'/]*)'", str(message)):
        # JAX never replaces an entry, so one that was cut short would be read, and warned of, for ever.
        for entry in Path(os.environ.get("JAX_COMPILATION_CACHE_DIR", os.devnull)).glob(
            f"{glob.escape(damaged[1])}-*-cache"
        ):
            with contextlib.suppress(OSError):
                entry.unlink()
    else:
        otherwise(message, category, *place, **more)


def run(parser: argparse.ArgumentParser, argv: Sequence[str] | None) -> None:
    """Read the flags, and call the function that they name as `run`."""
    args = parser.parse_args(sys.argv[1:] if argv is None else argv)
    configure()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the locale cannot show must not cost the results
        sys.stdout.reconfigure(errors="backslashreplace")
    with plain_errors(), warnings.catch_warnings():
        warnings.showwarning = functools.partial(_show_warning, warnings.showwarning)
        for path in getattr(args, "plugin", None) or ():
            load_plugin(path)
        args.run(args)
