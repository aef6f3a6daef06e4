package journal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

var noon = time.Date(2026, 5, 11, 12, 0, 0, 0, time.UTC)

func must(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestBashFormats(t *testing.T) {
	j := Open(t.TempDir())
	must(t, j.prepare(), os.WriteFile(filepath.Join(j.dir, eventsFile), []byte(`{"torn`), 0o644),
		j.Log(Event{Time: noon, Kind: StageEnd, Stage: ticket.Build, Issue: "EXP-1"}),
		j.Escalate(Event{Time: noon, Stage: ticket.Build, Issue: "EXP-1", Reason: "a \"b\"\n\tc"}))
	for name, want := range map[string]string{
		".gitignore":      "*\n",
		"escalations.log": "2026-05-11T12:00:00Z\tESCALATED\tEXP-1\timplement\tcycle=0\treason=\"a 'b' c\"\tpr=0\tbranch=-\n",
		eventsFile: `{"torn
{"ts":"2026-05-11T12:00:00Z","event":"stage_end","mode":"all","issue":"EXP-1","stage":"implement-pipeline.sh","exit_code":0,"class":"ok","duration_s":0}
{"ts":"2026-05-11T12:00:00Z","event":"escalation","issue":"EXP-1","reason":"a \"b\" c","stage":"implement","cycle":0}
`} {
		if got, _ := os.ReadFile(filepath.Join(j.dir, name)); string(got) != want {
			t.Errorf("%s: %s", name, got)
		}
	}
	if s, err := j.Stats(time.Time{}, time.Time{}, Filter{}); s.Parked != 1 {
		t.Error(s, err)
	}
}

func TestStatsAcrossRotation(t *testing.T) {
	j := Open(t.TempDir())
	j.rotateAt = 500
	end := func(hours time.Duration, issue, outcome string, usd float64, tags ...string) error {
		return j.Log(Event{Time: noon.Add(hours * time.Hour), Kind: StageEnd, Stage: ticket.Build, Issue: issue, Outcome: outcome, CostUSD: usd, Duration: time.Minute, Tags: tags})
	}
	must(t, end(-48, "A-1", "done", 4), end(0, "A-1", Rework, 1), end(1, "A-2", Parked, 2, "ui"),
		j.Escalate(Event{Time: noon.Add(time.Hour), Issue: "A-2"}), end(48, "A-1", Merged, 0))
	s, err := j.Stats(noon, time.Time{}, Filter{})
	got := fmt.Sprint(s.Merged, s.Parked, s.Reworked, s.ParkRate, s.LeadTime.P90, s.CostUSD, s.PerMergedUSD, s.Stages, len(s.Days), s.Days[0].Parked, err)
	if got != "1 1 1 0.5 345660 3 5 [{build 3 {60 60} 3 {0 0 0}}] 3 1 <nil>" || sizeOf(filepath.Join(j.dir, eventsFile+older)) == 0 {
		t.Error(got)
	}
	if s, _ := j.Stats(noon, time.Time{}, Filter{Tag: "UI"}); s.CostUSD != 2 {
		t.Error(s)
	}
}

func TestTranscriptIsRedactedBoundedAndPruned(t *testing.T) {
	j, secret := Open(t.TempDir()), text.NewSecret("open-sesame-42").Reveal()
	run := j.Transcript("EXP-1", ticket.Build)
	for _, c := range secret + "\n" {
		fmt.Fprintf(run, "%c", c)
	}
	fmt.Fprintln(run, strings.Repeat("x", maxLine-11)+secret)
	run.written = maxHead
	fmt.Fprint(run, strings.Repeat("noise\n", maxTail/3))
	run.Say("agent", "last words")
	run.Close()
	var out strings.Builder
	must(t, j.Show(t.Context(), "exp-1", &out, false), j.Prune())
	tail, _ := j.Tail("EXP-1", 11)
	if got := out.String(); strings.Contains(got, "open-") || !strings.Contains(got, "[redacted]") || len(got) > 2*maxTail || tail != "last words\n" {
		t.Fatalf("%d bytes, ending %q", len(got), tail)
	}
	must(t, os.Chtimes(run.file.Name(), noon, time.Now().Add(-2*keepFor)), os.Remove(filepath.Join(j.dir, ".pruned")), j.Prune())
	if err := j.Show(t.Context(), "EXP-1", &out, false); !errors.Is(err, ErrNoTranscript) {
		t.Fatal(err)
	}
}

type writerFunc func(string)

func (f writerFunc) Write(p []byte) (int, error) { f(string(p)); return len(p), nil }

func TestShowFollowsIntoANewRun(t *testing.T) {
	j, seen := Open(t.TempDir()), ""
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	j.Transcript("EXP-1", ticket.Spec).Close()
	must(t, j.Show(ctx, "EXP-1", writerFunc(func(s string) {
		if seen += s; seen == s {
			j.Transcript("EXP-1", ticket.QA).Close()
		} else {
			cancel()
		}
	}), true))
	if strings.Count(seen, "EXP-1 spec") != 1 || !strings.Contains(seen, "EXP-1 qa") {
		t.Fatal(seen)
	}
}

func TestLiveRuns(t *testing.T) {
	live := Live(t.TempDir())
	first, err1 := live.Start(Run{Ticket: "A-1"})
	second, err2 := live.Start(Run{Ticket: "A-2"})
	must(t, err1, err2)
	defer second.End()
	second.Update(1, "testing")
	must(t, first.lock.Close()) // as the kernel does after a kill
	if runs, err := live.List(); len(runs) != 1 || runs[0].Doing != "testing" {
		t.Error(runs, err)
	}
	poked := make(chan os.Signal, 1)
	signal.Notify(poked, syscall.SIGUSR1)
	defer signal.Stop(poked)
	must(t, live.Poke("A-2"))
	<-poked
}

func BenchmarkStatsOverAYear(b *testing.B) {
	j := Open(b.TempDir())
	var lines []byte
	for i := range 200_000 {
		lines = fmt.Appendf(lines, `{"ts":%q,"event":"stage_end","mode":"all","issue":"EXP-%d","branch":"feat/123-confirm-log-out","cost_usd":0.42,"input_tokens":9000,"output_tokens":700,"outcome":"done","stage":"qa-pipeline.sh","exit_code":0,"class":"ok","duration_s":%d}`+"\n",
			noon.Add(time.Duration(i)*157*time.Second).Format(time.RFC3339), i/20, i%900)
	}
	must(b, j.prepare(), os.WriteFile(filepath.Join(j.dir, eventsFile), lines, 0o644))
	for b.Loop() {
		if s, err := j.Stats(time.Time{}, time.Time{}, Filter{}); len(s.Tickets) != 10_000 {
			b.Fatal(len(s.Tickets), err)
		}
	}
}

func TestStatsSumTokensOfOldAndNewEvents(t *testing.T) {
	j := Open(t.TempDir())
	old := `{"ts":"2026-05-11T12:00:00Z","event":"stage_end","issue":"A-1","stage":"implement-pipeline.sh","input_tokens":100,"output_tokens":10}`
	err := errors.Join(j.append(eventsFile, old), j.Log(Event{Kind: StageEnd, Issue: "A-1", Stage: "build", Tokens: Tokens{50, 40, 5}}))
	s, statsErr := j.Stats(time.Time{}, time.Time{}, Filter{})
	if err := errors.Join(err, statsErr); err != nil {
		t.Fatal(err)
	}
	if want := (Tokens{150, 40, 15}); s.Tokens != want || s.Stages[0].Tokens != want || s.Tickets[0].Tokens != want {
		t.Errorf("%+v", s)
	}
}
