"""Runs one command, whose module is imported only then, and prints its answer or its refusal."""

import ctypes
import importlib
import json
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

from airforesight.cli.parser import build_parser
from airforesight.errors import InputError
from airforesight.files import IMAGE_LIMIT
from airforesight.parallel import Shard

_BAD_INPUT = 2
_FOR_TRAINING = ("accelerate", "onnxscript", "peft", "torch", "transformers")


def main(argv: Sequence[str] | None = None) -> int:
    # Our matrices are tiny, and BLAS threads that spin beside them only take cores from other processes.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.update(IMAGE_LIMIT)
    try:
        arguments = build_parser().parse_args(argv)
        with nullcontext() if arguments.command == "episodes" else _chatter_on_stderr():
            answer = importlib.import_module(f"airforesight.cli.{arguments.command}").run(arguments)
        if answer and Shard.here().is_first:
            print(json.dumps(answer.fields) if arguments.json else answer.text, flush=True)
    except InputError as error:
        return _refuse(str(error))
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except OSError as error:
        return _refuse(f"{error.filename or 'a file'} cannot be used ({error.strerror}): choose another path.")
    except MemoryError:
        return _refuse("the input does not fit in the available memory: give a smaller one, or free some memory.")
    except ModuleNotFoundError as error:
        if error.name not in _FOR_TRAINING:
            raise
        return _refuse(f'this command needs {error.name}: run `pip install ".[train]"` in the checkout.')
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return int(answer.exit_code) if answer else 0


@contextmanager
def _chatter_on_stderr() -> Iterator[None]:
    """Fast DDS and TensorRT log to standard output, where they would spoil the answer."""
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        ctypes.CDLL(None).fflush(None)
        os.dup2(kept, 1)
        os.close(kept)


def _refuse(sentence: str) -> int:
    print(f"airforesight: {sentence}", file=sys.stderr)
    return _BAD_INPUT
