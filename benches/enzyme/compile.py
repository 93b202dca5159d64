"""Compiles C++ that calls Enzyme to an object file.

The `enzyme-ad` wheel has a clang with the Enzyme pass in it, which stops at LLVM 24's IR. The system's clang 22 makes
machine code of that, once it is written in the older notation. `compile_to_llvm` is private, so the wheel is pinned.
"""

import argparse
import re
import shlex
import struct
import subprocess
from importlib import metadata, util
from pathlib import Path
from types import ModuleType

# What the driver passes to `clang -cc1` about its own input and output, with how many words each has.
ABOUT_FILES = {"-o": 2, "-x": 2, "-main-file-name": 2, "-emit-obj": 1, "-clear-ast-before-backend": 1}
NAMED_FLOATS = {"+inf": "inf", "-inf": "-inf", "+qnan": "nan"}
# Hints that LLVM 22 has no words for, and what is left of each.
NEWER_HINTS = {
    r" (?:dead_on_return\(\d+\)|nofreeobj\b)": "",
    r",[+-]avx10v2aux\b": "",
    r"(?<== [su]itofp)(?: (?:afn|arcp|contract|fast|ninf|nnan|nsz|reassoc))+": "",
    r"\btarget_mem: (\w+)": r"target_mem0: \1, target_mem1: \1",
    r"(?m)^(!\d+ = distinct !\{!\d+), i1 \w+": r"\1",
}


def embedded_clang() -> ModuleType:
    """The wheel's extension. Importing its package would import JAX."""
    library = metadata.distribution("enzyme-ad").locate_file("enzyme_ad/jax/enzyme_call.so")
    spec = util.spec_from_file_location("enzyme_call", str(library))
    assert spec and spec.loader
    extension = util.module_from_spec(spec)
    spec.loader.exec_module(extension)
    return extension


def cc1_flags(clang: str, source: Path, flags: list[str]) -> list[str]:
    dry_run = subprocess.run([clang, "-###", "-c", source, *flags], check=True, capture_output=True, text=True)
    command = dry_run.stderr.splitlines()[-1].replace('"-target-feature" "-amx-tf32"', "")
    words = shlex.split(command)[2:]
    wanted = []
    while words:
        skipped = ABOUT_FILES.get(words[0], int(words[0] == str(source)))
        if not skipped:
            wanted.append(words[0])
        del words[: skipped or 1]
    # The wheel's front end runs at -O1, where loops are marked as not to be unrolled.
    return [*wanted, "-funroll-loops"]


def in_older_notation(ir: str) -> str:
    def bits_of_double(number: float) -> str:
        return "0x" + struct.pack(">d", number).hex().upper()

    def literal(found: re.Match[str]) -> str:
        if found["named"]:
            return bits_of_double(float(NAMED_FLOATS[found["named"]]))
        if found["bits"] and len(found["bits"]) == 16:
            return "0x" + found["bits"]
        single = bytes.fromhex(found["bits"]) if found["bits"] else struct.pack(">f", float(found["decimal"]))
        return bits_of_double(struct.unpack(">f", single)[0])

    literals = (
        r"(?<= )(?P<named>[+-]inf|\+qnan)\b",
        r"\bf0x(?P<bits>[0-9A-F]{16}|[0-9A-F]{8})\b",
        r"(?<=\bfloat )(?P<decimal>-?\d\.\d+e[+-]\d+)",
    )
    ir = re.sub("|".join(literals), literal, ir)
    for hint, rest in NEWER_HINTS.items():
        ir = re.sub(hint, rest, ir)
    return ir


def with_linkage_for_driver(ir: str) -> str:
    """The wheel exports only its own `entry`, and the driver calls what `problem.h` declares."""

    def definition(found: re.Match[str]) -> str:
        linkage = "internal " if found["name"] == "entry" else ""
        return f"define {linkage}{found['head']}@{found['name']}("

    return re.sub(r"(?m)^define (?:internal )?(?P<head>[^@\n]*)@(?P<name>objective|derivative|entry)\(", definition, ir)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clang")
    parser.add_argument("source", type=Path)
    parser.add_argument("object", type=Path)
    parser.add_argument("flags", nargs=argparse.REMAINDER)
    given = parser.parse_args()

    # The wheel wraps one function of tensors, which nothing calls here.
    program = f'#include "{given.source.resolve()}"\nstatic void nothing(enzyme::tensor<double>&) {{}}\n'
    ir = given.object.with_suffix(".ll")
    wheel = embedded_clang()
    flags = cc1_flags(given.clang, given.source, given.flags)
    wheel.compile_to_llvm(str(ir), program, "nothing", [("double", [])], [], flags, wheel.Language.CPP, False, "")
    ir.write_text(with_linkage_for_driver(in_older_notation(ir.read_text())))
    subprocess.run([given.clang, "-w", "-c", ir, "-o", given.object, *given.flags], check=True)


if __name__ == "__main__":
    main()
