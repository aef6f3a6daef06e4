// Package telegramsim is a small working model of the Telegram Bot API, for
// one bot. Every numeric chat exists: positive ids are private chats and
// negative ones are groups.
package telegramsim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf16"

	tgbotapi "github.com/go-telegram-bot-api/telegram-bot-api/v5"
)

// Message is one that the bot sent.
type Message struct {
	ID   int
	Chat int64
	Text string
}

// Server is the Bot API as an http.Handler.
type Server struct {
	token string
	bot   tgbotapi.User

	mu         sync.Mutex
	history    []*tgbotapi.Message // a message's id is its place here, from 1
	updates    []tgbotapi.Update   // not yet confirmed
	moved      map[int64]int64
	down       bool
	limited    int // sends still to refuse
	retryAfter int
	requests   int
	reader     int           // the latest getUpdates request
	changed    chan struct{} // closed to wake a long poll
}

// New makes a server that accepts only this token.
func New(token string) *Server {
	digits, _, _ := strings.Cut(token, ":")
	id, _ := strconv.ParseInt(digits, 10, 64)
	return &Server{
		token: token, bot: tgbotapi.User{ID: id, IsBot: true, FirstName: "bureau", UserName: "bureau_bot"},
		moved: map[int64]int64{}, changed: make(chan struct{}),
	}
}

// Messages lists what the bot has sent, oldest first.
func (s *Server) Messages() (sent []Message) {
	defer s.lock()()
	for _, m := range s.history {
		if m.From.IsBot {
			sent = append(sent, Message{m.MessageID, m.Chat.ID, m.Text})
		}
	}
	return sent
}

// Requests counts every request so far.
func (s *Server) Requests() int { defer s.lock()(); return s.requests }

// SetDown makes every request get a proxy's error page, or ends that.
func (s *Server) SetDown(down bool) { defer s.lock()(); s.down = down }

// RateLimit refuses the next sends with 429, and asks for a wait in seconds.
func (s *Server) RateLimit(sends, retryAfter int) {
	defer s.lock()()
	s.limited, s.retryAfter = sends, retryAfter
}

// Migrate turns a group into a supergroup with a new id.
func (s *Server) Migrate(from, to int64) { defer s.lock()(); s.moved[from] = to }

// Receive is a person writing to the bot, in reply to a message unless replyTo
// is 0. It gives the new message's id.
func (s *Server) Receive(chat, sender int64, text string, replyTo int) int {
	defer s.lock()()
	m := s.add(chat, &tgbotapi.User{ID: sender, FirstName: "operator"}, text)
	if replyTo > 0 && replyTo < m.MessageID && s.history[replyTo-1].Chat.ID == chat {
		m.ReplyToMessage = s.history[replyTo-1]
	}
	s.updates = append(s.updates, tgbotapi.Update{UpdateID: 1000 + m.MessageID, Message: m})
	s.wake()
	return m.MessageID
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_ = r.ParseForm() // a broken form reads as missing parameters
	defer s.lock()()
	if s.requests++; s.down {
		http.Error(w, "<html><h1>502 Bad Gateway</h1></html>", http.StatusBadGateway)
		return
	}
	answer := s.answer(r)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(cmp.Or(answer.ErrorCode, http.StatusOK))
	_ = json.NewEncoder(w).Encode(answer)
}

func (s *Server) answer(r *http.Request) tgbotapi.APIResponse {
	method, known := strings.CutPrefix(r.URL.Path, "/bot"+s.token+"/")
	chat, _ := strconv.ParseInt(r.FormValue("chat_id"), 10, 64)
	text := strings.TrimSpace(r.FormValue("text"))
	switch {
	case !known:
		return refuse(401, "Unauthorized", nil)
	case method == "getMe":
		return result(s.bot)
	case method == "getUpdates":
		return s.getUpdates(r)
	case method != "getChat" && method != "sendMessage":
		return refuse(404, "Not Found", nil)
	case chat == 0:
		return refuse(400, "Bad Request: chat not found", nil)
	case s.moved[chat] != 0:
		return refuse(400, "Bad Request: group chat was upgraded to a supergroup chat", &tgbotapi.ResponseParameters{MigrateToChatID: s.moved[chat]})
	case method == "getChat":
		return result(chatOf(chat))
	case text == "":
		return refuse(400, "Bad Request: message text is empty", nil)
	case len(utf16.Encode([]rune(text))) > 4096:
		return refuse(400, "Bad Request: message is too long", nil)
	case s.limited > 0:
		s.limited--
		return refuse(429, fmt.Sprintf("Too Many Requests: retry after %d", s.retryAfter), &tgbotapi.ResponseParameters{RetryAfter: s.retryAfter})
	}
	return result(s.add(chat, &s.bot, text))
}

// getUpdates lets go of the lock while it waits.
func (s *Server) getUpdates(r *http.Request) tgbotapi.APIResponse {
	offset, _ := strconv.Atoi(r.FormValue("offset"))
	seconds, _ := strconv.Atoi(r.FormValue("timeout"))
	s.updates = slices.DeleteFunc(s.updates, func(u tgbotapi.Update) bool { return u.UpdateID < offset })
	s.reader++
	s.wake()
	if me, changed := s.reader, s.changed; len(s.updates) == 0 && seconds > 0 {
		s.mu.Unlock()
		select {
		case <-changed:
		case <-time.After(time.Duration(min(seconds, 50)) * time.Second):
		case <-r.Context().Done():
		}
		s.mu.Lock()
		if s.reader != me {
			return refuse(409, "Conflict: terminated by other getUpdates request; make sure that only one bot instance is running", nil)
		}
	}
	return result(append([]tgbotapi.Update{}, s.updates[:min(len(s.updates), 100)]...))
}

func (s *Server) add(chat int64, from *tgbotapi.User, text string) *tgbotapi.Message {
	m := &tgbotapi.Message{MessageID: len(s.history) + 1, From: from, Chat: chatOf(chat), Text: text, Date: int(time.Now().Unix())}
	s.history = append(s.history, m)
	return m
}

func (s *Server) lock() (unlock func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

func (s *Server) wake() {
	close(s.changed)
	s.changed = make(chan struct{})
}

func chatOf(id int64) *tgbotapi.Chat {
	if id < 0 {
		return &tgbotapi.Chat{ID: id, Type: "group", Title: "maintainers"}
	}
	return &tgbotapi.Chat{ID: id, Type: "private", FirstName: "operator"}
}

func result(value any) tgbotapi.APIResponse {
	data, _ := json.Marshal(value)
	return tgbotapi.APIResponse{Ok: true, Result: data}
}

func refuse(code int, description string, parameters *tgbotapi.ResponseParameters) tgbotapi.APIResponse {
	return tgbotapi.APIResponse{ErrorCode: code, Description: description, Parameters: parameters}
}
