package lugha

// #include <lugha.h>
import "C"

import (
	"context"
	"fmt"
	"unsafe"
)

// Alphabet has the tokens of a CTC model, one for each column of its output.
type Alphabet struct{ handle *handle[*C.lugha_alphabet] }

func freeAlphabet(p *C.lugha_alphabet) { C.lugha_alphabet_free(p) }

// OpenAlphabet reads one token a line, Kaldi's "token id" lines, or a vocab.json.
func OpenAlphabet(path string, options ...func(*AlphabetOptions)) (*Alphabet, error) {
	made, err := create(context.Background(), freeAlphabet, func(a *arena, made **C.lugha_alphabet, failure **C.lugha_error) C.lugha_status {
		return C.lugha_alphabet_open(a.text(path), a.alphabetOptions(options), made, failure)
	})
	return orNil(&Alphabet{made}, err)
}

// NewAlphabet takes the tokens' names in the order of their columns.
func NewAlphabet(tokens []string, options ...func(*AlphabetOptions)) (*Alphabet, error) {
	made, err := create(context.Background(), freeAlphabet, func(a *arena, made **C.lugha_alphabet, failure **C.lugha_error) C.lugha_status {
		return C.lugha_alphabet_new(a.texts(tokens), C.size_t(len(tokens)), a.alphabetOptions(options), made, failure)
	})
	return orNil(&Alphabet{made}, err)
}

// Close lets go of the alphabet.
func (t *Alphabet) Close() error { return t.handle.close() }

// Emissions are a CTC model's logits, log-probabilities or probabilities, frame after frame. They are read in place.
type Emissions struct {
	Values  []float32
	Columns int
}

// ReadEmissions reads a NumPy .npy matrix.
func ReadEmissions(path string) (Emissions, error) {
	free := func(p *C.lugha_emissions) { C.lugha_emissions_free(p) }
	made, err := create(context.Background(), free, func(a *arena, made **C.lugha_emissions, failure **C.lugha_error) C.lugha_status {
		return C.lugha_emissions_open(a.text(path), made, failure)
	})
	if err != nil {
		return Emissions{}, err
	}
	defer made.close()
	var frames, columns C.size_t
	values := (*float32)(C.lugha_emissions_values(made.pointer, &frames, &columns))
	return Emissions{append([]float32(nil), unsafe.Slice(values, frames*columns)...), int(columns)}, nil
}

func (e Emissions) frames(columns int) (C.size_t, error) {
	if e.Columns != columns || columns <= 0 || len(e.Values)%columns != 0 {
		return 0, invalid(fmt.Sprintf("%d values in %d columns are not whole frames of %d", len(e.Values), e.Columns, columns))
	}
	return C.size_t(len(e.Values) / columns), nil
}

// Decoder turns a CTC model's output into words. Goroutines decode with it at once.
type Decoder struct{ handle *handle[*C.lugha_decoder] }

func freeDecoder(p *C.lugha_decoder) { C.lugha_decoder_free(p) }

// NewDecoder makes a decoder with any language models, perhaps none.
func NewDecoder(ctx context.Context, alphabet *Alphabet, lms []*Model, options ...func(*DecoderOptions)) (*Decoder, error) {
	made, err := create(ctx, freeDecoder, func(a *arena, made **C.lugha_decoder, failure **C.lugha_error) C.lugha_status {
		tokens, models, chosen := alphabet.handle.shared(a), a.models(lms), a.decoderOptions(options)
		return C.lugha_decoder_new(tokens, models, C.size_t(len(lms)), nil, chosen, a.monitor(), made, failure)
	})
	return orNil(&Decoder{made}, err)
}

// Close frees the decoder.
func (d *Decoder) Close() error { return d.handle.close() }

// Adapt makes a decoder like this one, adapted as the session now stands. It costs little.
func (d *Decoder) Adapt(ctx context.Context, session *Session) (*Decoder, error) {
	made, err := create(ctx, freeDecoder, func(a *arena, made **C.lugha_decoder, failure **C.lugha_error) C.lugha_status {
		decoder, own := d.handle.shared(a), session.handle.alone(a)
		return C.lugha_decoder_with_session(decoder, own, a.monitor(), made, failure)
	})
	return orNil(&Decoder{made}, err)
}

