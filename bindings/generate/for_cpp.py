"""The C++ wrapper's deleters, and its structs that set themselves up."""

from header import Header, camel


def abi(header: Header) -> str:
    lines = ["// bindings/generate makes this file from include/lugha.h: do not edit it.\n// clang-format off\n"]
    lines += ["#pragma once\n\n#include <lugha.h>\n\nnamespace lugha {\n", "// Frees any handle.\nstruct Free {"]
    for name in header.functions:
        if name.endswith("_free"):
            lines += [f"    void operator()({name.removesuffix('_free')} *handle) const noexcept {{ {name}(handle); }}"]
    lines += ["};\n", "// Each starts with its defaults. lugha.h describes the fields."]
    for name in header.structs:
        if name.endswith("_options") or name in ("lugha_context", "lugha_first_pass"):
            own = camel(name)
            lines += [f"struct {own} : {name} {{ {own}() noexcept {{ {name}_init(this, sizeof({name})); }} }};"]
    return "\n".join([*lines, "\n} // namespace lugha\n"])
