//go:build js && wasm

package main

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"strings"
	"syscall/js"
)

// Serve defines the global function handleRequest, which takes a Request and
// returns a promise of the handler's Response. It never returns.
func Serve(handler http.Handler) {
	js.Global().Set("handleRequest", js.FuncOf(func(_ js.Value, args []js.Value) any {
		request := args[0]
		start := js.FuncOf(func(_ js.Value, settle []js.Value) any {
			// A callback must not block, and the handler may wait for promises.
			go func() { settle[0].Invoke(respond(handler, request).toJS()) }()
			return nil
		})
		defer start.Release()
		return js.Global().Get("Promise").New(start)
	}))
	select {}
}

func respond(handler http.Handler, request js.Value) *response {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	abort := js.FuncOf(func(js.Value, []js.Value) any { cancel(); return nil })
	defer abort.Release()
	signal := request.Get("signal")
	signal.Call("addEventListener", "abort", abort)
	defer signal.Call("removeEventListener", "abort", abort)

	w := &response{header: http.Header{}, status: http.StatusOK}
	if r, err := goRequest(ctx, request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	} else {
		handler.ServeHTTP(w, r)
	}
	return w
}

func goRequest(ctx context.Context, request js.Value) (*http.Request, error) {
	body, err := await(request.Call("text"))
	if err != nil {
		return nil, err
	}
	return http.NewRequestWithContext(ctx, request.Get("method").String(), request.Get("url").String(), strings.NewReader(body.String()))
}

type response struct {
	bytes.Buffer
	header http.Header
	status int
}

func (r *response) Header() http.Header    { return r.header }
func (r *response) WriteHeader(status int) { r.status = status }

func (r *response) toJS() js.Value {
	headers := map[string]any{}
	for name, values := range r.header {
		headers[name] = strings.Join(values, ", ")
	}
	body := js.Null() // A status such as 204 refuses even an empty body.
	if r.Len() > 0 {
		body = bytesToJS(r.Bytes())
	}
	return js.Global().Get("Response").New(body, map[string]any{"status": r.status, "headers": headers})
}

func bytesToJS(p []byte) js.Value {
	array := js.Global().Get("Uint8Array").New(len(p))
	js.CopyBytesToJS(array, p)
	return array
}

// await blocks the goroutine until the promise settles.
func await(promise js.Value) (value js.Value, err error) {
	settled := make(chan struct{})
	resolve := js.FuncOf(func(_ js.Value, args []js.Value) any {
		value = args[0]
		close(settled)
		return nil
	})
	defer resolve.Release()
	reject := js.FuncOf(func(_ js.Value, args []js.Value) any {
		err = jsError(args[0])
		close(settled)
		return nil
	})
	defer reject.Release()
	promise.Call("then", resolve, reject)
	<-settled
	return value, err
}

func jsError(thrown js.Value) error { return errors.New(thrown.Get("message").String()) }