// LoadSettings takes on those that `lugha tune decode` wrote.
func (d *Decoder) LoadSettings(path string) error {
	return quick(func(a *arena, failure **C.lugha_error) C.lugha_status {
		return C.lugha_decoder_load_settings(d.handle.alone(a), a.text(path), failure)
	})
}

// Decode decodes one utterance.
func (d *Decoder) Decode(ctx context.Context, emissions Emissions) (Result, error) {
	frames, err := emissions.frames(emissions.Columns)
	if err != nil {
		return Result{}, err
	}
	return only(results(ctx, func(a *arena, made **C.lugha_result, failure **C.lugha_error) C.lugha_status {
		decoder, values := d.handle.shared(a), floatsOf(emissions.Values)
		return C.lugha_decoder_decode(decoder, values, frames, C.size_t(emissions.Columns), a.monitor(), made, failure)
	}))
}

// DecodeBatch decodes utterances across threads; zero means one for each core.
func (d *Decoder) DecodeBatch(ctx context.Context, utterances []Emissions, threads int) ([]Result, error) {
	if len(utterances) == 0 {
		return nil, nil
	}
	return results(ctx, func(a *arena, made **C.lugha_result, failure **C.lugha_error) C.lugha_status {
		values, frames, columns := make([]*C.float, len(utterances)), make([]C.size_t, len(utterances)), utterances[0].Columns
		for i, one := range utterances {
			var err error
			values[i] = (*C.float)(pinned(a, one.Values))
			frames[i], err = one.frames(columns)
			a.fail(err)
		}
		decoder, count := d.handle.shared(a), C.size_t(len(utterances))
		return C.lugha_decoder_decode_batch(decoder, &values[0], &frames[0], count, C.size_t(columns), C.size_t(threads), a.monitor(), made, failure)
	})
}

// Stream decodes one utterance after another as frames arrive. How they are cut into chunks changes no word.
type Stream struct{ handle *handle[*C.lugha_stream] }

// NewStream makes a stream with the decoder's present settings.
func (d *Decoder) NewStream() (*Stream, error) {
	free := func(p *C.lugha_stream) { C.lugha_stream_free(p) }
	made, err := create(context.Background(), free, func(a *arena, made **C.lugha_stream, failure **C.lugha_error) C.lugha_status {
		return C.lugha_stream_new(d.handle.shared(a), nil, made, failure)
	})
	return orNil(&Stream{made}, err)
}

// Close frees the stream.
func (s *Stream) Close() error { return s.handle.close() }

// Push takes the next frames.
func (s *Stream) Push(emissions Emissions) error {
	frames, err := emissions.frames(emissions.Columns)
	if err != nil {
		return err
	}
	return quick(func(a *arena, failure **C.lugha_error) C.lugha_status {
		return C.lugha_stream_push(s.handle.alone(a), floatsOf(emissions.Values), frames, C.size_t(emissions.Columns), failure)
	})
}

// Partial gives the best words so far, without scores.
func (s *Stream) Partial() (Result, error) {
	return only(results(context.Background(), func(a *arena, made **C.lugha_result, failure **C.lugha_error) C.lugha_status {
		return C.lugha_stream_partial(s.handle.alone(a), made, failure)
	}))
}

// TakeStable gives the final words, and leaves them out of later results. This keeps memory flat.
func (s *Stream) TakeStable() (Result, error) {
	return only(results(context.Background(), func(a *arena, made **C.lugha_result, failure **C.lugha_error) C.lugha_status {
		return C.lugha_stream_take_stable(s.handle.alone(a), made, failure)
	}))
}

// Finish ends the utterance. The stream is then ready for the next.
func (s *Stream) Finish() (Result, error) {
	return only(results(context.Background(), func(a *arena, made **C.lugha_result, failure **C.lugha_error) C.lugha_status {
		return C.lugha_stream_finish(s.handle.alone(a), made, failure)
	}))
}
