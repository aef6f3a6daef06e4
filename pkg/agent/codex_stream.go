package agent

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"time"
)

type codexTokens struct {
	Input  int `json:"input_tokens"` // includes Cached
	Cached int `json:"cached_input_tokens"`
	Output int `json:"output_tokens"`
}

// estimate is at $2.50, $0.25 and $15 a million for input, cached input and
// output, whatever the model: Codex states no cost.
func (t codexTokens) estimate() float64 {
	return (2.5*float64(max(0, t.Input-t.Cached)) + 0.25*float64(t.Cached) + 15*float64(t.Output)) / 1e6
}

// codexSession carries the tokens already reported, because Codex counts from
// the start of the thread, and the checksum of the rules that it was last sent.
type codexSession struct {
	thread string
	used   codexTokens
	rules  uint32
}

func checksum(rules string) uint32 { return crc32.ChecksumIEEE([]byte(rules)) }

func (s codexSession) String() string {
	return fmt.Sprintf("%s:%d:%d:%d:%d", s.thread, s.used.Input, s.used.Cached, s.used.Output, s.rules)
}

func parseCodexSession(session string) codexSession {
	thread, counts, _ := strings.Cut(session, ":")
	s := codexSession{thread: thread}
	_, _ = fmt.Sscanf(counts, "%d:%d:%d:%d", &s.used.Input, &s.used.Cached, &s.used.Output, &s.rules)
	return s
}

type codexEvent struct {
	Type, Message string
	Thread        string `json:"thread_id"`
	Usage         codexTokens
	Error         struct{ Message string }
	Item          struct {
		ID, Type, Text, Command, Query, Status string
		Output                                 string `json:"aggregated_output"`
		Changes                                []struct{ Path string }
	}
}

func codexReader(s *stream) func([]byte) {
	session := parseCodexSession(s.req.Session)
	before := session.used
	// The session holds even a guess, or resuming a run that was cut off would count its tokens again.
	spend := func(t codexTokens) {
		s.USD, s.InputTokens, s.CachedTokens, s.OutputTokens = t.estimate(), t.Input, t.Cached, t.Output
		session.used = codexTokens{before.Input + t.Input, before.Cached + t.Cached, before.Output + t.Output}
		s.Session = session.String()
	}
	// Tokens are stated only at the end. Until then, count each item as one request
	// that reads the conversation again from the cache.
	var guess codexTokens
	cached, fresh := 0, (45_000+len(s.req.Rules)+len(s.req.Prompt))/bytesPerToken
	var lastMessage []byte

	return func(line []byte) {
		var e codexEvent
		_ = json.Unmarshal(line, &e) // a line that is no JSON has no type
		switch item := e.Item; e.Type {
		case "thread.started":
			session.thread, session.rules = e.Thread, checksum(s.req.Rules)
			s.Session = session.String()
			s.emit(Started, "")
		case "item.started":
			if item.Type == "command_execution" {
				s.toolStarted(item.ID, "Bash "+item.Command, longestCommand)
			}
		case "item.completed":
			delete(s.running, item.ID)
			switch item.Type {
			case "error": // only a warning
				return
			case "agent_message":
				lastMessage = []byte(item.Text)
				s.emit(Said, item.Text)
			case "command_execution":
				s.commandEnded(item.Output, item.Status == "failed")
				s.emit(ToolOutput, item.Output)
			case "web_search":
				s.emit(ToolCall, "WebSearch "+item.Query)
			case "file_change":
				for _, change := range item.Changes {
					s.emit(ToolCall, "Edit "+change.Path)
				}
			}
			guess = codexTokens{guess.Input + cached + fresh, guess.Cached + cached, guess.Output + len(item.Text+item.Command)/bytesPerToken}
			cached, fresh = min(cached+fresh, 200_000), min(len(line)/bytesPerToken, 10_000)
			spend(guess)
		case "error": // may be only a notice of a retry
			if strings.Contains(e.Message, "waiting for network") { // which it would do for ever
				s.stop(classifyCodex(e.Message))
			}
		case "turn.failed":
			s.conclude(nil, classifyCodex(e.Error.Message))
		case "turn.completed":
			now := e.Usage
			spend(codexTokens{max(0, now.Input-before.Input), max(0, now.Cached-before.Cached), max(0, now.Output-before.Output)})
			session.used = now
			s.Session = session.String()
			s.conclude(lastMessage, nil)
		}
	}
}

// classifyCodex goes by the text, which is all that Codex gives.
func classifyCodex(message string) *Failure {
	f, lower := &Failure{Kind: Crashed, Detail: message}, strings.ToLower(message)
	has := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(lower, phrase) })
	}
	switch {
	case has("usage limit"):
		f.Kind, f.ResetsAt = Limit, resetTime(message, time.Now())
	case has("status 401", "quota exceeded", "out of credits", "sign in again"):
		f.Kind = Unauth
	case has("context window"):
		f.Kind = TooLong
	case has("model_not_found", "model is not supported", "status 404"):
		f.Kind, f.Detail = Misconfigured, message+" Correct the model in .bureau.json."
	case has("status: 429", "status: 5", "status 5", "high demand", "at capacity", "stream disconnected", "connection failed", "error sending request", "waiting for network", "timed out"):
		f.Kind = Down
	}
	return f
}
