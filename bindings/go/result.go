package lugha

// #include <lugha.h>
import "C"

import (
	"context"
	"unsafe"
)

// Word is a recognised word. Its times are frame numbers from a Decoder, and seconds from a Transcriber.
type Word struct {
	Text                   string
	Start, End, Confidence float64
}

// Hypothesis is a transcript or a translation.
type Hypothesis struct {
	Text string
	// Score is what hypotheses are ranked by. Acoustic and Language are its parts, in decoding and rescoring.
	Score, Acoustic, Language float64
	Words                     []Word
	// StableCount is how many of the first words can no longer change.
	StableCount int
	// Truncated says whether the length limit ended a translation.
	Truncated bool
}

// Result is what was found for one input.
type Result struct {
	// ID names a rescored utterance.
	ID string
	// Text is that of the best hypothesis.
	Text       string
	Hypotheses []Hypothesis
}

func hypothesisOf(c *C.lugha_hypothesis) Hypothesis {
	words := make([]Word, c.word_count)
	for i, word := range unsafe.Slice(c.words, c.word_count) {
		words[i] = Word{C.GoString(word.text), float64(word.start), float64(word.end), float64(word.confidence)}
	}
	score, acoustic, language := float64(c.score), float64(c.acoustic), float64(c.language)
	return Hypothesis{C.GoString(c.text), score, acoustic, language, words, int(c.stable_count), bool(c.truncated)}
}

func results(ctx context.Context, function func(*arena, **C.lugha_result, **C.lugha_error) C.lugha_status) ([]Result, error) {
	made, err := create(ctx, func(p *C.lugha_result) { C.lugha_result_free(p) }, function)
	if err != nil {
		return nil, err
	}
	defer made.close()
	all := make([]Result, C.lugha_result_count(made.pointer))
	for i := range all {
		input, own := C.size_t(i), &all[i]
		own.ID = C.GoString(C.lugha_result_id(made.pointer, input))
		own.Text = C.GoString(C.lugha_result_text(made.pointer, input))
		for {
			next := C.lugha_result_hypothesis(made.pointer, input, C.size_t(len(own.Hypotheses)))
			if next == nil {
				break
			}
			own.Hypotheses = append(own.Hypotheses, hypothesisOf(next))
		}
	}
	return all, nil
}

func only(all []Result, err error) (Result, error) {
	if err != nil {
		return Result{}, err
	}
	return all[0], nil
}
