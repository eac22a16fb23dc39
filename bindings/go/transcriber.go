package lugha

// #include <lugha.h>
import "C"

import (
	"context"
	"errors"
	"unsafe"
)

// SpeechModel is Whisper or wav2vec2. Any number of transcribers may share it.
type SpeechModel struct {
	handle *handle[*C.lugha_speech_model]
}

// OpenSpeechModel opens a .lugha file, a Hugging Face folder or, by download, "hf:NAME".
func OpenSpeechModel(ctx context.Context, path string, options ...func(*OpenOptions)) (*SpeechModel, error) {
	free := func(p *C.lugha_speech_model) { C.lugha_speech_model_free(p) }
	made, err := create(ctx, free, func(a *arena, made **C.lugha_speech_model, failure **C.lugha_error) C.lugha_status {
		name, chosen := a.text(path), a.openOptions(options)
		return C.lugha_speech_model_open(name, chosen, a.monitor(), made, failure)
	})
	return orNil(&SpeechModel{made}, err)
}

// Close lets go of the model.
func (m *SpeechModel) Close() error { return m.handle.close() }

// Audio is one recording: the Path of an audio or video file, that file's Bytes, or one channel of Samples from -1 to 1
// at a Rate.
type Audio struct {
	Path    string
	Bytes   []byte
	Samples []float32
	Rate    int
}

func (a *arena) audio(one Audio) C.lugha_audio {
	switch {
	case one.Path != "":
		return C.lugha_audio{kind: C.LUGHA_AUDIO_PATH, data: unsafe.Pointer(a.text(one.Path))}
	case one.Bytes != nil:
		return C.lugha_audio{kind: C.LUGHA_AUDIO_BYTES, data: unsafe.Pointer(pinned(a, one.Bytes)), length: C.size_t(len(one.Bytes))}
	}
	data, length := unsafe.Pointer(pinned(a, one.Samples)), C.size_t(len(one.Samples))
	return C.lugha_audio{kind: C.LUGHA_AUDIO_F32, data: data, length: length, rate: C.uint32_t(one.Rate), channels: 1}
}

// Segment is a sentence, or the words between two pauses. Times are in seconds.
type Segment struct {
	Text       string
	Start, End float64
	Words      []Word
}

// Transcript is what was heard in one recording.
type Transcript struct {
	Text string
	// Language is the code of the language that was given or detected, or empty.
	Language string
	Segments []Segment
}

func transcriptOf(c *C.lugha_transcript) *Transcript {
	segments := make([]Segment, c.segment_count)
	for i, segment := range unsafe.Slice(c.segments, c.segment_count) {
		words := make([]Word, segment.word_count)
		for j, word := range unsafe.Slice(segment.words, segment.word_count) {
			words[j] = Word{C.GoString(word.text), float64(word.start), float64(word.end), float64(word.confidence)}
		}
		segments[i] = Segment{C.GoString(segment.text), float64(segment.start), float64(segment.end), words}
	}
	return &Transcript{C.GoString(c.text), C.GoString(c.language), segments}
}

// Transcriber turns speech into text. Its calls take turns.
type Transcriber struct{ handle *handle[*C.lugha_transcriber] }

// NewTranscriber makes a transcriber that fuses in any language models, perhaps none.
func NewTranscriber(ctx context.Context, model *SpeechModel, lms []*Model, options ...func(*TranscriberOptions)) (*Transcriber, error) {
	free := func(p *C.lugha_transcriber) { C.lugha_transcriber_free(p) }
	made, err := create(ctx, free, func(a *arena, made **C.lugha_transcriber, failure **C.lugha_error) C.lugha_status {
		network, models, chosen := model.handle.shared(a), a.models(lms), a.transcriberOptions(options)
		return C.lugha_transcriber_new(network, models, C.size_t(len(lms)), chosen, a.monitor(), made, failure)
	})
	return orNil(&Transcriber{made}, err)
}

// Close frees the transcriber.
func (t *Transcriber) Close() error { return t.handle.close() }

// Transcribe transcribes recordings of any length, batching their windows. One that cannot be read gets a nil
// transcript, and its error is joined to the others'; the rest are still done.
func (t *Transcriber) Transcribe(ctx context.Context, recordings ...Audio) ([]*Transcript, error) {
	count := len(recordings)
	made, failures := make([]*C.lugha_transcript, count), make([]*C.lugha_error, count)
	err := call(ctx, func(a *arena, failure **C.lugha_error) C.lugha_status {
		audio := make([]C.lugha_audio, count)
		for i, one := range recordings {
			audio[i] = a.audio(one)
		}
		transcriber, given, found, failed := t.handle.alone(a), pinned(a, audio), pinned(a, made), pinned(a, failures)
		return C.lugha_transcriber_transcribe_batch(transcriber, given, C.size_t(count), nil, nil, a.monitor(), found, failed, failure)
	})
	transcripts, each := make([]*Transcript, count), []error(nil)
	for i, transcript := range made {
		if transcript != nil {
			transcripts[i] = transcriptOf(transcript)
		} else if failures[i] != nil {
			each = append(each, &Error{Status(C.lugha_error_status(failures[i])), C.GoString(C.lugha_error_message(failures[i]))})
		}
		C.lugha_transcript_free(transcript)
		C.lugha_error_free(failures[i])
	}
	if each != nil {
		err = errors.Join(each...)
	}
	return transcripts, err
}

// Adapt makes the transcriber go on from a copy of the session, hot words included.
func (t *Transcriber) Adapt(ctx context.Context, session *Session) error {
	return call(ctx, func(a *arena, failure **C.lugha_error) C.lugha_status {
		transcriber, own := t.handle.alone(a), session.handle.alone(a)
		return C.lugha_transcriber_set_session(transcriber, own, a.monitor(), failure)
	})
}

// LoadSettings takes on those that `lugha tune transcribe` wrote.
func (t *Transcriber) LoadSettings(path string) error {
	return quick(func(a *arena, failure **C.lugha_error) C.lugha_status {
		return C.lugha_transcriber_load_settings(t.handle.alone(a), a.text(path), failure)
	})
}
