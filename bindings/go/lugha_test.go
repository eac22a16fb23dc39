package lugha_test

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"lugha"
)

const (
	data     = "../../examples/data/"
	spoken   = "THE MORNING FERRY WILL SAIL WHEN THE TIDE IS HIGH"
	misheard = "THE MORNING FAIRY WILL SAIL WHEN THE TIDE IS HIGH"
	unigrams = "\\data\\\nngram 1=4\n\n\\1-grams:\n-2\t<unk>\n-99\t<s>\n-1\t</s>\n-0.5\tferry\n\n\\end\\\n"
)

var ctx = context.Background()

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func same[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func is(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func refused(t *testing.T, err error, words string) {
	t.Helper()
	var own *lugha.Error
	if !errors.As(err, &own) || own.Status != lugha.StatusInvalidArgument || !strings.Contains(own.Message, words) {
		t.Errorf("got %v, want an invalid argument with %q", err, words)
	}
}

func hundredths(score float64) int { return int(math.Round(100 * score / math.Ln10)) }

func harbour() *lugha.Model { return must(lugha.Estimate(ctx, []string{data + "harbour.txt"})) }

func ferry() lugha.Emissions { return must(lugha.ReadEmissions(data + "ferry.npy")) }

func decoder(lms ...*lugha.Model) *lugha.Decoder {
	alphabet := must(lugha.OpenAlphabet(data + "tokens.txt"))
	defer alphabet.Close()
	return must(lugha.NewDecoder(ctx, alphabet, lms, func(o *lugha.DecoderOptions) { o.NBest = 2 }))
}

func TestScoresAreTheFiles(t *testing.T) {
	model := must(lugha.OpenBytes(ctx, []byte(unigrams)))
	totals := must(model.Score(ctx, []string{"ferry fairy", "", "ferry\n"}))
	same(t, [3]int{hundredths(totals[0]), hundredths(totals[1]), hundredths(totals[2])}, [3]int{-350, -100, -150})
	scorer := must(lugha.NewScorer(model))
	start, scores := must(scorer.Start()), make([]float32, 2)
	states := []lugha.State{start, start}
	check(scorer.Step(states, must(model.Encode("ferry fairy")), scores, states))
	same(t, [2]int{hundredths(float64(scores[0])), hundredths(float64(scores[1]))}, [2]int{-50, -200})
	check(scorer.Retain(states))
	mixed := must(lugha.Mix(ctx, []*lugha.Model{model, model}, []float64{1, 3}))
	same(t, hundredths(must(mixed.Score(ctx, []string{"ferry"}))[0]), -150)
}

func TestOptionsReachTheLibrary(t *testing.T) {
	path := filepath.Join(t.TempDir(), "bandari ya mjí.lugha")
	model := must(lugha.EstimateText(ctx, "a b c\nb c a\n", func(o *lugha.EstimateOptions) {
		o.Order, o.Vocabulary, o.Prune, o.Layout = 2, []string{"a", "b"}, []uint64{0, 0}, lugha.LayoutCompact
	}))
	check(model.Save(ctx, path))
	info := must(lugha.Open(ctx, path)).Info()
	same(t, [2]int{info.Order, info.VocabularySize}, [2]int{2, 5})
}

func TestErrors(t *testing.T) {
	_, err := lugha.Open(ctx, "missing.lugha")
	is(t, err, fs.ErrNotExist)
	_, err = lugha.Open(ctx, "a\x00b")
	refused(t, err, "NUL")
	_, err = decoder().Decode(ctx, lugha.Emissions{Values: make([]float32, 33), Columns: 32})
	refused(t, err, "whole frames")
	model := harbour()
	check(model.Close())
	check(model.Close())
	_, err = model.Score(ctx, []string{"a"})
	is(t, err, lugha.ErrClosed)
	_, err = lugha.NewRescorer(model, nil)
	is(t, err, lugha.ErrClosed)
}

func TestDecoding(t *testing.T) {
	lm, emissions := harbour(), ferry()
	fused := decoder(lm)
	check(lm.Close())
	found := must(fused.Decode(ctx, emissions))
	same(t, found.Text, spoken)
	same(t, len(found.Hypotheses), 2)
	same(t, found.Hypotheses[0].Words[2].Text, "FERRY")
	batch := must(fused.DecodeBatch(ctx, []lugha.Emissions{emissions, {Columns: 32}}, 2))
	same(t, batch[0].Text+"/"+batch[1].Text, spoken+"/")

	stream := must(fused.NewStream())
	for at := 0; at < len(emissions.Values); at += 32 {
		check(stream.Push(lugha.Emissions{Values: emissions.Values[at : at+32], Columns: 32}))
	}
	same(t, strings.HasPrefix(must(stream.Partial()).Text, "THE MORNING"), true)
	same(t, must(stream.Finish()).Text, spoken)

	plain, session := decoder(), must(lugha.NewSession(ctx, nil, nil))
	check(session.SetHotWords("ferry"))
	same(t, must(plain.Decode(ctx, emissions)).Text, misheard)
	same(t, must(must(plain.Adapt(ctx, session)).Decode(ctx, emissions)).Text, spoken)
}

func TestClosingWaitsForRunningCalls(t *testing.T) {
	fused, emissions := decoder(harbour()), ferry()
	var started, ended sync.WaitGroup
	for i := 0; i < 8; i++ {
		started.Add(1)
		ended.Add(1)
		go func() {
			defer ended.Done()
			same(t, must(fused.Decode(ctx, emissions)).Text, spoken)
			started.Done()
			for {
				found, err := fused.Decode(ctx, emissions)
				if err != nil {
					is(t, err, lugha.ErrClosed)
					return
				}
				same(t, found.Text, spoken)
			}
		}()
	}
	started.Wait()
	check(fused.Close())
	ended.Wait()
}

func TestContextStopsWorkThatWouldNotEnd(t *testing.T) {
	limited, cancel := context.WithTimeout(ctx, 50*time.Millisecond)
	defer cancel()
	_, err := lugha.TrainTopics(limited, []string{data + "harbour.txt"}, func(o *lugha.TopicsOptions) {
		o.Topics, o.Lines, o.Iterations = 1000, 1, 1_000_000
	})
	is(t, err, context.DeadlineExceeded)
	_, err = harbour().Score(limited, []string{"the ferry"})
	is(t, err, context.DeadlineExceeded)
}

func TestRescoring(t *testing.T) {
	rescorer := must(lugha.NewRescorer(harbour(), nil))
	same(t, must(rescorer.Rescore(ctx, []string{misheard, spoken}, []float64{-1, -2}, nil)).Text, spoken)
	found := must(rescorer.RescoreFiles(ctx, lugha.FirstPass{Paths: []string{data + "ferry.slf"}}))
	same(t, found[0].ID+" "+found[0].Text, "ferry "+strings.ToLower(spoken))
}

func needModels(t *testing.T) {
	if os.Getenv("LUGHA_TEST_MODELS") == "" || !lugha.HasFeature("hub") {
		t.Skip("needs LUGHA_TEST_MODELS, and a library that downloads")
	}
}

func TestTranslation(t *testing.T) {
	needModels(t)
	models := []*lugha.Model{must(lugha.Open(ctx, "hf:google-t5/t5-small"))}
	translator := must(lugha.NewTranslator(ctx, models, nil, func(o *lugha.TranslatorOptions) { o.TargetLanguage = "de" }))
	same(t, must(translator.Translate(ctx, []string{"The house is wonderful."}))[0].Text, "Das Haus ist wunderbar.")
}

func TestTranscriptionGoesOnPastAMissingFile(t *testing.T) {
	needModels(t)
	model := must(lugha.OpenSpeechModel(ctx, "hf:openai/whisper-tiny"))
	transcriber := must(lugha.NewTranscriber(ctx, model, []*lugha.Model{harbour()}))
	found, err := transcriber.Transcribe(ctx, lugha.Audio{Path: "missing.wav"}, lugha.Audio{Bytes: must(os.ReadFile(data + "ferry.flac"))})
	is(t, err, fs.ErrNotExist)
	same(t, found[0], nil)
	same(t, found[1].Segments[0].Words[2].Text, "ferry")
}
