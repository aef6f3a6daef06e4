package agent

import (
	"cmp"
	"errors"
	"math"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"bureau/pkg/exit"
)

// replay feeds output to a runner's reader, as if its CLI had printed it.
func replay(req Request, output string, code int) (Result, error) {
	var stopped error
	s := newStream(req, runners()[req.Runner], func(cause error) { stopped = cmp.Or(stopped, cause) })
	for line := range strings.Lines(output) {
		if _, _ = s.Write([]byte(line)); stopped != nil {
			break
		}
	}
	result, err := s.finish(code, "", stopped)
	return result, withKind(req.Runner, err)
}

// recording gives a real CLI's output, with the report's fields renamed to bureau's.
func recording(t testing.TB, name string) string {
	return strings.NewReplacer(`"status":"COMPLETE"`, `"outcome":"done"`, `"status":"PARTIAL"`, `"outcome":"partial"`,
		`\"status\":\"COMPLETE\"`, `\"outcome\":\"done\"`).Replace(read(t, "testdata/"+name+".jsonl"))
}

func TestEveryRecording(t *testing.T) {
	cases := []struct {
		runner  string
		cliExit int
		kind    Kind
		code    exit.Code
		names   string
	}{
		{"claude", 0, "", 0, "recommended structured-output structured-retry session-first live-follow-up goal-schema"},
		{"claude", 0, BadReport, 1, "success structured-missing resume permission-denied usage-allowed usage-warning overloaded-fallback live-interrupt background goal-met unknown-slash"},
		{"claude", 0, Misconfigured, 22, "sandbox-no-userns"},
		{"claude", 0, Crashed, 1, "sigint"},
		{"claude", 143, Crashed, 1, "sigterm"},
		{"claude", 1, Unauth, 16, "not-logged-in auth-401 credit-low"},
		{"claude", 1, Limit, 20, "usage-limit"},
		{"claude", 1, Down, 20, "rate-limit-429 overloaded-529 conn-refused"},
		{"claude", 1, Misconfigured, 22, "bad-model sandbox-unavailable"},
		{"claude", 1, TooLong, 1, "prompt-too-long"},
		{"claude", 1, Turns, 1, "max-turns"},
		{"claude", 1, Budget, 1, "max-budget"},
		{"claude", 1, BadReport, 1, "structured-invalid"},
		{"claude", 1, Crashed, 1, "resume-missing"}, // with no session asked for
		{"codex", 0, "", 0, "structured-output"},
		{"codex", 0, BadReport, 1, "success structured-invalid resume unknown-model"},
		{"codex", 1, Unauth, 16, "auth-401"},
		{"codex", 1, Limit, 20, "usage-limit"},
		{"codex", 1, Down, 20, "rate-limit-429 server-500"},
		{"codex", 1, TooLong, 1, "context-too-long"},
		{"codex", 1, Crashed, 1, "sigterm"},
	}
	seen := 0
	for _, c := range cases {
		for name := range strings.FieldsSeq(c.names) {
			seen++
			result, err := replay(Request{Runner: c.runner}, recording(t, c.runner+"/"+name), c.cliExit)
			if kindOf(err) != c.kind || exit.Of(err) != c.code || result.Session == "" {
				t.Errorf("%s/%s: want %q, got %+v, %v", c.runner, name, c.kind, result, err)
			}
		}
	}
	if files, _ := filepath.Glob("testdata/*/*.jsonl"); len(files) != seen {
		t.Errorf("%d recordings, %d cases", len(files), seen)
	}
	if _, err := replay(Request{Runner: "claude", Session: "s"}, recording(t, "claude/resume-missing"), 1); !errors.Is(err, errSessionGone) {
		t.Errorf("a missing session gave %v", err)
	}
}

