"""Reads `include/lugha.h`, which cbindgen writes in a regular form."""

import os
import re
from dataclasses import dataclass, field


@dataclass
class Declaration:
    """A field or a parameter; or, with `parameters`, a function or a pointer to one, whose result has the `type`."""

    name: str
    type: str
    doc: str = ""
    length: int = 0
    parameters: "list[Declaration] | None" = None


@dataclass
class Compound:
    """A struct, or an enumeration, whose members have their values for a `type`."""

    name: str
    doc: str
    members: list[Declaration]

    def short_names(self) -> list[str]:
        """The members' names without the words that all start with."""
        shared = os.path.commonprefix([member.name for member in self.members]).rindex("_") + 1
        return [member.name[shared:] for member in self.members]


@dataclass
class Option:
    """A field of a struct of options. `count` names the field that holds a list's length."""

    member: Declaration
    kind: str
    enumeration: "Compound | None" = None
    count: str = ""


@dataclass
class Header:
    constants: dict[str, int] = field(default_factory=dict)
    enumerations: dict[str, Compound] = field(default_factory=dict)
    handles: list[str] = field(default_factory=list)
    aliases: dict[str, Declaration] = field(default_factory=dict)
    structs: dict[str, Compound] = field(default_factory=dict)
    functions: dict[str, Declaration] = field(default_factory=dict)

    def options(self) -> list[tuple[Compound, list[Option]]]:
        structs = (struct for name, struct in self.structs.items() if name.endswith("_options"))
        return [(struct, self._options_of(struct)) for struct in structs]

    def _options_of(self, struct: Compound) -> list[Option]:
        options: list[Option] = []
        for member in struct.members:
            named = re.search(r"[Aa] `(lugha_\w+)`", member.doc)
            if member.name == "size":
                continue
            if options and options[-1].kind in ("texts", "counts") and not options[-1].count:
                options[-1].count = member.name
            elif named and named[1] in self.enumerations:
                options.append(Option(member, "choice", self.enumerations[named[1]]))
            elif member.doc.startswith("Nonzero"):
                options.append(Option(member, "flag"))
            else:
                options.append(Option(member, kind_of(member)))
        return options


def kind_of(member: Declaration) -> str:
    pointers = {"const char *": "text", "const char *const *": "texts", "const uint64_t *": "counts"}
    if member.type.endswith("*"):
        return pointers.get(member.type, "handle")
    return "floats" if member.length else "float" if member.type in ("float", "double") else "int"


def camel(name: str) -> str:
    """`lugha_open_options` as `OpenOptions`."""
    return name.lower().removeprefix("lugha_").title().replace("_", "")


def comment_text(comment: str) -> str:
    return " ".join(comment.replace("//", " ").split())


def declaration(text: str, constants: dict[str, int], doc: str = "") -> Declaration:
    text = " ".join(text.split())
    if function := re.fullmatch(r"(.*?)(?:\(\*(\w+)\)|(\w+))\((.*)\)", text):
        parts = [] if function[4] == "void" else re.split(r", (?![^(]*\))", function[4])
        parameters = [declaration(part, constants) for part in parts]
        return Declaration(function[2] or function[3], function[1].strip(), doc, parameters=parameters)
    plain = re.fullmatch(r"(.*?)(\w+)(?:\[(\w+)\])?", text)
    assert plain, text
    return Declaration(plain[2], plain[1].strip(), doc, int(constants.get(plain[3], plain[3] or 0)))


def parse(text: str) -> Header:
    header, comment = Header(), r"((?:^ *//.*\n)*)"
    header.constants = {name: int(value) for name, value in re.findall(r"^#define (\w+) (-?\d+)$", text, re.M)}
    for doc, item in re.findall(comment + r"^(typedef \w+ \{[^}]*\} \w+|(?!extern)[a-z][^;]*);", text, re.M):
        doc = comment_text(doc)
        if compound := re.fullmatch(r"typedef (\w+) \{(.*)\} (\w+)", item, re.S):
            kind, body, name = compound.groups()
            if kind == "enum":
                found = re.findall(comment + r"^ +(\w+) = (\d+),", body, re.M)
                header.enumerations[name] = Compound(
                    name, doc, [Declaration(n, v, comment_text(d)) for d, n, v in found]
                )
            else:
                fields = re.findall(comment + r"^ +([a-z][^;]*);", body, re.M)
                members = [declaration(own, header.constants, comment_text(about)) for about, own in fields]
                header.structs[name] = Compound(name, doc, members)
        elif item.startswith("typedef struct"):
            header.handles.append(item.split()[-1])
        else:
            declared = declaration(item.removeprefix("typedef "), header.constants, doc)
            (header.aliases if item.startswith("typedef") else header.functions)[declared.name] = declared
    return header
