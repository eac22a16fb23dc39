"""Each host on Lugha, against the same host on its own language model."""

import collections
import gzip
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import lugha
import pytest
import torch
from lugha.transformers import LanguageModelProcessor
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

ROOT = Path(__file__).resolve().parents[2]
DATA, PEERS, BUILT = Path(os.environ["LUGHA_TEST_DATA"]), Path(os.environ["LUGHA_PEERS"]), ROOT / "target/bindings"
EXAMPLES, LATTICES, TOKENS = ROOT / "examples/hosts", DATA / "lattices/kaldi-swahili", DATA / "ctc/wav2vec2/tokens.txt"
EMISSIONS = sorted((DATA / "ctc/wav2vec2/librispeech-test-other-b").glob("*.npy"))


def output(*command, **options):
    return subprocess.check_output(list(map(str, command)), encoding="utf-8", **options)


@pytest.fixture(scope="module")
def novels(tmp_path_factory):
    """A tenth of them in capitals, as text and as ARPA."""
    folder = tmp_path_factory.mktemp("novels")
    with gzip.open(DATA / "text/en-novels/train.txt.gz", "rt") as file:
        lines = file.read().upper().splitlines()[::10]
    lugha.estimate_text(lines, order=4, prune=[0, 0, 1]).save(folder / "lm.arpa")
    return lines, folder / "lm.arpa"


def test_the_stand_in_gives_what_kenlm_does(novels):
    lines, arpa = novels
    sentences = [*lines[:300], *(" ".join(reversed(line.split())) + " ZZZ" for line in lines[:300]), ""]
    script = """import json, sys, {} as kenlm
model = kenlm.Model(sys.argv[1])
ways = [(text, bos, eos) for text in json.load(sys.stdin) for bos in (True, False) for eos in (True, False)]
print(json.dumps([[model.score(*way), *sum(model.full_scores(*way), ())] for way in ways]))"""
    ours, theirs = (
        json.loads(output(PEERS / "ctc/bin/python", "-c", script.format(name), arpa, input=json.dumps(sentences)))
        for name in ["lugha.kenlm", "kenlm"]
    )
    for one, other in zip(ours, theirs, strict=True):
        assert list(map(float, one)) == pytest.approx(list(map(float, other)), rel=1e-5)


def test_pyctcdecode(novels):
    example = EXAMPLES / "with_pyctcdecode.py"
    on_kenlm = example.read_text().replace("lugha.kenlm.install()", "")
    ours, theirs = (
        output(PEERS / "ctc/bin/python", *how, TOKENS, novels[1], *EMISSIONS[:100])
        for how in [[example], ["-c", on_kenlm]]
    )
    assert ours == theirs and len(ours.split()) > 1000


def test_flashlight(novels, tmp_path):
    lines, arpa = novels
    counts = collections.Counter(word for line in lines for word in line.split())
    (tmp_path / "words.txt").write_text("".join(f"{word}\n" for word in counts if re.fullmatch("[A-Z']+", word)))
    (tmp_path / "wrapped.toml").write_text(f'lm = ["{arpa}", "{arpa}"]\n')

    def words(side, lm):
        return output(BUILT / "with_flashlight", side, lm, TOKENS, tmp_path / "words.txt", *EMISSIONS)

    theirs = words("kenlm", arpa)
    assert words("lugha", arpa) == theirs and len(theirs.split()) > 4000
    # A model that is no plain n-gram goes through a scorer.
    assert lugha.Model(tmp_path / "wrapped.toml").kind != "ngram"
    assert words("lugha", tmp_path / "wrapped.toml") == theirs