func TestSpendIsThisRunsShare(t *testing.T) {
	for name, want := range map[string]float64{"resume": 0.0006, "background": 0.0018, "max-budget": 0.8004} {
		if got, _ := replay(Request{Runner: "claude"}, recording(t, "claude/"+name), 0); math.Abs(got.USD-want) > 1e-9 {
			t.Errorf("%s cost %v", name, got.USD)
		}
	}
	first, _ := replay(Request{Runner: "codex"}, recording(t, "codex/structured-output"), 0)
	if second, _ := replay(Request{Runner: "codex", Session: first.Session}, recording(t, "codex/resume"), 0); second.InputTokens != 100 || second.OutputTokens != 10 {
		t.Errorf("resumed: %+v", second)
	}
	endless := strings.Repeat(`{"type":"item.completed","item":{"type":"agent_message","text":"more"}}`+"\n", 1000)
	if _, err := replay(Request{Runner: "codex", BudgetUSD: 1}, endless, 0); kindOf(err) != Budget {
		t.Errorf("an endless Codex run gave %v", err)
	}
}

func TestUsageLimit(t *testing.T) {
	resets := time.Unix(1798905600, 0)
	asSuccess := strings.ReplaceAll(recording(t, "claude/usage-limit"), `"is_error":true`, `"is_error":false`)
	_, err := replay(Request{Runner: "claude"}, asSuccess, 0)
	if failure, ok := errors.AsType[*Failure](err); !ok || failure.Kind != Limit || !failure.ResetsAt.Equal(resets) {
		t.Errorf("a limit inside a success gave %#v", failure)
	}
	if got, _ := replay(Request{Runner: "claude"}, recording(t, "claude/usage-allowed"), 0); *got.Usage != (Usage{42, resets}) {
		t.Errorf("usage: %+v", got.Usage)
	}
	now := time.Date(2027, 1, 2, 15, 0, 0, 0, time.UTC)
	for message, want := range map[string]string{
		"or try again at 4:00 PM.":               "2027-01-02 16:00:00",
		"or try again at 11:30 AM.":              "2027-01-03 11:30:00",
		"or try again at Jan 5th, 2027 4:07 PM.": "2027-01-05 16:07:00",
		"resets 4pm (UTC)":                       "2027-01-02 16:00:00",
		"resets Jan 5, 9am (UTC)":                "2027-01-05 09:00:00",
		"try again later":                        "0001-01-01 00:00:00",
	} {
		if got := resetTime(message, now).Format(time.DateTime); got != want {
			t.Errorf("%s: %s", message, got)
		}
	}
}

func TestTheLastFullWindowCounts(t *testing.T) {
	hours, week := time.Unix(1798905600, 0), time.Unix(1799251200, 0)
	both := strings.Replace(recording(t, "claude/usage-warning"), `"utilization":0.31`, `"utilization":0.85`, 1)
	for fullAt, want := range map[float64]Usage{0: {92, hours}, 90: {92, hours}, 80: {85, week}} {
		if got, _ := replay(Request{Runner: "claude", FullAt: fullAt}, both, 0); *got.Usage != want {
			t.Errorf("full at %v: %+v", fullAt, got.Usage)
		}
	}
	for weekly, want := range map[string]time.Time{"0.85": hours, "1": week} {
		_, err := replay(Request{Runner: "claude", FullAt: 80}, strings.Replace(recording(t, "claude/usage-limit"), `"utilization":0.31`, `"utilization":`+weekly, 1), 1)
		if failure, ok := errors.AsType[*Failure](err); !ok || !failure.ResetsAt.Equal(want) {
			t.Errorf("with the week at %s: %#v", weekly, failure)
		}
	}
	const overage = `{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","isUsingOverage":true}}` + "\n"
	if _, err := replay(Request{Runner: "claude"}, overage+recording(t, "claude/max-budget"), 1); kindOf(err) != Budget {
		t.Errorf("a run on paid overage gave %v", err)
	}
}

func TestOnlyAWholeLastResultIsAReport(t *testing.T) {
	const good = `{"type":"result","structured_output":` + goodReport + "}\n"
	for output, want := range map[string]Kind{
		good[:len(good)-2]:                                BadReport,
		good + `{"type":"result"}`:                        BadReport,
		good + `{"type":"result","is_error":true}`:        Crashed,
		`{"type":"result","is_error":true}` + "\n" + good: "",
	} {
		if _, err := replay(Request{Runner: "claude"}, output, 0); kindOf(err) != want {
			t.Errorf("%s gave %v", output, err)
		}
	}
}

