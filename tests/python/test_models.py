import math
import random
import subprocess
import sys
from pathlib import Path

import lugha
import numpy as np
import pytest

BIGRAMS = b"\\data\\\nngram 1=4\nngram 2=1\n\n\\1-grams:\n-2\t<unk>\n-99\t<s>\t-0.5\n-1\t</s>\n-0.75\tferry\n\n\\2-grams:\n-0.25\t<s> ferry\n\n\\end\\\n"  # noqa: E501


@pytest.mark.parametrize("wrap", [lambda model: model, lambda model: lugha.combine([model, model], [0.5, 0.5])])
def test_scores_are_the_files(wrap):
    model = wrap(lugha.Model.from_bytes(BIGRAMS))
    parts = [
        model.score("ferry fairy\n", start, end) / math.log(10) for start in (True, False) for end in (True, False)
    ]
    assert parts == pytest.approx([-3.25, -2.25, -3.75, -2.75])
    assert model.score_batch(["", "ferry"]) / math.log(10) == pytest.approx([-1.5, -1.25])
    assert model.score_batch([]).shape == (0,)
    assert [word for word, _ in model.token_scores("ferry fairy")] == ["ferry", "<unk>", "</s>"]
    assert "ferry" in model and "fairy" not in model


def test_every_way_to_a_total_agrees(lm, data):
    words, chance = [*(data / "harbour.txt").read_text().split(), "zebra"], random.Random(1)
    sentences = [" ".join(chance.choices(words, k=chance.randrange(12))) for _ in range(5000)]
    singly = [lm.score(sentence) for sentence in sentences]
    assert lm.score_batch(sentences) == pytest.approx(singly)
    assert lm.score_batch(iter(sentences), threads=2) == pytest.approx(singly)
    assert [sum(score for _, score in lm.token_scores(one)) for one in sentences[:20]] == pytest.approx(singly[:20])
    scorer, tokens = lugha.Scorer(lm), lm.encode("the ferry")
    scores, states = scorer.step([scorer.start(tokens[:1])], tokens[1:])
    assert lm.score("the", end=False) + scores[0] + scorer.finish(states)[0] == pytest.approx(lm.score("the ferry"))
    assert np.exp(scorer.rows(states)).sum() == pytest.approx(1, abs=1e-4)
    assert lm.decode(tokens) == "the ferry"


def test_the_command_is_installed_and_agrees(lm, lm_path, data, tmp_path):
    command = [
        Path(sys.executable).with_name("lugha"),
        "ngram",
        "build",
        data / "harbour.txt",
        "-o",
        tmp_path / "a.lugha",
    ]
    subprocess.run(command, check=True)
    assert (tmp_path / "a.lugha").read_bytes() == lm_path.read_bytes()


def test_options_reach_the_library(lm, data):
    model = lugha.estimate_text(["a b c", "b c a\n"], order=2, vocabulary=["a", "b"], prune=[0, 0], layout="compact")
    assert (model.order, model.vocabulary_size) == (2, 5)
    assert sum(lm.prune(ngrams=200).counts) <= 200 < sum(lm.counts)
    assert lm.compact().score_file(data / "harbour.txt").perplexity == pytest.approx(
        lm.score_file(data / "harbour.txt").perplexity, rel=0.05
    )
    assert "zanzibar" in lm.with_members("island", ["Zanzibar"])


@pytest.mark.parametrize(
    ("work", "kind", "words"),
    [
        (lambda lm: lugha.Model("missing.lugha"), FileNotFoundError, "missing.lugha"),
        (lambda lm: lugha.Model.from_bytes(BIGRAMS[:60]), lugha.BadInputError, ""),
        (lambda lm: lugha.estimate_text("a", ordre=3), TypeError, "there are threads, order"),
        (lambda lm: lugha.estimate_text("a", order=-1), ValueError, "out of range"),
        (lambda lm: lugha.estimate_text("a", layout="tiny"), ValueError, "fast, compact"),
        (lambda lm: lm.score_batch("one string"), TypeError, "not one string"),
        (lambda lm: lm.score_batch(["a\0b"]), lugha.InvalidArgumentError, "NUL"),
        (lambda lm: lm.word(10**6), IndexError, "no token"),
        (lambda lm: lugha.Scorer(lm).score([0], [-1]), ValueError, "negative"),
        (lambda lm: lugha.mix([lm, "other.arpa"]), TypeError, "lugha.Model"),
        (lambda lm: lugha.Session(lm, topics=lm), TypeError, "Topics"),
        (lambda lm: lugha.mix([lm, lm]).prune(ngrams=9), lugha.UnsupportedError, "n-gram"),
    ],
)
def test_exceptions_are_specific(lm, work, kind, words):
    with pytest.raises(kind, match=words or None):
        work(lm)


def test_topics_follow_the_text(tmp_path):
    chance, kinds = random.Random(1), ["boat sail tide harbour".split(), "goat farm maize field".split()]
    documents = [" ".join(chance.choices(kinds[index % 2], k=20)) for index in range(100)]
    (tmp_path / "all.txt").write_text("\n\n".join(documents))
    topics = lugha.Topics.train(tmp_path / "all.txt", topics=2, iterations=50)
    sea = topics.infer("boat tide").argmax()
    assert {word for word, _ in topics.top_words(int(sea), 4)} == set(kinds[0]) and topics.infer("zebra") is None
    lm = lugha.estimate_text(documents)
    session = lugha.Session(lm, topics=topics)
    session.observe(["boat sail tide harbour boat"] * 5)
    assert session.topics.argmax() == sea
    assert session.model().score("boat") > lm.score("boat")