def test_kaldi(tmp_path):
    words, arpa = LATTICES / "words.txt", tmp_path / "lm.arpa"
    ids = dict(line.split() for line in words.read_text().splitlines()) | {"<unk>": "2"}
    lugha.estimate([DATA / "text/sw-alffa/train.txt", *(DATA / "text/sw-news").iterdir()], order=3).save(arpa)
    with open(tmp_path / "numbers.arpa", "w") as numbered:
        for line in arpa.read_text().split("\n"):
            fields = line.split("\t")
            if len(fields) > 1:
                if not all(word in ids for word in fields[1].split(" ")):
                    continue
                fields[1] = " ".join(ids[word] for word in fields[1].split(" "))
            print(*fields, sep="\t", file=numbered)

    def kaldi(commands):
        path = f"{PEERS}/kaldi/bin:{os.environ['PATH']}"
        return output(
            "bash",
            "-eo",
            "pipefail",
            "-c",
            commands,
            cwd=tmp_path,
            env=os.environ | {"PATH": path},
            stderr=subprocess.DEVNULL,
        )

    def best(source):
        names, lines = (
            {id: word for word, id in reversed(ids.items())},
            kaldi(f"{source} | lattice-best-path --acoustic-scale=0.1 ark:- ark,t:-"),
        )
        return [" ".join([key, *map(names.get, rest)]) for key, *rest in map(str.split, lines.splitlines())]

    kaldi(
        f"arpa-to-const-arpa --bos-symbol={ids['<s>']} --eos-symbol={ids['</s>']} --unk-symbol=2 numbers.arpa lm.carpa"
    )
    lattices = f"gunzip -c {LATTICES}/lat.[12].gz"
    theirs = best(
        f"{lattices} | lattice-scale --lm-scale=0.5 ark:- ark:- | "
        "lattice-lmrescore-const-arpa --lm-scale=0.5 ark:- lm.carpa ark:-"
    )
    assert len(theirs) == 150 and theirs != best(lattices)
    assert output(BUILT / "with_kaldi", arpa, words, f"ark:{lattices}|").splitlines() == theirs
    rescore = [BUILT / "python/bin/lugha", "rescore", "--lm", arpa, "--words", words, "-o", tmp_path / "ours"]
    assert output(*rescore, LATTICES / "lat.1.gz", LATTICES / "lat.2.gz").splitlines() == theirs
    assert best("cat ours") == theirs
    output(*rescore, LATTICES / "first10.lat.txt")
    assert best("cat ours") == theirs[:10]
    # Lattices of states, and n-best lists, as Kaldi writes them.
    kaldi(f"{lattices} | lattice-copy --write-compact=false ark:- ark:states")
    assert output(*rescore, tmp_path / "states").splitlines() == theirs == best("cat ours")
    kaldi(
        f"{lattices} | lattice-to-nbest --acoustic-scale=0.1 --n=5 ark:- ark:- | "
        "nbest-to-linear ark:- ark:/dev/null ark,t:list ark,t:lm ark,t:ac"
    )
    costs = ["--words", words, "--acoustic-costs", "ac", "--lm-costs", "lm"]
    assert output(*rescore[:2], "list", *costs, cwd=tmp_path).splitlines() == best(lattices)


def test_transformers_transcribes(tmp_path):
    data = ROOT / "examples/data"
    for name, lm in [
        ("ferry", lugha.estimate(data / "harbour.txt")),
        ("fairy", lugha.estimate_text("the morning fairy will sail")),
    ]:
        lm.save(tmp_path / "lm.lugha")
        heard = output(
            sys.executable,
            EXAMPLES / "with_transformers.py",
            "openai/whisper-tiny",
            tmp_path / "lm.lugha",
            data / "ferry.flac",
        )
        assert f"morning {name} will" in heard


def test_transformers_translates_as_lugha_does():
    name, prefix = "google-t5/t5-small", "translate English to German: "
    model, tokenizer = AutoModelForSeq2SeqLM.from_pretrained(name), AutoTokenizer.from_pretrained(name)
    sources = ["The car is very small.", "I bought a car in the city yesterday."]
    lm = lugha.estimate_text(["Der Wagen ist sehr klein.", "Ich kaufte gestern einen Wagen in der Stadt."] * 3)
    inputs = tokenizer([prefix + source for source in sources], return_tensors="pt", padding=True)

    def generate(*processors, beam=4):
        with torch.no_grad():
            tokens = model.generate(**inputs, num_beams=beam, max_new_tokens=40, logits_processor=list(processors))
        return tokenizer.batch_decode(tokens, skip_special_tokens=True)

    network, processor = lugha.Model(f"hf:{name}", precision="f32"), LanguageModelProcessor(lm, tokenizer, weight=0.5)
    for beam in (4, 1):
        ours = lugha.Translator(network, lm, prefix=prefix, beam=beam, lm_weight=0.5).translate_batch(sources)
        assert generate(processor, beam=beam) == ours != generate(beam=beam) and "Wagen" in ours[0]
