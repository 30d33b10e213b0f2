"""Turns a compiler into a faulty one, by changing one instruction of its SPIR-V."""

import array
import shlex
import sys
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

Words = list[int]
# Gives what replaces an instruction, or None if it does not apply to that one.
Change = Callable[[Words], Words | None]


def change_last(source: Path, target: Path, change: Change) -> None:
    """Changes the last instruction that `change` applies to."""
    words = array.array("I", source.read_bytes()).tolist()
    starts = [5]
    while starts[-1] < len(words):
        starts.append(starts[-1] + (words[starts[-1]] >> 16))
    for start, end in reversed(list(pairwise(starts))):
        if (changed := change(words[start:end])) is not None:
            words[start:end] = changed
            break
    target.write_bytes(array.array("I", words).tobytes())


def swap_opcode(words: Words, swaps: dict[int, int]) -> Words | None:
    opcode = words[0] & 0xFFFF
    return [words[0] - opcode + swaps[opcode], *words[1:]] if opcode in swaps else None


def write_wrapper(wrapper: Path, script: str, name: str) -> None:
    """Writes a program that calls `script` with `--as NAME` and then its own arguments."""
    command = shlex.join([sys.executable, "-S", script, "--as", name])
    wrapper.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    wrapper.chmod(0o755)
