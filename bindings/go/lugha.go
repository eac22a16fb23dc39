// Package lugha has language models and decoders for speech recognition and translation.
//
// It links liblugha, which pkg-config must find. Scores are natural logarithms.
//
// Every type is safe for concurrent use. Close frees an object's memory once its running calls end; objects may be
// closed in any order, as each keeps alive what it was made from. A call that takes a context stops soon after that is
// done, and returns its error. Warnings go to log/slog.
//
// Options start at their defaults, and a function changes them:
//
//	lm, err := lugha.Estimate(ctx, paths, func(o *lugha.EstimateOptions) { o.Order = 5 })
package lugha

/*
#cgo pkg-config: lugha
#include <lugha.h>
#include <stdlib.h>

extern void lughaGoLog(void *, lugha_log_level, char *);
*/
import "C"

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"runtime"
	"strings"
	"sync"
	"unsafe"
)

// ErrClosed comes from a call on an object that is closed, or was never made.
var ErrClosed = errors.New("lugha: the object is closed")

// Error is a failure in the library.
type Error struct {
	Status  Status
	Message string
}

func (e *Error) Error() string { return "lugha: " + e.Message }

// Is makes a missing file match fs.ErrNotExist, and a missing feature errors.ErrUnsupported.
func (e *Error) Is(target error) bool {
	return (e.Status == StatusNotFound && target == fs.ErrNotExist) ||
		(e.Status == StatusUnsupported && target == errors.ErrUnsupported)
}

func invalid(message string) error { return &Error{StatusInvalidArgument, message} }

// Version is that of the library that is loaded.
func Version() string { return C.GoString(C.lugha_library_version()) }

// HasFeature reports whether the library was built with a feature, such as "neural" or "audio".
func HasFeature(name string) bool {
	var a arena
	defer a.release()
	return bool(C.lugha_library_has_feature(a.text(name)))
}

//export lughaGoLog
func lughaGoLog(_ unsafe.Pointer, level C.lugha_log_level, message *C.char) {
	if level == C.LUGHA_LOG_WARNING {
		slog.Warn("lugha: " + C.GoString(message))
	} else {
		slog.Debug("lugha: " + C.GoString(message))
	}
}

// arena holds what one call has lent to C, and the first fault in its arguments.
type arena struct {
	pins     runtime.Pinner
	releases []func()
	ctx      context.Context
	err      error
}

func (a *arena) release() {
	for i := len(a.releases) - 1; i >= 0; i-- {
		a.releases[i]()
	}
	a.pins.Unpin()
}

func (a *arena) fail(err error) {
	if a.err == nil {
		a.err = err
	}
}

// call runs one function of the library, whose arguments come from the arena. After a fault in them, the function is
// given NULL in place of a handle or a string, which it refuses.
func call(ctx context.Context, function func(a *arena, failure **C.lugha_error) C.lugha_status) error {
	a := &arena{ctx: ctx}
	defer a.release()
	var failure *C.lugha_error
	status := function(a, &failure)
	defer C.lugha_error_free(failure)
	switch {
	case a.err != nil:
		return a.err
	case status == C.LUGHA_OK:
		return nil
	case status == C.LUGHA_CANCELLED && ctx.Err() != nil:
		return ctx.Err()
	}
	return &Error{Status(status), C.GoString(C.lugha_error_message(failure))}
}

// quick is call, for work that is over at once.
func quick(function func(a *arena, failure **C.lugha_error) C.lugha_status) error {
	return call(context.Background(), function)
}

