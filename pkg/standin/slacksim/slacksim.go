// Package slacksim is a working model of one Slack incoming webhook.
//
// As Slack documents, it answers "ok" or a short code in plain text, and reads
// <…> in a message's text as a mention or a link. The elements of a rich text
// block are shown as they are.
package slacksim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"sync"
)

// Path is the secret part of the webhook's URL.
const Path = "/services/T0STANDIN/B0STANDIN/standin0slack0secret0000"

// Message is what the channel's members get.
type Message struct {
	Text    string
	Active  []string // the mentions and links in it
	Unfurls bool
}

// Server is the model, and its http.Handler. The zero value is ready.
type Server struct {
	mu         sync.Mutex
	messages   []Message
	status     int
	code       string
	limited    int
	retryAfter int
}

type payload struct {
	Text        string
	UnfurlLinks *bool `json:"unfurl_links"`
	UnfurlMedia *bool `json:"unfurl_media"`
	Blocks      []element
}

type element struct {
	Type, Text, URL string
	Elements        []element
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var p payload
	status, code := http.StatusOK, "ok"
	switch err := json.NewDecoder(r.Body).Decode(&p); {
	case r.URL.Path != Path:
		status, code = http.StatusNotFound, "no_service"
	case s.status != 0:
		status, code = s.status, s.code
	case s.limited > 0:
		s.limited--
		w.Header().Set("Retry-After", fmt.Sprint(s.retryAfter))
		status, code = http.StatusTooManyRequests, "rate_limited"
	case err != nil || r.Method != http.MethodPost:
		status, code = http.StatusBadRequest, "invalid_payload"
	case p.Text == "" && len(p.Blocks) == 0:
		status, code = http.StatusBadRequest, "no_text"
	default:
		s.messages = append(s.messages, p.shown())
	}
	w.WriteHeader(status)
	fmt.Fprint(w, code)
}

func (p payload) shown() Message {
	isOff := func(option *bool) bool { return option != nil && !*option }
	m := Message{Active: regexp.MustCompile(`<[^>]*>`).FindAllString(p.Text, -1), Unfurls: !isOff(p.UnfurlLinks) || !isOff(p.UnfurlMedia)}
	m.show(p.Blocks)
	m.Text = cmp.Or(m.Text, p.Text) // beside blocks, the text is only for notifications
	return m
}

func (m *Message) show(elements []element) {
	for _, e := range elements {
		m.Text += cmp.Or(e.Text, e.URL)
		if e.Type != "text" && len(e.Elements) == 0 {
			m.Active = append(m.Active, cmp.Or(e.URL, e.Type))
		}
		m.show(e.Elements)
	}
}

// Messages lists what was posted, oldest first.
func (s *Server) Messages() []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.messages)
}

// Refuse answers every request so, as with 410 and channel_is_archived. Status 0 ends that.
func (s *Server) Refuse(status int, code string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.status, s.code = status, code
}

// RateLimit answers the next requests with 429, and these seconds in Retry-After.
func (s *Server) RateLimit(requests, seconds int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.limited, s.retryAfter = requests, seconds
}
