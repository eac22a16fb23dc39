"""The stand-in for KenLM's module. tests/hosts compares it with KenLM itself."""

import copy
import pickle

import pytest
from lugha import kenlm

ARPA = """\\data\\
ngram 1=5
ngram 2=2
ngram 3=1

\\1-grams:
-2 <unk>
-99 <s> -0.5
-1 </s>
-0.75 a -0.25
-0.5 b

\\2-grams:
-0.25 <s> a -0.125
-0.375 a b

\\3-grams:
-0.0625 <s> a b

\\end\\
"""


@pytest.fixture
def model(tmp_path):
    (tmp_path / "small.arpa").write_text(ARPA)
    return pickle.loads(pickle.dumps(kenlm.Model(tmp_path / "small.arpa")))


def test_sentences(model):
    scores, lengths, unknown = zip(*model.full_scores("a b a b c"))
    assert scores == pytest.approx([-0.25, -0.0625, -0.75, -0.375, -2, -1])
    assert (lengths, unknown) == ((2, 3, 1, 2, 1, 1), (False, False, False, False, True, False))
    for text in ["a b a b c", "a b a b c\r\n", "a\nb a\tb c", b"a b a b c"]:
        assert model.score(text) == pytest.approx(sum(scores))
    assert model.score("a b", bos=False, eos=False) == pytest.approx(-1.125)
    assert model.score("a </s>", eos=False) == pytest.approx(model.score("a"))
    assert model.perplexity("a b") == pytest.approx(10 ** (1.3125 / 3))
    assert model.order == 3 and "a" in model and "c" not in model


def test_states(model):
    start, first, second = kenlm.State(), kenlm.State(), kenlm.State()
    model.BeginSentenceWrite(start)
    assert model.BaseScore(start, "a", first) == pytest.approx(-0.25)
    kept = copy.copy(first)
    assert model.BaseFullScore(first, "b", second).ngram_length == 3
    model.NullContextWrite(first)
    assert kept != first == second and len({kept, first, second}) == 2
    with pytest.raises(OSError, match="Cannot read model"):
        kenlm.Model("missing.arpa")
