package lugha

// #include <lugha.h>
import "C"

import (
	"context"
	"strings"
)

// Topics is a topic model, for a Session to adapt by.
type Topics struct{ handle *handle[*C.lugha_topics] }

func freeTopics(p *C.lugha_topics) { C.lugha_topics_free(p) }

// OpenTopics opens a topic model's .lugha file.
func OpenTopics(path string) (*Topics, error) {
	made, err := create(context.Background(), freeTopics, func(a *arena, made **C.lugha_topics, failure **C.lugha_error) C.lugha_status {
		return C.lugha_topics_open(a.text(path), nil, nil, made, failure)
	})
	return orNil(&Topics{made}, err)
}

// TrainTopics makes the model of files in which a blank line ends a document, or of folders of documents.
func TrainTopics(ctx context.Context, paths []string, options ...func(*TopicsOptions)) (*Topics, error) {
	made, err := create(ctx, freeTopics, func(a *arena, made **C.lugha_topics, failure **C.lugha_error) C.lugha_status {
		names, chosen := a.texts(paths), a.topicsOptions(options)
		return C.lugha_topics_train(names, C.size_t(len(paths)), chosen, a.monitor(), made, failure)
	})
	return orNil(&Topics{made}, err)
}

// Close lets go of the model.
func (t *Topics) Close() error { return t.handle.close() }

// Session holds what one user's text has shown so far, and their hot words.
type Session struct{ handle *handle[*C.lugha_session] }

// NewSession makes a session of the language model that a search has. Either of lm and topics may be nil.
func NewSession(ctx context.Context, lm *Model, topics *Topics, options ...func(*SessionOptions)) (*Session, error) {
	free := func(p *C.lugha_session) { C.lugha_session_free(p) }
	made, err := create(ctx, free, func(a *arena, made **C.lugha_session, failure **C.lugha_error) C.lugha_status {
		model, chosen := a.model(lm), a.sessionOptions(options)
		if topics != nil {
			chosen.topics = topics.handle.shared(a)
		}
		return C.lugha_session_new(model, chosen, a.monitor(), made, failure)
	})
	return orNil(&Session{made}, err)
}

// Close frees the session.
func (s *Session) Close() error { return s.handle.close() }

// Observe takes in text that was said or written.
func (s *Session) Observe(sentences ...string) error {
	return quick(func(a *arena, failure **C.lugha_error) C.lugha_status {
		start, length := bytesOf(strings.Join(sentences, "\n"))
		return C.lugha_session_observe(s.handle.alone(a), start, length, failure)
	})
}

// SetHotWords replaces the words and phrases to favour. Each may have a weight after a tab.
func (s *Session) SetHotWords(phrases ...string) error {
	return quick(func(a *arena, failure **C.lugha_error) C.lugha_status {
		start, length := bytesOf(strings.Join(phrases, "\n"))
		return C.lugha_session_set_hot_words(s.handle.alone(a), start, length, 1, failure)
	})
}
