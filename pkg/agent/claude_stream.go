package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"bureau/pkg/sandbox"
)

type claudeEvent struct {
	Type, Subtype string
	Session       string `json:"session_id"`
	Error         string
	Message       struct {
		ID, Model string
		Content   []claudeBlock
		Usage     claudeTokens
	}
	Limit struct {
		claudeWindow
		UnifiedWindows map[string]claudeWindow
		IsUsingOverage bool
	} `json:"rate_limit_info"`

	// The rest belongs to a result.
	IsError  bool   `json:"is_error"`
	Reason   string `json:"terminal_reason"`
	Status   int    `json:"api_error_status"`
	Result   string
	Errors   []string
	Report   json.RawMessage `json:"structured_output"`
	TotalUSD float64         `json:"total_cost_usd"`
	Usage    claudeTokens
	Share    map[string]struct {
		CostUSD                                                                   float64
		InputTokens, OutputTokens, CacheReadInputTokens, CacheCreationInputTokens int
	} `json:"model_usage_since_last_result"`
}

type claudeBlock struct {
	Type, ID, Name, Text string
	Input                struct {
		Command, Pattern, Query, URL string
		File                         string `json:"file_path"`
		Timeout                      int64
	}
	Call    string `json:"tool_use_id"`
	Content string // of a tool's result; a list of images is left out
	IsError bool   `json:"is_error"`
}

type claudeTokens struct {
	Input      int `json:"input_tokens"`
	Output     int `json:"output_tokens"`
	CacheRead  int `json:"cache_read_input_tokens"`
	CacheWrite int `json:"cache_creation_input_tokens"`
}

func (t claudeTokens) allInput() int { return t.Input + t.CacheRead + t.CacheWrite }

// estimate prices tokens until the CLI states the cost.
func (t claudeTokens) estimate(model string) float64 {
	perMillion := 4.0 // dollars for Opus's input
	switch {
	case strings.Contains(model, "sonnet"):
		perMillion = 2
	case strings.Contains(model, "haiku"):
		perMillion = 1
	}
	return perMillion / 1e6 * (float64(t.Input) + 0.1*float64(t.CacheRead) + 1.25*float64(t.CacheWrite) + 5*float64(t.Output))
}

type claudeWindow struct {
	Status      string
	Utilization float64
	ResetsAt    int64
}

func (w claudeWindow) usage() (u Usage) {
	u.Percent = 100 * w.Utilization
	if w.Status == "rejected" {
		u.Percent = max(u.Percent, 100)
	}
	if w.ResetsAt > 0 {
		u.ResetsAt = time.Unix(w.ResetsAt, 0)
	}
	return u
}

type claudeStream struct {
	*stream
	stated   Result       // the spend that results have stated so far
	message  string       // the id of the current reply
	counted  claudeTokens // what of that reply is in the estimate
	written  int          // the bytes of that reply
	apiError string       // the class of the last reply's error
	rejected bool         // the subscription lets no request through
}

func claudeReader(s *stream) func([]byte) { return (&claudeStream{stream: s}).take }

func (s *claudeStream) take(line []byte) {
	// A field of an unexpected type stays zero, and a line that is no JSON has no type.
	var e claudeEvent
	_ = json.Unmarshal(line, &e)
	if id, _ := parseClaudeSession(s.Session); e.Session != "" && e.Session != id {
		s.Session = e.Session
	}
	switch e.Type {
	case "system":
		if e.Subtype == "init" {
			s.emit(Started, "")
		}
	case "rate_limit_event":
		s.takeLimit(e)
	case "assistant":
		s.takeReply(e, len(line))
	case "user":
		for _, block := range e.Message.Content {
			if block.Type != "tool_result" {
				continue
			}
			if s.running[block.Call] > 0 {
				s.commandEnded(block.Content, block.IsError)
			}
			delete(s.running, block.Call)
			s.emit(ToolOutput, block.Content)
		}
	case "result":
		s.takeSpend(e)
		s.conclude(e.Report, s.classify(e))
	}
}

func (s *claudeStream) takeLimit(e claudeEvent) {
	// With paid overage, work goes on in a window that is spent.
	s.rejected = e.Limit.Status == "rejected" && !e.Limit.IsUsingOverage
	full := cmp.Or(s.req.FullAt, 100)
	if s.rejected {
		full = 100 // only a spent window says how long the limit lasts
	}
	windows := []Usage{e.Limit.usage()}
	for _, window := range e.Limit.UnifiedWindows {
		windows = append(windows, window.usage())
	}
	s.Usage = new(slices.MaxFunc(windows, func(a, b Usage) int {
		return cmp.Or(cmp.Compare(min(a.Percent, full), min(b.Percent, full)), a.ResetsAt.Compare(b.ResetsAt))
	}))
}

