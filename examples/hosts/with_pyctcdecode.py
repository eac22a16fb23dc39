"""pyctcdecode, unchanged, on Lugha. Usage: with_pyctcdecode.py TOKENS LM EMISSIONS.npy..."""

import sys
from pathlib import Path

import lugha.kenlm
import numpy as np

lugha.kenlm.install()

from pyctcdecode import build_ctcdecoder  # noqa: E402

decoder = build_ctcdecoder(Path(sys.argv[1]).read_text(encoding="utf-8").split(), sys.argv[2])
for path in map(Path, sys.argv[3:]):
    print(path.stem, decoder.decode(np.load(path)))