func TestARunInWhichNoCommandCouldStartIsNotDone(t *testing.T) {
	for _, output := range []string{
		"bwrap: setting up uid map: Permission denied",
		"apply-seccomp: write /proc/self/setgroups (nested userns is capability-restricted)",
		"Sandbox is required but failed to initialize: Failed to create bridge sockets",
		"sandbox-exec: sandbox_apply: Operation not permitted",
	} {
		_, err := replay(Request{Runner: "claude"}, `{"type":"assistant","message":{"content":[{"type":"tool_use","id":"t","name":"Bash"}]}}
{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"t","is_error":true,"content":"`+output+`"}]}}
{"type":"result","structured_output":`+goodReport+"}\n", 0)
		if kindOf(err) != Misconfigured {
			t.Fatalf("%s gave %v", output, err)
		}
		contains(t, err.Error(), output, "profile bwrap", `set agents.sandbox to "off"`)
	}
}

func TestBadReports(t *testing.T) {
	for _, report := range []string{
		``, `null`, `[]`, `{"outcome":"done"}`, `{"outcome":"done","summary":" "}`, `{"outcome":"approved","summary":"x"}`,
		`{"outcome":"done","summary":"x","findings":[{"severity":"nit","text":"x"}]}`, `{"outcome":"done","summary":"x","findings":"none"}`,
	} {
		if _, err := parseReport([]byte(report)); kindOf(err) != BadReport {
			t.Errorf("%s gave %v", report, err)
		}
	}
}

func TestHugeStreamsTakeLittleMemory(t *testing.T) {
	words := strings.Repeat("x", 32<<10)
	for _, chunk := range [][]byte{[]byte(words), []byte(`{"type":"user","message":{"content":[{"type":"tool_result","content":"` + words + `"}]}}` + "\n")} {
		s := newStream(Request{}, runners()["claude"], nil)
		for range 100 << 20 / len(chunk) {
			_, _ = s.Write(chunk)
		}
		_, _ = s.Write([]byte("\n" + `{"type":"result","structured_output":` + goodReport + `}`))
		_, err := s.finish(0, "", nil)
		must(t, err)
		var memory runtime.MemStats
		if runtime.ReadMemStats(&memory); memory.HeapSys > 24<<20 {
			t.Errorf("the heap grew to %d MB", memory.HeapSys>>20)
		}
	}
}

func FuzzStream(f *testing.F) {
	f.Add(`{"type":"result","structured_output":` + goodReport + `}`)
	f.Add(`{"type":"assistant","message":{"content":[{"type":"tool_use","name":"Bash","input":{"timeout":1}}]}}` + "\n" + `{"type":"result","result":"You've hit your limit, resets 4pm (UTC)"}`)
	f.Add(recording(f, "codex/structured-output"))
	f.Add(recording(f, "codex/usage-limit"))
	f.Fuzz(func(t *testing.T, output string) {
		for runner := range runners() {
			result, err := replay(Request{Runner: runner, OnEvent: func(Event) {}}, output, 0)
			if (err == nil) != (result.Report.Summary != "") || (err == nil) != (kindOf(err) == "") {
				t.Errorf("%s must give a report or a Failure: %+v, %v", runner, result, err)
			}
		}
	})
}

func TestAResumedSessionThatStatesOnlyItsTotalIsCountedOnce(t *testing.T) {
	var session string
	for _, total := range []string{"0.25", "0.5", "0.75"} {
		line := `{"type":"result","session_id":"s","total_cost_usd":` + total + `,"structured_output":` + goodReport +
			`,"usage":{"input_tokens":10,"cache_read_input_tokens":90,"output_tokens":5}}`
		result, err := replay(Request{Runner: "claude", Session: session}, line, 0)
		if err != nil || result.USD != 0.25 || result.InputTokens != 100 || result.CachedTokens != 90 {
			t.Errorf("at a total of %s: %+v, %v", total, result, err)
		}
		session = result.Session
	}
}
