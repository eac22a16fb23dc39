"""Writes what subword-nmt, SentencePiece and `tokenizers` make of the Apache licence. Run it in this folder."""

import io
import json
from pathlib import Path
from typing import Any

import sentencepiece
from subword_nmt.apply_bpe import BPE
from subword_nmt.learn_bpe import learn_bpe
from tokenizers import ByteLevelBPETokenizer

TEXT = [line for line in Path("../../../LICENSE-APACHE").read_text().split("\n") if line.strip()]
LINES = [
    "The Licensor grants a licence to reproduce the Work.",
    "  Ṅwana wa ka o a  šoma, 世界 🙂 ",
    "sssss tttt a I (1) 2004-01",
    "tab\there, no\u00a0break",
]

codes = io.StringIO()
learn_bpe(io.StringIO("\n".join(TEXT)), codes, 200)
# Version 0.1 has no header, and merges the end of a word like any other symbol.
old_codes = "".join(f"{letter} </w>\n" for letter in "eds") + "".join(
    f"{line}\n" for line in ["t h", "th e</w>", "s s", "ss ss", "o r", "or </w>", "t t"]
)
byte_level = ByteLevelBPETokenizer()
byte_level.train_from_iterator(TEXT, vocab_size=450, show_progress=False)
expected: dict[str, object] = {
    "lines": LINES,
    "codes": {"file": codes.getvalue(), "pieces": [*map(BPE(codes).segment, LINES)]},
    "old codes": {"file": old_codes, "pieces": [*map(BPE(io.StringIO(old_codes)).segment, LINES)]},
    "byte-level": [" ".join(byte_level.encode(line).tokens) for line in [*LINES, *TEXT[:40]]],
}
for kind in ("bpe", "unigram"):
    with open(f"{kind}.model", "wb") as model:
        options: dict[str, Any] = {"model_type": kind, "normalization_rule_name": "identity", "character_coverage": 1.0}
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(TEXT), model_writer=model, vocab_size=300, **options
        )
    processor = sentencepiece.SentencePieceProcessor(model_file=f"{kind}.model")
    pieces = [" ".join(line) for line in processor.encode(LINES, out_type=str)]
    expected[kind] = {"pieces": pieces, "count": sum(map(len, processor.encode(TEXT)))}
Path("expected.json").write_text(json.dumps(expected, ensure_ascii=False, indent=1) + "\n", encoding="utf-8")
