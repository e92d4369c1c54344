"""Shapes and kernel arguments as they are typed on a command line."""

import io
import math
from tokenize import TokenError
from typing import Any

import numpy as np

import wavec
from wavec.cli.console import read_input, write_output
from wavec.errors import Error, LaunchError, UsageError

_TYPES = {f"{kind}{bits}": np.dtype(f"{kind}{bits // 8}") for kind in "iuf" for bits in (16, 32, 64)}
_TYPES |= {"i8": np.dtype(np.int8), "u8": np.dtype(np.uint8)}
ARGUMENT_FORMS = """arguments of the kernel:
  x.npy           a buffer; the file is rewritten if the kernel changes it
  f32[4,64]       a buffer of zeros, which is printed afterwards
  7, -1, 2.5      an integer or a float of the size that the kernel declares
  u8:7, f16:2.5   a number of that type: i8 to i64, u8 to u64, f16 to f64
  lds:1024        so many bytes of LDS, for a pointer to it"""


def parse_shape(text: str) -> tuple[int, ...]:
    try:
        return tuple(int(size) for size in text.split(","))
    except ValueError:
        raise UsageError(f"'{text}' is not a shape such as 64 or 16,4") from None


def load_array(path: str) -> np.ndarray[Any, Any]:
    try:
        return np.lib.format.read_array(io.BytesIO(read_input(path)))
    except (ValueError, TokenError) as error:
        raise Error(f"{path} is not an array in the .npy format: {error}") from None


def save_array(path: str, array: np.ndarray[Any, Any]) -> None:
    content = io.BytesIO()
    np.save(content, array)
    write_output(path, content.getvalue())


def parse_value(word: str, size: int) -> object:
    prefix, _, number = word.rpartition(":")
    try:
        if word.endswith("]"):
            element, _, shape = word[:-1].partition("[")
            return np.zeros(parse_shape(shape), _TYPES[element])
        if prefix == "lds":
            return wavec.LocalMemory(_integer(number))
        return _number(number, _TYPES[prefix or f"{kind_of(number)}{8 * size}"])
    except KeyError, ValueError:
        raise UsageError(f"'{word}' is none of the {ARGUMENT_FORMS}") from None


def kind_of(number: str) -> str:
    try:
        return "i" if _integer(number) < 0 else "u"
    except ValueError:
        return "f"


def _integer(text: str) -> int:
    """Leading zeros make neither an octal number nor a float."""
    return int(text, 10 if text.lstrip(" +-").isdecimal() else 0)


def _number(text: str, dtype: np.dtype[Any]) -> object:
    value = float(text) if dtype.kind == "f" else _integer(text)
    limits = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    if not int(limits.min) <= value <= int(limits.max) and (isinstance(value, int) or math.isfinite(value)):
        raise LaunchError(f"{text.strip()} does not fit in {dtype}")
    return dtype.type(value)
