"""The program: its streams and its exit status."""

import errno
import logging
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

import typer

from kilohertz.allocator import keep_freed_memory
from kilohertz.cli.commands import app
from kilohertz.errors import InputError, RunError

LIST_OPTIONS = ("--noise", "--waveforms")
PATH_ERRORS = (errno.ENOENT, errno.EACCES, errno.EISDIR, errno.ENOTDIR, errno.EEXIST, errno.EROFS)


def _repeat_list_options(arguments: Sequence[str]) -> list[str]:
    """Turn `--noise a b`, which a shell makes of a glob, into `--noise a --noise b`."""
    spelled: list[str] = []
    option = None
    for argument in arguments:
        if argument.startswith("-"):
            option = argument if argument in LIST_OPTIONS else None
        elif option and spelled[-1] != option:
            spelled.append(option)
        spelled.append(argument)
    return spelled


def _fail(message: object, status: int) -> NoReturn:
    print("kilohertz:", *str(message).splitlines(), file=sys.stderr)
    sys.exit(status)


def run(arguments: Sequence[str] | None = None) -> NoReturn:
    keep_freed_memory()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, and starve PyTorch's
    progress = logging.getLogger("kilohertz")
    progress.handlers, progress.propagate = [logging.StreamHandler(sys.stderr)], False
    progress.setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a stopped job closes its records
    words = _repeat_list_options(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    try:
        sys.exit(app(words, prog_name="kilohertz", standalone_mode=False))
    except typer.TyperException as error:
        _fail(f"{error.format_message()} See kilohertz --help.", 2)
    except InputError as error:
        _fail(error, 2)
    except RunError as error:
        _fail(error, 1)
    except OSError as error:
        _fail(
            f"{error.filename}: {error.strerror}" if error.filename else error,
            2 if error.errno in PATH_ERRORS else 1,
        )


def run_job(command: str) -> NoReturn:
    """The entry point of the scripts in `jobs/`."""
    run([command, *sys.argv[1:]])
