"""Writes the low layer of each binding from include/lugha.h."""

import argparse
import sys
from pathlib import Path

import for_cpp
import for_go
import for_python
from header import parse

ROOT = Path(__file__).resolve().parents[2]
FILES = {
    "bindings/python/lugha/_abi.py": for_python.abi,
    "bindings/python/lugha/options.py": for_python.options,
    "bindings/go/abi.go": for_go.abi,
    "include/lugha/abi.hpp": for_cpp.abi,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a file is stale")
    is_check = parser.parse_args().check
    header = parse((ROOT / "include/lugha.h").read_text(encoding="utf-8"))
    for name, make in FILES.items():
        if not is_check:
            (ROOT / name).write_text(make(header), encoding="utf-8")
        elif (ROOT / name).read_text(encoding="utf-8") != make(header):
            sys.exit(f"error: {name} is stale; run python3 bindings/generate/main.py")


if __name__ == "__main__":
    main()
