package lugha

// #include <lugha.h>
import "C"

import (
	"context"
	"unsafe"
)

// Rescorer ranks the hypotheses of another system's first pass anew. Its calls take turns.
type Rescorer struct{ handle *handle[*C.lugha_rescorer] }

// NewRescorer makes a rescorer. oldLM may be nil, or the first pass's n-gram, so that just its scores are replaced.
func NewRescorer(lm, oldLM *Model, options ...func(*RescorerOptions)) (*Rescorer, error) {
	free := func(p *C.lugha_rescorer) { C.lugha_rescorer_free(p) }
	made, err := create(context.Background(), free, func(a *arena, made **C.lugha_rescorer, failure **C.lugha_error) C.lugha_status {
		return C.lugha_rescorer_new(a.model(lm), a.model(oldLM), a.rescorerOptions(options), nil, made, failure)
	})
	return orNil(&Rescorer{made}, err)
}

// Close frees the rescorer.
func (r *Rescorer) Close() error { return r.handle.close() }

// FirstPass names Moses or Kaldi n-best lists, SLF lattices, or Kaldi's lattices.
type FirstPass struct {
	Paths []string
	// Words is Kaldi's words.txt. The files of costs go with one of its n-best lists.
	Words, AcousticCosts, LMCosts string
	// Silent words, such as "sil", are neither scored nor given.
	Silent []string
	// Output, if set, is where the rescored lattices are written.
	Output string
}

// RescoreFiles rescores each utterance of a first pass.
func (r *Rescorer) RescoreFiles(ctx context.Context, files FirstPass) ([]Result, error) {
	return results(ctx, func(a *arena, made **C.lugha_result, failure **C.lugha_error) C.lugha_status {
		c := new(C.lugha_first_pass)
		C.lugha_first_pass_init(c, C.sizeof_lugha_first_pass)
		c.paths, c.path_count, c.words = a.texts(files.Paths), C.size_t(len(files.Paths)), a.optional(files.Words)
		c.acoustic_costs, c.lm_costs = a.optional(files.AcousticCosts), a.optional(files.LMCosts)
		c.silent, c.silent_count = a.texts(files.Silent), C.size_t(len(files.Silent))
		rescorer, output := r.handle.alone(a), a.optional(files.Output)
		return C.lugha_rescorer_rescore(rescorer, c, output, a.monitor(), made, failure)
	})
}

// Rescore rescores one n-best list, given the first pass's scores. language may be nil.
func (r *Rescorer) Rescore(ctx context.Context, texts []string, acoustic, language []float64) (Result, error) {
	if len(acoustic) != len(texts) || (language != nil && len(language) != len(texts)) {
		return Result{}, invalid("each text needs one score of each kind")
	}
	return only(results(ctx, func(a *arena, made **C.lugha_result, failure **C.lugha_error) C.lugha_status {
		first, second := (*C.double)(unsafe.SliceData(acoustic)), (*C.double)(unsafe.SliceData(language))
		rescorer, sentences := r.handle.alone(a), a.texts(texts)
		return C.lugha_rescorer_rescore_list(rescorer, sentences, first, second, C.size_t(len(texts)), a.monitor(), made, failure)
	}))
}