// takeReply counts a reply once, though each of its blocks repeats its usage.
func (s *claudeStream) takeReply(e claudeEvent, size int) {
	if e.Message.ID != s.message || s.message == "" {
		s.message, s.counted, s.written = e.Message.ID, claudeTokens{}, 0
		clear(s.running)
	}
	s.exit.Stop() // a reply after a result begins another turn
	// The event's output count is from before the reply was written, so estimate it from the size.
	const envelope = 500
	s.written += max(0, size-envelope)
	tokens := e.Message.Usage
	tokens.Output = max(tokens.Output, s.written/bytesPerToken)
	s.USD += tokens.estimate(e.Message.Model) - s.counted.estimate(e.Message.Model)
	s.guessed += claudeTokens{Output: max(0, tokens.Output-max(s.counted.Output, e.Message.Usage.Output))}.estimate(e.Message.Model)
	s.InputTokens += tokens.allInput() - s.counted.allInput()
	s.CachedTokens += tokens.CacheRead - s.counted.CacheRead
	s.OutputTokens += tokens.Output - s.counted.Output
	s.counted, s.apiError, s.ended = tokens, e.Error, false

	for _, block := range e.Message.Content {
		switch input := block.Input; {
		case block.Type == "text":
			s.emit(Said, block.Text)
		case block.Name == "Bash":
			s.toolStarted(block.ID, "Bash "+input.Command, min(cmp.Or(time.Duration(max(0, input.Timeout))*time.Millisecond, commandTime), longestCommand))
		case block.Name == "StructuredOutput":
			s.ended = true // the CLI's own cap stops a run that goes on from here
		case block.Type == "tool_use":
			s.toolStarted(block.ID, block.Name+" "+cmp.Or(input.File, input.Pattern, input.Query, input.URL), 0)
		}
	}
}

// takeSpend replaces the estimate with the cost that the CLI states. Its total
// covers the whole session, so that is used only if this run's share is missing.
func (s *claudeStream) takeSpend(e claudeEvent) {
	for _, model := range e.Share {
		s.stated.USD += model.CostUSD
		s.stated.InputTokens += model.InputTokens + model.CacheReadInputTokens + model.CacheCreationInputTokens
		s.stated.CachedTokens += model.CacheReadInputTokens
		s.stated.OutputTokens += model.OutputTokens
	}
	if e.Share == nil {
		own := e.TotalUSD
		if _, before := parseClaudeSession(s.req.Session); own > before {
			own -= before
		}
		s.stated = Result{USD: cmp.Or(own, s.USD), InputTokens: e.Usage.allInput(), CachedTokens: e.Usage.CacheRead, OutputTokens: e.Usage.Output}
		if id, _ := parseClaudeSession(s.Session); id != "" && e.TotalUSD > 0 {
			s.Session = fmt.Sprintf("%s:%g", id, e.TotalUSD)
		}
	}
	s.USD, s.guessed = s.stated.USD, 0
	s.InputTokens, s.CachedTokens, s.OutputTokens = s.stated.InputTokens, s.stated.CachedTokens, s.stated.OutputTokens
}

// parseClaudeSession splits off the cost already reported, which a session carries if the CLI states only its total.
func parseClaudeSession(session string) (id string, usd float64) {
	id, total, _ := strings.Cut(session, ":")
	usd, _ = strconv.ParseFloat(total, 64)
	return id, usd
}

// classify gives nil for a result that is no failure. A limit may come inside
// one that is marked as a success.
func (s *claudeStream) classify(e claudeEvent) *Failure {
	if !e.IsError && len(e.Report) > 0 && string(e.Report) != "null" {
		return nil
	}
	f := &Failure{Detail: cmp.Or(strings.Join(e.Errors, "; "), e.Result, e.Subtype)}
	switch {
	case s.apiError == "authentication_failed" || s.apiError == "billing_error" || e.Status == 401 || e.Status == 403:
		f.Kind = Unauth
	case s.rejected:
		f.Kind, f.ResetsAt = Limit, s.Usage.ResetsAt
	case strings.HasPrefix(e.Result, "You've hit your"):
		f.Kind, f.ResetsAt = Limit, resetTime(e.Result, time.Now())
	case s.apiError == "rate_limit" || s.apiError == "server_error" || e.Status == 429 || e.Status >= 500:
		f.Kind = Down
	case s.apiError == "model_not_found":
		f.Kind, f.Detail = Misconfigured, f.Detail+" Correct the model in .bureau.json."
	case strings.HasPrefix(f.Detail, "Sandbox required but unavailable"):
		f.Kind, f.Detail = Misconfigured, f.Detail+": "+sandbox.Remedy
	case e.Reason == "prompt_too_long":
		f.Kind = TooLong
	case e.Subtype == "error_max_budget_usd":
		f.Kind = Budget
	case e.Subtype == "error_max_turns":
		f.Kind = Turns
	case e.Subtype == "error_max_structured_output_retries":
		f.Kind = BadReport
	case e.IsError:
		f.Kind = Crashed
	default:
		return nil
	}
	return f
}