// monitor must be the last argument that the arena makes: it cancels the call after a fault in the others.
func (a *arena) monitor() *C.lugha_monitor {
	monitor, cancellation := new(C.lugha_monitor), C.lugha_cancellation_new()
	C.lugha_monitor_init(monitor, C.sizeof_lugha_monitor)
	monitor.cancellation, monitor.log = cancellation, (*[0]byte)(C.lughaGoLog)
	if a.err != nil || a.ctx.Err() != nil {
		C.lugha_cancellation_raise(cancellation)
	}
	raised := make(chan struct{})
	stop := context.AfterFunc(a.ctx, func() {
		C.lugha_cancellation_raise(cancellation)
		close(raised)
	})
	a.releases = append(a.releases, func() {
		if !stop() {
			<-raised
		}
		C.lugha_cancellation_free(cancellation)
	})
	return monitor
}

// pinned is the start of a slice, which C's memory may then point to.
func pinned[T any](a *arena, items []T) *T {
	if len(items) == 0 {
		return nil
	}
	a.pins.Pin(&items[0])
	return &items[0]
}

func (a *arena) text(text string) *C.char {
	if strings.ContainsRune(text, 0) {
		a.fail(invalid("a string holds a NUL"))
		return nil
	}
	copied := C.CString(text)
	a.releases = append(a.releases, func() { C.free(unsafe.Pointer(copied)) })
	return copied
}

func (a *arena) optional(text string) *C.char {
	if text == "" {
		return nil
	}
	return a.text(text)
}

func (a *arena) texts(texts []string) **C.char {
	pointers := make([]*C.char, len(texts))
	for i, text := range texts {
		pointers[i] = a.text(text)
	}
	return pinned(a, pointers)
}

func (a *arena) counts(counts []uint64) *C.uint64_t { return (*C.uint64_t)(pinned(a, counts)) }

func (a *arena) fill(places []C.double, values []float64) {
	if len(values) > len(places) {
		a.fail(invalid("there are too many weights"))
		return
	}
	for i, value := range values {
		places[i] = C.double(value)
	}
}

func flag(value bool) C.uint32_t {
	if value {
		return 1
	}
	return 0
}

// bytesOf lends a string for the length of one call.
func bytesOf(text string) (*C.char, C.size_t) {
	return (*C.char)(unsafe.Pointer(unsafe.StringData(text))), C.size_t(len(text))
}

// handle owns a pointer of the library's. One that is never closed is freed by the garbage collector.
type handle[P comparable] struct {
	mutex   sync.RWMutex
	pointer P
	free    func(P)
	// turn is full while a call has the handle to itself. Unlike the mutex, it can be waited for with a context.
	turn chan struct{}
}

// create has function make a handle.
func create[P comparable](ctx context.Context, free func(P), function func(*arena, *P, **C.lugha_error) C.lugha_status) (*handle[P], error) {
	var pointer P
	err := call(ctx, func(a *arena, failure **C.lugha_error) C.lugha_status { return function(a, &pointer, failure) })
	if err != nil {
		free(pointer)
		return nil, err
	}
	made := &handle[P]{pointer: pointer, free: free, turn: make(chan struct{}, 1)}
	runtime.SetFinalizer(made, (*handle[P]).close)
	return made, nil
}

func (h *handle[P]) close() error {
	if h == nil {
		return nil
	}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	var none P
	h.free(h.pointer)
	h.pointer = none
	return nil
}

func (h *handle[P]) lend(a *arena, alone bool) (pointer P) {
	if h != nil && alone {
		select {
		case h.turn <- struct{}{}:
			a.releases = append(a.releases, func() { <-h.turn })
		case <-a.ctx.Done():
			a.fail(a.ctx.Err())
			return pointer
		}
	}
	if h != nil {
		var lock sync.Locker = &h.mutex
		if !alone {
			lock = h.mutex.RLocker()
		}
		lock.Lock()
		a.releases, pointer = append(a.releases, lock.Unlock), h.pointer
	}
	var none P
	if pointer == none {
		a.fail(ErrClosed)
	}
	return pointer
}

// shared lends the pointer until the call ends.
func (h *handle[P]) shared(a *arena) P { return h.lend(a, false) }

// alone is shared, for a call that needs the handle to itself.
func (h *handle[P]) alone(a *arena) P { return h.lend(a, true) }
