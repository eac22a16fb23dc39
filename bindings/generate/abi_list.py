"""Checks a header against the frozen one and the stored list of the ABI, to which things may only be added."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from header import Declaration, Header, parse

FOLDER = Path(__file__).resolve().parents[2] / "tests/abi"
NOTICE = """\
# Version 1 of the ABI. bindings/generate/abi_list.py checks it, and with --update adds to it: do not edit it.
# A struct has its size, and a field its offset and size, in bytes on a 64-bit system.
"""
# The library makes these, and gives out one pointer to each. They may grow, as may structs that open with their size.
OWNED = ("lugha_info", "lugha_hypothesis", "lugha_transcript")
COMPILER = os.environ.get("CC", "cc")

Items = dict[str, str]
"""What is promised of each name, such as "field lugha_word.start": "8 8 double"."""


def spelled(declared: Declaration) -> str:
    """A type, without the names of parameters."""
    if declared.parameters is not None:
        return f"{declared.type} ({', '.join(map(spelled, declared.parameters))})"
    return f"{declared.type}[{declared.length}]" if declared.length else declared.type


def layouts(path: Path, header: Header) -> dict[str, str]:
    """The size of each struct, and the offset and size of each field, as the compiler has them."""
    lines = []
    for name, struct in header.structs.items():
        lines += [f'printf("{name} %zu\\n", sizeof({name}));']
        for field in (member.name for member in struct.members):
            lines += [f'printf("{name}.{field} %zu %zu\\n", offsetof({name}, {field}), sizeof(({name} *)0)->{field});']
    source = "\n".join(["#include <stdio.h>", "int main(void) {", *lines, "}"])
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "layouts")
        subprocess.run([COMPILER, "-include", path, "-xc", "-", "-o", program], input=source, text=True, check=True)
        return dict(line.split(" ", 1) for line in subprocess.check_output([program], text=True).splitlines())


def items_of(path: Path) -> Items:
    header = parse(path.read_text(encoding="utf-8"))
    items = {f"constant {name}": str(value) for name, value in header.constants.items()}
    for name, enumeration in header.enumerations.items():
        items |= {f"constant {member.name}": f"{member.type} {name}" for member in enumeration.members}
    items |= {f"type {name}": "opaque" for name in header.handles}
    items |= {f"type {name}": spelled(alias) for name, alias in header.aliases.items()}
    found = layouts(path, header)
    for name, struct in sorted(header.structs.items()):
        items[f"struct {name}"] = found[name]
        items |= {f"field {name}.{one.name}": f"{found[f'{name}.{one.name}']} {spelled(one)}" for one in struct.members}
    return items | {f"function {name}": spelled(own) for name, own in sorted(header.functions.items())}


def breaks(old: Items, new: Items) -> list[str]:
    """What a program that was built against `old` would find changed."""
    faults = []
    for name, was in old.items():
        own = name.removeprefix("struct ")
        may_grow = own in OWNED or f"field {own}.size" in old
        if name not in new:
            faults += [f"{name} is gone"]
        elif new[name] != was and not (may_grow and int(new[name]) > int(was)):
            faults += [f"{name} was `{was}`, and is now `{new[name]}`"]
    for name in sorted(new.keys() - old.keys()):
        field = re.fullmatch(r"field (\w+)\.\w+", name)
        if field and field[1] not in OWNED and int(new[name].split()[0]) < int(old.get(f"struct {field[1]}", 0)):
            faults += [f"{name} lies where older programs have other bytes"]
    return faults


def check_ends(path: Path) -> list[str]:
    """A struct that opens with its size must not end in padding, where a later field would get stray bytes."""
    structs = parse(path.read_text(encoding="utf-8")).structs.items()
    source = "\n".join(
        f"_Static_assert(offsetof({name}, {last}) + sizeof(({name} *)0)->{last} == sizeof({name}), "
        f'"{name} ends in padding");'
        for name, last in ((name, own.members[-1].name) for name, own in structs if own.members[0].name == "size")
    )
    # The second is the layout of 32-bit ARM.
    systems: list[list[str]] = [[], ["-m32", "-malign-double"]] if os.uname().machine == "x86_64" else [[]]
    command = [COMPILER, "-ffreestanding", "-fsyntax-only", "-include", str(path), "-xc", "-"]
    runs = [subprocess.run([*command, *flags], input=source, text=True, capture_output=True) for flags in systems]
    return [run.stderr for run in runs if run.returncode]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("header", type=Path)
    parser.add_argument("--update", action="store_true", help="add what is new to the list")
    arguments, list_path = parser.parse_args(), FOLDER / "list.txt"
    lines = [line.split(" ", 2) for line in list_path.read_text(encoding="utf-8").splitlines() if line[0] != "#"]
    stored, items = {f"{kind} {name}": rest for kind, name, rest in lines}, items_of(arguments.header)
    faults = breaks(stored, items) or breaks(items_of(FOLDER / "lugha.h"), items) or check_ends(arguments.header)
    if faults:
        sys.exit("error: this would break programs that use the ABI:\n" + "\n".join(faults))
    if arguments.update:
        list_path.write_text(NOTICE + "".join(f"{name} {rest}\n" for name, rest in items.items()), encoding="utf-8")
    elif added := [name for name in items if name not in stored]:
        sys.exit(f"error: the list lacks {', '.join(added)}; to promise them for good, run this with --update")


if __name__ == "__main__":
    main()
