"""The Python package's ctypes declarations, and the types of its options."""

import textwrap

from header import Declaration, Header, Option, camel

NOTICE = "# bindings/generate makes this file from include/lugha.h: do not edit it.\n# ruff: noqa: E501\n# fmt: off\n"
NUMBERS = {"bool", "char", "double", "float", "int", "int32_t", "size_t", "uint32_t", "uint64_t"}


def ctype(header: Header, declared: Declaration) -> str:
    if declared.parameters is not None:
        return f"c.CFUNCTYPE({', '.join(signature(header, declared))})"
    name = declared.type
    if name in header.aliases:
        return ctype(header, header.aliases[name])
    if name in NUMBERS:
        plain = "c.c_" + (name if name == "size_t" else name.removesuffix("_t"))
        return f"{plain} * {declared.length}" if declared.length else plain
    if name in header.enumerations:
        return "c.c_int"
    assert name == "void" or name.endswith("*"), name
    return {"void": "None", "const char *": "c.c_char_p"}.get(name, "c.c_void_p")


def signature(header: Header, function: Declaration) -> list[str]:
    parameters = function.parameters or []
    # A string whose length is stored does not end in NUL.
    is_counted = function.type == "const char *" and any(one.type == "size_t *" for one in parameters)
    result = "c.c_void_p" if is_counted else ctype(header, Declaration("", function.type))
    return [result, *(ctype(header, parameter) for parameter in parameters)]


def choices(option: Option) -> dict[str, int]:
    assert option.enumeration
    named = zip(option.enumeration.short_names(), option.enumeration.members, strict=True)
    return {name.lower().replace("_", "-"): int(member.type) for name, member in named}


def abi(header: Header) -> str:
    lines = ['"""The C ABI, for ctypes."""\n', NOTICE, "import ctypes as c\nfrom typing import Any\n"]
    lines += ["from ._library import declare\n"]
    lines += [f"{name} = {value}" for name, value in header.constants.items()]
    lines += [f"{one.name} = {one.type}" for own in header.enumerations.values() for one in own.members]
    lines += [f"{name}: Any = {ctype(header, alias)}" for name, alias in header.aliases.items()]
    for name, struct in header.structs.items():
        lines += [f"\n\nclass {name}(c.Structure):\n    _fields_ = ["]
        lines += [*(f'        ("{one.name}", {ctype(header, one)}),' for one in struct.members), "    ]"]
    lines += ["\n"]
    lines += [
        f'{name} = declare("{name}", {", ".join(signature(header, own))})' for name, own in header.functions.items()
    ]
    lines += ["\n# Each option's kind, and its choices or the field of its length."]
    lines += ["OPTIONS: dict[str, dict[str, tuple[str, Any]]] = {"]
    for struct, own in header.options():
        kinds = {one.member.name: (one.kind, choices(one) if one.enumeration else one.count) for one in own}
        lines += [f'    "{struct.name}": {kinds},']
    return "\n".join([*lines, "}\n"])


def annotation(option: Option) -> str:
    if option.enumeration:
        return f"Literal{list(choices(option))}"
    lists = {"texts": "Sequence[str]", "counts": "Sequence[int]", "floats": "Sequence[float]"}
    return (lists | {"flag": "bool", "text": "Text", "handle": '"Topics"'}).get(option.kind, option.kind)


def options(header: Header) -> str:
    lines = ['"""The keyword arguments of each kind of call. One that is left out, or is None, has its default."""\n']
    lines += [NOTICE, "import os\nfrom collections.abc import Sequence"]
    lines += ["from typing import TYPE_CHECKING, Literal, TypedDict, Union\n"]
    lines += ["if TYPE_CHECKING:\n    from .topics import Topics\n", 'Text = Union[str, "os.PathLike[str]"]']
    for struct, own in header.options():
        lines += [f"\n\nclass {camel(struct.name)}(TypedDict, total=False):"]
        lines += [f'    """{struct.doc.split(". All ")[0].rstrip(".")}.\n']
        for option in own:
            about = f"{option.member.name}: {option.member.doc.replace('NULL', 'None').replace('Nonzero', 'True')}"
            if option.enumeration:
                about = f"{option.member.name}: {option.enumeration.doc} One of {', '.join(choices(option))}."
            lines += [textwrap.fill(about, 116, initial_indent=" " * 4, subsequent_indent=" " * 8)]
        lines += ['    """\n', *(f"    {option.member.name}: {annotation(option)}" for option in own)]
    return "\n".join([*lines, ""])
