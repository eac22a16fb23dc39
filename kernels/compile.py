"""Compiles the kernels with NVRTC, which needs no GPU. Run it through kernels/compile."""

import argparse
import ctypes
import sys
import sysconfig
from pathlib import Path

HERE = Path(__file__).resolve().parent
# The oldest architecture that has each precision. The driver compiles this PTX for any later card.
OLDEST = {"f32": 75, "f16": 75, "bf16": 80}
ARCHITECTURES = (75, 80, 90)


def compile_for(nvrtc: ctypes.CDLL, precision: str, target: str) -> bytes:
    """Returns the PTX. A real target (sm_NN) also makes machine code, so its limits are checked."""
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), (HERE / "lugha.cu").read_bytes(), b"lugha.cu", 0, None, None)
    flags = [f"-arch={target}", "-std=c++17", f"-I{HERE}", f"-DLUGHA_{precision.upper()}"]
    failed = nvrtc.nvrtcCompileProgram(program, len(flags), (ctypes.c_char_p * len(flags))(*map(str.encode, flags)))
    nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
    log = ctypes.create_string_buffer(size.value)
    nvrtc.nvrtcGetProgramLog(program, log)
    if failed or log.value.strip():
        sys.exit(f"{precision} for {target}:\n{log.value.decode()}")
    nvrtc.nvrtcGetPTXSize(program, ctypes.byref(size))
    ptx = ctypes.create_string_buffer(size.value)
    nvrtc.nvrtcGetPTX(program, ptx)
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    return ptx.value


def main() -> None:
    parser = argparse.ArgumentParser(description="Write kernels/ptx from the kernels' sources.")
    parser.add_argument("--check", action="store_true", help="write nothing; fail if the PTX is stale")
    check = parser.parse_args().check
    nvrtc = ctypes.CDLL(str(Path(sysconfig.get_path("purelib"), "nvidia/cuda_nvrtc/lib/libnvrtc.so.12")))
    for precision, oldest in OLDEST.items():
        ptx, path = compile_for(nvrtc, precision, f"compute_{oldest}"), HERE / "ptx" / f"{precision}.ptx"
        if not check:
            path.write_bytes(ptx)
            continue
        if path.read_bytes() != ptx:
            sys.exit(f"{path} does not match the sources; run kernels/compile")
        targets = [f"sm_{architecture}" for architecture in ARCHITECTURES if architecture >= oldest]
        for target in targets:
            compile_for(nvrtc, precision, target)
        print(f"{precision}: the PTX is current, and the kernels compile for {', '.join(targets)}")


if __name__ == "__main__":
    main()
