package board

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"bureau/pkg/text"
)

//go:embed web
var files embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"age":   func(t time.Time) string { return span(time.Since(t).Seconds()) },
		"usd":   dollars,
		"words": words,
		"spans": spans,
	}).ParseFS(files, "web/*.html"))
})

// frame is what every page has around its content.
type frame struct {
	Title    string
	Troubles []string
}

func (b *Board) frame(title string) frame {
	b.mu.Lock()
	defer b.mu.Unlock()
	f := frame{Title: title}
	for _, name := range slices.Sorted(maps.Keys(b.troubles)) {
		f.Troubles = append(f.Troubles, name+": "+b.troubles[name])
	}
	return f
}

// note shows what could not be read, so that an error never looks like an empty result.
func (f *frame) note(what string, err error) {
	if err != nil {
		f.Troubles = append(f.Troubles, what+" could not be read: "+text.Line(text.Redact(err.Error()), 500))
	}
}

// refusal is an error that is the visitor's to mend.
type refusal struct {
	status int
	why    string
}

func (r refusal) Error() string { return r.why }

// page is a handler whose error becomes a page.
type page func(http.ResponseWriter, *http.Request) error

func (p page) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	err := p(w, r)
	if err == nil {
		return
	}
	status := http.StatusBadGateway
	if refused, ok := errors.AsType[refusal](err); ok {
		status = refused.status
	}
	// The note comes back, so that a failed request does not cost a person their words.
	render(w, status, "error", struct{ Why, Note string }{words(err.Error()), r.PostFormValue("note")})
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

func words(s string) string { return strings.TrimSpace(text.Redact(text.Plain(s))) }

// textSpan is a run of text, which was between backticks if Code is set.
type textSpan struct {
	Text string
	Code bool
}

// spans is all the Markdown that the board reads. An unpaired backtick stays as it is.
func spans(s string) (all []textSpan) {
	parts := strings.Split(words(s), "`")
	if len(parts)%2 == 0 || strings.Contains(s, "``") {
		return []textSpan{{Text: words(s)}}
	}
	for i, part := range parts {
		all = append(all, textSpan{part, i%2 == 1})
	}
	return all
}

func dollars(usd float64) string { return fmt.Sprintf("$%.2f", usd) }

// span gives a length of time in its one most telling unit.
func span(seconds float64) string {
	switch minutes := seconds / 60; {
	case minutes < 1:
		return fmt.Sprintf("%ds", int(max(seconds, 0)))
	case minutes < 120:
		return fmt.Sprintf("%dm", int(minutes))
	case minutes < 48*60:
		return fmt.Sprintf("%dh", int(minutes/60))
	default:
		return fmt.Sprintf("%dd", int(minutes/60/24))
	}
}
