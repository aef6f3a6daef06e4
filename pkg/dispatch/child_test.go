package dispatch

import (
	"encoding/json"
	"errors"
	"testing"

	"bureau/pkg/exit"
	"bureau/pkg/fault"
	"bureau/pkg/runner"
	"bureau/pkg/ticket"
)

var buildPick = runner.Pick{Key: "EXP-1", Stage: ticket.Build}

func TestAChildsAnswerReachesItsParent(t *testing.T) {
	for _, c := range []struct {
		err, stopped error
		kind         fault.Kind
		reason       string
	}{
		{nil, nil, fault.None, "build of EXP-1 ended with no error"},
		{errors.New("EXP-1: two\nlines"), nil, fault.Crash, "EXP-1: two\nlines"},
		{&fault.Wait{Ticket: "EXP-1", Reason: "CI runs"}, nil, fault.Waiting, "CI runs"},
		{fault.Waiting.Errorf("EXP-1: text is never trimmed"), nil, fault.Waiting, "EXP-1: text is never trimmed"},
		{errGitHub, fault.Terminated.Errorf("stopped"), fault.Terminated, "GitHub is down"},
	} {
		answer, err := json.Marshal(resultOf(c.err, c.stopped))
		if err != nil {
			t.Fatal(err)
		}
		// The exit code is wrong on purpose: the answer decides.
		if got := parseResult(buildPick, answer, exit.NoPR); got.Kind != c.kind || got.Reason != c.reason {
			t.Errorf("%v: got %+v", c.err, got)
		}
	}
}

func TestAChildWithNoAnswerIsJudgedByItsCode(t *testing.T) {
	want := Result{Kind: fault.BadConfig, Reason: "build of EXP-1 ended with a fault in the set-up", unanswered: true}
	for _, answer := range []string{"", "{}", `{"kind":"ok"`} {
		if got := parseResult(buildPick, []byte(answer), exit.BadConfig); got != want {
			t.Errorf("%q: got %+v", answer, got)
		}
	}
}
