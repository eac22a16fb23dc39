package lugha

// #include <lugha.h>
import "C"

import (
	"context"
	"unsafe"
)

// State names a history within one Scorer. It never changes, and equal states have equal futures.
type State uint64

// Scorer steps any model from a search of your own, in batches. Its calls take turns.
type Scorer struct{ handle *handle[*C.lugha_scorer] }

func statesOf(states []State) *C.lugha_scorer_state {
	return (*C.lugha_scorer_state)(unsafe.SliceData(states))
}

func floatsOf(values []float32) *C.float { return (*C.float)(unsafe.SliceData(values)) }

// NewScorer makes a scorer with no states yet.
func NewScorer(model *Model, options ...func(*ScorerOptions)) (*Scorer, error) {
	free := func(p *C.lugha_scorer) { C.lugha_scorer_free(p) }
	made, err := create(context.Background(), free, func(a *arena, made **C.lugha_scorer, failure **C.lugha_error) C.lugha_status {
		return C.lugha_scorer_new(a.model(model), a.scorerOptions(options), made, failure)
	})
	return orNil(&Scorer{made}, err)
}

func orNil[T any](made *T, err error) (*T, error) {
	if err != nil {
		return nil, err
	}
	return made, nil
}

// Close frees the scorer and its states.
func (s *Scorer) Close() error { return s.handle.close() }

// Start gives the state at the start of a sentence.
func (s *Scorer) Start() (State, error) {
	var state C.lugha_scorer_state
	err := quick(func(a *arena, failure **C.lugha_error) C.lugha_status {
		return C.lugha_scorer_start(s.handle.alone(a), nil, &state, failure)
	})
	return State(state), err
}

// Step stores the score of each token after its state, and the state that follows; next may be from. Either of scores
// and next may be nil. Step the model's end token to finish a sentence.
func (s *Scorer) Step(from []State, tokens []Token, scores []float32, next []State) error {
	count := len(from)
	if len(tokens) != count || (scores != nil && len(scores) != count) || (next != nil && len(next) != count) {
		return invalid("the slices differ in length")
	}
	return quick(func(a *arena, failure **C.lugha_error) C.lugha_status {
		scorer := s.handle.alone(a)
		return C.lugha_scorer_step(scorer, statesOf(from), tokensOf(tokens), C.size_t(count), floatsOf(scores), statesOf(next), failure)
	})
}

// Retain lets go of all other states. Call it now and then: until then, states take memory.
func (s *Scorer) Retain(live []State) error {
	return quick(func(a *arena, failure **C.lugha_error) C.lugha_status {
		return C.lugha_scorer_retain(s.handle.alone(a), statesOf(live), C.size_t(len(live)), failure)
	})
}
