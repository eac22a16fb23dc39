import os
import tracemalloc

import lugha
import numpy as np
import pytest

needs_models = pytest.mark.skipif(not os.environ.get("LUGHA_TEST_MODELS"), reason="needs LUGHA_TEST_MODELS")


def test_decoding(lm, data, ferry, spoken):
    names = (data / "tokens.txt").read_text().split()
    for tokens in [data / "tokens.txt", names, {name: names.index(name) for name in sorted(names)}]:
        assert lugha.Decoder(tokens, lm).decode(ferry) == spoken
    decoder = lugha.Decoder(names, [lm], n_best=2, lm_weights=[0.6])
    assert decoder.decode_batch([ferry.astype(np.float64), np.asfortranarray(ferry), ferry[None], ferry[:0]]) == [
        *[spoken] * 3,
        "",
    ]
    best, second = decoder.hypotheses(ferry)
    assert best.score > second.score and best.words[2].text == "FERRY" and best.words[2].end > best.words[2].start
    stream = decoder.stream()
    for chunk in np.array_split(ferry, 7):
        stream.push(chunk)
    assert stream.partial().text.startswith("THE MORNING") and stream.finish()[0].text == spoken
    assert lugha.Decoder(names, lexicon=spoken.split()).decode(ferry) == spoken
    with pytest.raises(ValueError, match="31"):
        decoder.decode(ferry[:, :31])


def test_emissions_are_not_copied(data, ferry):
    decoder, long = lugha.Decoder(data / "tokens.txt"), np.tile(ferry, (100, 1))
    tracemalloc.start()
    decoder.decode(long)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < long.nbytes / 10


def test_hot_words_tuning_and_warnings(lm, data, ferry, spoken):
    plain, session = lugha.Decoder(data / "tokens.txt"), lugha.Session()
    session.set_hot_words({"ferry": 1.5, "日本": 1})
    with pytest.warns(lugha.InputWarning, match="日本") as caught:
        assert plain.adapt(session).decode(ferry) == spoken != plain.decode(ferry)
    assert caught[0].filename == __file__
    assert lugha.Decoder(data / "tokens.txt", lm, lm_weights=[0]).tune([ferry], [spoken]) == (10, 0)


def test_rescoring(lm, data, spoken):
    rescorer = lugha.Rescorer(lm, n_best=2, lm_weight=2)
    best, _ = rescorer.rescore(["the fairy", "the ferry"], [-1, -2])
    assert (best.text, best.score) == ("the ferry", pytest.approx(-2 + 2 * lm.score("the ferry")))
    [(name, found)] = lugha.Rescorer(lm).rescore_files(data / "ferry.slf")
    assert (name, found[0].text) == ("ferry", spoken.lower())


class Bigrams(lugha.HostModel):
    """The twin of an n-gram model."""

    def __init__(self, lm):
        self.lm = lm

    def start(self, sentence_start, source):
        return (1,) if sentence_start else ()

    def advance(self, state, token):
        return (token,)

    def rows(self, states):
        scorer = lugha.Scorer(self.lm)
        return scorer.rows([scorer.start(state, sentence_start=False) for state in states])


def test_a_model_in_python_decodes_like_its_twin(data, ferry):
    lm = lugha.estimate(data / "harbour.txt", order=2)
    twin = Bigrams(lm).as_model([lm.word(token) for token in range(lm.vocabulary_size)], unknown="<unk>")
    assert twin.score("the zebra will sail") == pytest.approx(lm.score("the zebra will sail"))
    ours, theirs = (lugha.Decoder(data / "tokens.txt", model).hypotheses(ferry)[0] for model in (twin, lm))
    assert (ours.text, ours.score) == (theirs.text, pytest.approx(theirs.score))
    [host] = lugha.host._hosts.values()
    del twin
    assert not host.states and not lugha.host._hosts


@pytest.mark.parametrize(
    ("score", "kind"),
    [
        (lambda *_: 1 / 0, ZeroDivisionError),
        (lambda *_: [0.0], lugha.InvalidArgumentError),
        (lambda _, s, t: [np.nan] * len(t), lugha.HostModelError),
    ],
)
def test_its_faults_come_through(lm, score, kind):
    with pytest.raises(kind):
        type("Faulty", (Bigrams,), {"score": score})(lm).as_model(lm).score("the ferry")


@needs_models
def test_translation():
    translator = lugha.Translator(lugha.Model("hf:google-t5/t5-small"), target_language="de", n_best=2)
    assert translator.translate_batch(["The house is wonderful.\n", ""]) == ["Das Haus ist wunderbar.", ""]
    [(best, second)] = translator.hypotheses(["The house is small."], ["Das Gebäude"])
    assert best.text == "Das Gebäude ist klein." and best.score > second.score


@needs_models
def test_transcription(lm, data):
    transcriber, segments = lugha.Transcriber(lugha.SpeechModel("hf:openai/whisper-tiny"), lm), []
    heard = transcriber.transcribe(data / "ferry.flac", on_segment=segments.append)
    assert (heard.words[2].text, heard.language, heard.segments) == ("ferry", "en", segments)
    assert "\nThe morning ferry" in heard.srt
    again, silence = transcriber.transcribe_batch(
        [(data / "ferry.flac").read_bytes(), np.zeros((8000, 2), np.int16)], 8000
    )
    assert (again.text, silence.text, silence.seconds) == (heard.text, "", 1)
    with pytest.raises(ZeroDivisionError):
        transcriber.transcribe(data / "ferry.flac", on_segment=lambda _: 1 / 0)


def test_live_sound_does_not_depend_on_its_chunks(fixtures):
    live = lugha.Transcriber(lugha.SpeechModel(fixtures / "wav2vec2")).live(16000)
    sound, texts = np.random.default_rng(1).uniform(-1, 1, 40000), []
    for parts in (1, 9):
        for chunk in np.array_split(sound, parts):
            live.push(chunk)
        texts.append(live.finish().text)
    assert texts[0] == texts[1] != ""
