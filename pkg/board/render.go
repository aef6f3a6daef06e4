package board

import (
	"embed"
	"errors"
	"maps"
	"net/http"
	"slices"

	"maragu.dev/gomponents"
)

//go:embed web
var files embed.FS

// frame is what every page has around its content.
type frame struct {
	Title   string
	Banners []string
}

func (b *Board) frame(title string) frame {
	b.mu.Lock()
	defer b.mu.Unlock()
	f := frame{Title: title}
	for _, topic := range slices.Sorted(maps.Keys(b.banners)) {
		f.Banners = append(f.Banners, topic+": "+b.banners[topic])
	}
	return f
}

// warnUnread shows what could not be read, so that an error never looks like an empty result.
func (f *frame) warnUnread(what string, err error) {
	if err != nil {
		f.Banners = append(f.Banners, what+" could not be read: "+errorLine(err))
	}
}

// requestError is a fault in the visitor's request, with its HTTP status.
type requestError struct {
	status int
	why    string
}

func (r requestError) Error() string { return r.why }

// pageHandler is a handler whose error becomes a page.
type pageHandler func(http.ResponseWriter, *http.Request) error

func (p pageHandler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	err := p(w, r)
	if err == nil {
		return
	}
	status := http.StatusBadGateway
	if refused, ok := errors.AsType[requestError](err); ok {
		status = refused.status
	}
	render(w, status, errorPage(err, r.PostFormValue("note")))
}

func render(w http.ResponseWriter, status int, page gomponents.Node) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_ = page.Render(w) // it fails only if the visitor has left
}
