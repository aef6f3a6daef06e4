// Package modelsim is a scripted model for the real Claude Code and Codex
// programs. Serve it on loopback, and give its URL to Claude Code as
// ANTHROPIC_BASE_URL, or with /v1 added to Codex as OPENAI_BASE_URL.
//
// A script turns a prompt into the turns of one run. A resumed conversation asks
// the script again, with the new prompt, once the last run's turns are used up.
package modelsim

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// Turn is one reply of the model. Set one field.
type Turn struct {
	Bash   string    // a command to run
	Read   string    // a path for Claude Code's Read tool; Codex runs cat
	Write  string    // a path for Claude Code's Write tool or Codex's patch tool to create
	Call   [2]string // any other tool, and its input as JSON; for Codex, a name begins with its namespace and a dot
	Text   string    // words that end the turn of a subagent of Claude Code
	Report string    // the final report, as JSON
}

// Model is the http.Handler.
type Model struct {
	script func(prompt string) []Turn

	mu      sync.Mutex
	turns   map[string][]Turn // what is left to say, by conversation
	pending map[string]bool   // the calls whose output has not come back
	replies int
	outputs []string
	firsts  [][]byte
}

// New makes a model that follows script.
func New(script func(prompt string) []Turn) *Model {
	return &Model{script: script, turns: map[string][]Turn{}, pending: map[string]bool{}}
}

// Outputs gives what each tool call returned, in order.
func (m *Model) Outputs() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.outputs)
}

// FirstRequests gives the body of each run's first request.
func (m *Model) FirstRequests() [][]byte {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.firsts)
}

// item is a message, or a block in one, in either protocol.
type item struct {
	Type, Role, Text string
	Content, Output  content
	ToolUseID        string `json:"tool_use_id"`
	CallID           string `json:"call_id"`
}

// content is a list of blocks, or a string that stands for one.
type content []item

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]item)(c))
	}
	*c = content{{}}
	return json.Unmarshal(data, &(*c)[0].Text)
}

func (c content) String() string {
	var texts []string
	for _, block := range c {
		if block.Text != "" && !strings.HasPrefix(block.Text, "<system-reminder>") {
			texts = append(texts, block.Text)
		}
	}
	return strings.Join(texts, "\n")
}

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	reply, send := claudeReply, serverEvent
	switch path := r.URL.Path; {
	case path == "/v1/responses":
		reply = codexReply
	case strings.HasSuffix(path, "/invoke-with-response-stream"):
		send = bedrockEvent
	case path != "/v1/messages" && !strings.HasSuffix(path, ":streamRawPredict"): // the second is Vertex's
		http.NotFound(w, r)
		return
	}
	var request struct {
		Model           string
		Messages, Input []item
		Thread          string `json:"prompt_cache_key"`
	}
	body, _ := io.ReadAll(r.Body)
	if err := json.Unmarshal(body, &request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	id, turn := m.next(request.Thread+r.Header.Get("x-claude-code-session-id"), append(request.Messages, request.Input...), body)
	for _, event := range reply(id, request.Model, turn) {
		send(w, event)
	}
}

// next notes the new tool outputs in history, and picks the reply.
func (m *Model) next(conversation string, history []item, body []byte) (id string, turn Turn) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var prompt string
	for _, message := range history {
		if said := message.Content.String(); message.Role == "user" && said != "" {
			prompt = said
		}
		for _, block := range append(message.Content, message) {
			if call := block.ToolUseID + block.CallID; m.pending[call] && block.Type != "function_call" {
				delete(m.pending, call)
				m.outputs = append(m.outputs, block.Content.String()+block.Output.String())
			}
		}
	}
	turns := m.turns[conversation]
	if len(turns) == 0 {
		m.firsts = append(m.firsts, body)
		turns = m.script(prompt)
	}
	if len(turns) > 0 {
		turn, m.turns[conversation] = turns[0], turns[1:]
	}
	m.replies++
	id = fmt.Sprint("sim_", m.replies)
	m.pending[id] = turn.Report == "" && turn.Text == ""
	return id, turn
}

func claudeReply(id, model string, turn Turn) []string {
	tool, input := "StructuredOutput", turn.Report
	switch {
	case turn.Call[0] != "":
		tool, input = turn.Call[0], turn.Call[1]
	case turn.Text != "":
		return textReply(id, model, turn.Text)
	case turn.Bash != "":
		tool, input = "Bash", `{"command":`+quote(turn.Bash)+`}`
	case turn.Read != "":
		tool, input = "Read", `{"file_path":`+quote(turn.Read)+`}`
	case turn.Write != "":
		tool, input = "Write", `{"content":"written\n","file_path":`+quote(turn.Write)+`}`
	}
	return []string{
		`{"type":"message_start","message":{"id":"msg_` + id + `","type":"message","role":"assistant","model":` + quote(model) + `,"content":[],"stop_reason":null,"usage":{"input_tokens":100,"output_tokens":1}}}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"` + id + `","name":"` + tool + `","input":{}}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"input_json_delta","partial_json":` + quote(input) + `}}`,
		`{"type":"content_block_stop","index":0}`,
		`{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":10}}`,
		`{"type":"message_stop"}`,
	}
}

func textReply(id, model, words string) []string {
	events := claudeReply(id, model, Turn{})
	events[1] = `{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`
	events[2] = `{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":` + quote(words) + `}}`
	events[4] = strings.Replace(events[4], "tool_use", "end_turn", 1)
	return events
}

func codexReply(id, _ string, turn Turn) []string {
	command := turn.Bash
	switch {
	case turn.Read != "":
		command = "cat '" + turn.Read + "'"
	case turn.Write != "":
		command = "apply_patch <<'END'\n*** Begin Patch\n*** Add File: " + turn.Write + "\n+written\n*** End Patch\nEND"
	}
	item := `{"type":"message","role":"assistant","id":"msg_` + id + `","content":[{"type":"output_text","text":` + quote(turn.Report) + `}]}`
	if command != "" {
		item = `{"type":"function_call","call_id":"` + id + `","name":"exec_command","arguments":` + quote(`{"yield_time_ms":30000,"cmd":`+quote(command)+`}`) + `}`
	}
	if namespace, name, ok := strings.Cut(turn.Call[0], "."); ok {
		item = `{"type":"function_call","call_id":"` + id + `","namespace":"` + namespace + `","name":"` + name + `","arguments":` + quote(turn.Call[1]) + `}`
	}
	return []string{
		`{"type":"response.created","response":{"id":"resp_` + id + `"}}`,
		`{"type":"response.output_item.done","item":` + item + `}`,
		`{"type":"response.completed","response":{"id":"resp_` + id + `","usage":{"input_tokens":100,"output_tokens":10,"total_tokens":110}}}`,
	}
}

func quote(s string) string {
	quoted, _ := json.Marshal(s)
	return string(quoted)
}
