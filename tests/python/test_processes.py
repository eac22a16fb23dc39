"""Pickling, forking, threads and Ctrl-C."""

import multiprocessing
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import lugha
import pytest


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_models_and_tuned_decoders_reach_other_processes(method, lm, data, ferry, spoken):
    decoder, mixed = lugha.Decoder(data / "tokens.txt", lm, lm_weights=[0]), lugha.mix([lm, lm])
    decoder.tune([ferry], [spoken])
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.apply(decoder.decode, [ferry]) == spoken
        assert pool.apply(mixed.score, ["the ferry"]) == mixed.score("the ferry")


def test_a_pickle_is_a_path(lm, lm_path, monkeypatch, tmp_path):
    monkeypatch.chdir(lm_path.parent)
    pickled = pickle.dumps(lugha.Model(lm_path.name))
    monkeypatch.chdir(tmp_path)
    assert len(pickled) < 400 and pickle.loads(pickled).counts == lm.counts
    with pytest.raises(TypeError, match="save it first"):
        pickle.dumps(lugha.estimate_text("a b"))


def test_a_forked_child_uses_what_has_no_threads_and_is_told_of_the_rest(fixtures):
    single, double = (lugha.Translator(lugha.Model(fixtures / "t5"), threads=count, max_length=4) for count in (1, 2))
    expected = double.translate("a b")

    def work():
        assert single.translate("a b") == expected
        with pytest.raises(lugha.UnsupportedError, match="fork"):
            double.translate("a b")

    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join()
    assert child.exitcode == 0


def test_threads_share_a_decoder_and_take_turns_at_a_translator(lm, data, fixtures, ferry, spoken):
    decoder, translator = (
        lugha.Decoder(data / "tokens.txt", lm),
        lugha.Translator(lugha.Model(fixtures / "t5"), max_length=4),
    )
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(decoder.decode, [ferry] * 64)) == {spoken}
        assert set(pool.map(translator.translate, ["a b"] * 64)) == {translator.translate("a b")}


def test_ctrl_c_stops_work_that_would_not_end(data):
    # The timer's thread runs only because the GIL is free.
    threading.Timer(0.2, signal.pthread_kill, [threading.main_thread().ident, signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        lugha.Topics.train(data / "harbour.txt", topics=1000, lines=1, iterations=1_000_000)
    for thread in threading.enumerate():
        if thread.name == "lugha":
            thread.join(5)
            assert not thread.is_alive()
