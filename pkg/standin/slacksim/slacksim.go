// Package slacksim is a working model of one Slack incoming webhook.
//
// As Slack documents, it answers "ok" or a short code in plain text, and reads
// <…> in a message's text as a mention or a link. It also links bare addresses
// and reads markup, unless the message turns those off.
package slacksim

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Path is the secret part of the webhook's URL.
const Path = "/services/T0STANDIN/B0STANDIN/standin0slack0secret0000"

// Message is what the channel's members get.
type Message struct {
	Text    string
	Active  []string // the mentions, links and markup in it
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
	Text, Parse string
	Markup      *bool `json:"mrkdwn"`
	UnfurlLinks *bool `json:"unfurl_links"`
	UnfurlMedia *bool `json:"unfurl_media"`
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
	case p.Text == "":
		status, code = http.StatusBadRequest, "no_text"
	default:
		s.messages = append(s.messages, p.shown())
	}
	w.WriteHeader(status)
	fmt.Fprint(w, code)
}

func (p payload) shown() Message {
	isOff := func(option *bool) bool { return option != nil && !*option }
	active := `<[^>]*>`
	if p.Parse != "none" {
		active += `|https?://\S+`
	}
	if !isOff(p.Markup) {
		active += `|\*[^*\n]+\*`
	}
	m := Message{Unfurls: !isOff(p.UnfurlLinks) || !isOff(p.UnfurlMedia)}
	m.Text = strings.NewReplacer("<", "", ">", "", "&amp;", "&", "&lt;", "<", "&gt;", ">").Replace(p.Text)
	for _, part := range regexp.MustCompile(active).FindAllString(p.Text, -1) {
		m.Active = append(m.Active, strings.Trim(part, "<>"))
	}
	return m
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
