package board

import (
	"embed"
	"errors"
	"net/http"

	"maragu.dev/gomponents"
)

//go:embed web
var files embed.FS

// requestError is a fault in the visitor's request, with its HTTP status.
type requestError struct {
	status int
	why    string
}

func (r requestError) Error() string { return r.why }

// pageHandler is a handler whose error becomes a page.
type pageHandler func(http.ResponseWriter, *http.Request) error

func (p pageHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := p(w, r); err != nil {
		render(w, statusOf(err), errorPage(r, err))
	}
}

func statusOf(err error) int {
	if refused, ok := errors.AsType[requestError](err); ok {
		return refused.status
	}
	return http.StatusBadGateway
}

func render(w http.ResponseWriter, status int, page gomponents.Node) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_ = page.Render(w) // it fails only if the visitor has left
}
