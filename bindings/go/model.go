package lugha

// #include <lugha.h>
import "C"

import (
	"context"
	"strings"
	"unsafe"
)

// Token is the number of a word or piece in a model's vocabulary.
type Token uint32

// NoToken stands where there is none.
const NoToken Token = C.LUGHA_NO_TOKEN

// Info says what a model is.
type Info struct {
	// Kind is "ngram", "classes", "network", "host" or "combination".
	Kind           string
	VocabularySize int
	// Order is an n-gram's, and otherwise 0.
	Order int
	// End ends a sentence, and Unknown stands for anything outside the vocabulary.
	End, Unknown Token
}

// Model is a source of scores: an n-gram, a network or a combination.
type Model struct {
	handle *handle[*C.lugha_model]
	info   Info
}

func newModel(ctx context.Context, function func(*arena, **C.lugha_model, **C.lugha_error) C.lugha_status) (*Model, error) {
	made, err := create(ctx, func(p *C.lugha_model) { C.lugha_model_free(p) }, function)
	if err != nil {
		return nil, err
	}
	info := C.lugha_model_info(made.pointer)
	described := Info{C.GoString(info.kind), int(info.vocabulary_size), int(info.order), Token(info.end), Token(info.unknown)}
	return &Model{made, described}, nil
}

// model lends a model, or NULL for nil. It is counted and not locked, as one call may name it twice.
func (a *arena) model(model *Model) *C.lugha_model {
	if model == nil {
		return nil
	}
	var brief arena
	defer brief.release()
	kept := C.lugha_model_clone(model.handle.shared(&brief))
	a.fail(brief.err)
	a.releases = append(a.releases, func() { C.lugha_model_free(kept) })
	return kept
}

func (a *arena) models(models []*Model) **C.lugha_model {
	pointers := make([]*C.lugha_model, len(models))
	for i, model := range models {
		pointers[i] = a.model(model)
	}
	return pinned(a, pointers)
}

// Open opens a .lugha, ARPA or KenLM file, a recipe, a Hugging Face folder or, by download, "hf:NAME".
func Open(ctx context.Context, path string, options ...func(*OpenOptions)) (*Model, error) {
	return newModel(ctx, func(a *arena, made **C.lugha_model, failure **C.lugha_error) C.lugha_status {
		name, chosen := a.text(path), a.openOptions(options)
		return C.lugha_model_open(name, chosen, a.monitor(), made, failure)
	})
}

// OpenBytes opens a copy of a .lugha, ARPA or KenLM file that lies in memory, as go:embed gives it.
func OpenBytes(ctx context.Context, file []byte, options ...func(*OpenOptions)) (*Model, error) {
	return newModel(ctx, func(a *arena, made **C.lugha_model, failure **C.lugha_error) C.lugha_status {
		start, chosen := unsafe.Pointer(unsafe.SliceData(file)), a.openOptions(options)
		return C.lugha_model_open_buffer(start, C.size_t(len(file)), nil, nil, chosen, a.monitor(), made, failure)
	})
}

// Estimate makes an n-gram model of files with one sentence a line.
func Estimate(ctx context.Context, paths []string, options ...func(*EstimateOptions)) (*Model, error) {
	return newModel(ctx, func(a *arena, made **C.lugha_model, failure **C.lugha_error) C.lugha_status {
		names, chosen := a.texts(paths), a.estimateOptions(options)
		return C.lugha_model_estimate(names, C.size_t(len(paths)), chosen, a.monitor(), made, failure)
	})
}

// EstimateText is Estimate, from text in memory.
func EstimateText(ctx context.Context, text string, options ...func(*EstimateOptions)) (*Model, error) {
	return newModel(ctx, func(a *arena, made **C.lugha_model, failure **C.lugha_error) C.lugha_status {
		start, length := bytesOf(text)
		chosen := a.estimateOptions(options)
		return C.lugha_model_estimate_text(start, length, chosen, a.monitor(), made, failure)
	})
}

// Mix makes the linear mixture of models, in the proportions of their weights.
func Mix(ctx context.Context, models []*Model, weights []float64) (*Model, error) {
	if len(models) != len(weights) {
		return nil, invalid("each model needs one weight")
	}
	return newModel(ctx, func(a *arena, made **C.lugha_model, failure **C.lugha_error) C.lugha_status {
		parts, shares := a.models(models), (*C.double)(unsafe.SliceData(weights))
		return C.lugha_model_mix(parts, shares, C.size_t(len(models)), nil, 0, a.monitor(), made, failure)
	})
}

// Close lets go of the model. Its memory goes with the last thing that was made from it.
func (m *Model) Close() error { return m.handle.close() }

// Info says what the model is.
func (m *Model) Info() Info { return m.info }

// Save writes an n-gram model: as ARPA if the name ends in .arpa or .arpa.gz, and otherwise as a .lugha file.
func (m *Model) Save(ctx context.Context, path string) error {
	return call(ctx, func(a *arena, failure **C.lugha_error) C.lugha_status {
		model, name := a.model(m), a.text(path)
		return C.lugha_model_save(model, name, a.monitor(), failure)
	})
}

// Encode gives the tokens of a sentence, without start or end markers.
func (m *Model) Encode(sentence string) ([]Token, error) {
	var tokens []Token
	err := quick(func(a *arena, failure **C.lugha_error) C.lugha_status {
		var count C.size_t
		model, text := a.model(m), a.text(sentence)
		C.lugha_model_encode(model, text, nil, 0, &count, nil)
		tokens = make([]Token, count)
		return C.lugha_model_encode(model, text, tokensOf(tokens), count, &count, failure)
	})
	return tokens, err
}

func tokensOf(tokens []Token) *C.lugha_token { return (*C.lugha_token)(unsafe.SliceData(tokens)) }

// Score gives the total of each sentence. One call for many is far quicker than one for each.
func (m *Model) Score(ctx context.Context, sentences []string, options ...func(*ScorerOptions)) ([]float64, error) {
	totals := make([]float64, len(sentences))
	err := call(ctx, func(a *arena, failure **C.lugha_error) C.lugha_status {
		start, length := bytesOf(strings.Join(sentences, "\x00"))
		model, chosen, places := a.model(m), a.scorerOptions(options), (*C.double)(unsafe.SliceData(totals))
		return C.lugha_model_score_packed(model, start, length, C.size_t(len(totals)), chosen, a.monitor(), places, failure)
	})
	if err != nil {
		return nil, err
	}
	return totals, nil
}
