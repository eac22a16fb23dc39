package lugha

// #include <lugha.h>
import "C"

import "context"

// Translator is beam search over translation models. Its calls take turns.
type Translator struct{ handle *handle[*C.lugha_translator] }

// NewTranslator makes a translator of one model or an ensemble. lm may be nil, or any language model to fuse in.
func NewTranslator(ctx context.Context, models []*Model, lm *Model, options ...func(*TranslatorOptions)) (*Translator, error) {
	free := func(p *C.lugha_translator) { C.lugha_translator_free(p) }
	made, err := create(ctx, free, func(a *arena, made **C.lugha_translator, failure **C.lugha_error) C.lugha_status {
		networks, fused, chosen := a.models(models), a.model(lm), a.translatorOptions(options)
		return C.lugha_translator_new(networks, C.size_t(len(models)), fused, chosen, a.monitor(), made, failure)
	})
	return orNil(&Translator{made}, err)
}

// Close frees the translator.
func (t *Translator) Close() error { return t.handle.close() }

// Translate translates each line. One call for many is far quicker than one for each.
func (t *Translator) Translate(ctx context.Context, sources []string) ([]Result, error) {
	return results(ctx, func(a *arena, made **C.lugha_result, failure **C.lugha_error) C.lugha_status {
		translator, texts := t.handle.alone(a), a.texts(sources)
		return C.lugha_translator_translate(translator, texts, nil, C.size_t(len(sources)), a.monitor(), made, failure)
	})
}

// Adapt makes the translator go on from a copy of the session.
func (t *Translator) Adapt(ctx context.Context, session *Session) error {
	return call(ctx, func(a *arena, failure **C.lugha_error) C.lugha_status {
		translator, own := t.handle.alone(a), session.handle.alone(a)
		return C.lugha_translator_set_session(translator, own, a.monitor(), failure)
	})
}

// LoadSettings takes on those that `lugha tune translate` wrote.
func (t *Translator) LoadSettings(path string) error {
	return quick(func(a *arena, failure **C.lugha_error) C.lugha_status {
		return C.lugha_translator_load_settings(t.handle.alone(a), a.text(path), failure)
	})
}
