package board

import (
	"bytes"
	"embed"
	"errors"
	"html/template"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"
)

//go:embed web
var files embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"age":   func(t time.Time) string { return shortDuration(time.Since(t).Seconds()) },
		"usd":   dollars,
		"words": clean,
		"spans": spans,
	}).ParseFS(files, "web/*.html"))
})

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
	// The note comes back, so that a failed request does not cost a person their words.
	render(w, status, "error", struct{ Why, Note string }{clean(err.Error()), r.PostFormValue("note")})
}

func render(w http.ResponseWriter, status int, name string, data any) {
	var html bytes.Buffer
	if err := templates().ExecuteTemplate(&html, name, data); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = html.WriteTo(w)
}
