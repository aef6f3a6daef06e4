package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"bureau/pkg/agent"
	"bureau/pkg/exit"
	"bureau/pkg/journal"
	"bureau/pkg/repo"
	"bureau/pkg/stages"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// logger tells of a run: on the terminal, in its transcript, in the list of live runs and in the journal.
type logger struct {
	repo   *repo.Repo
	ledger *ledger
	key    string
	began  time.Time

	mu       sync.Mutex // agents can run side by side
	stage    ticket.Stage
	progress io.Writer
	shown    time.Time

	// From begin to end.
	transcript *journal.Transcript
	live       *journal.Handle
}

func newLogger(r *repo.Repo, pick Pick, spend *ledger, progress io.Writer) *logger {
	return &logger{repo: r, ledger: spend, key: pick.Key, stage: pick.Stage, began: time.Now(), progress: progress}
}

// begin opens the transcript of a stage's work.
func (l *logger) begin(s *ticket.Snapshot) (err error) {
	l.live, err = l.repo.Live.Start(journal.Run{Ticket: s.Key, Stage: l.stage})
	if err != nil {
		return err
	}
	l.key, l.transcript = s.Key, l.repo.Journal.Transcript(s.Key, l.stage)
	l.warn(l.repo.Journal.Log(l.event(s, journal.StageStart)))
	l.say("started")
	return nil
}

// end closes what begin opened. The record is zero if none was posted.
func (l *logger) end(s *ticket.Snapshot, posted ticket.Record, err error) {
	if !posted.Exists() && err != nil {
		posted.Title = text.Line(err.Error(), 300)
	}
	l.transcript.Say("end", stages.Describe(ticket.Record{Title: posted.Title, Summary: posted.Summary, Findings: posted.Findings}))
	l.journalEnd(s, posted, exit.Of(err))
	l.transcript.Close()
	l.live.End()
}

// recordWithoutWork journals a record that no stage's work ends with, such as
// a merge by hand or a crash found later.
func (l *logger) recordWithoutWork(s *ticket.Snapshot, posted ticket.Record) {
	if posted.Stage == "" {
		return
	}
	l.standInFor(posted.Stage)
	l.journalEnd(s, posted, exit.For(posted.Fault))
}

// standInFor names the stage whose writes this run makes.
func (l *logger) standInFor(stage ticket.Stage) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stage = stage
}

func (l *logger) journalEnd(s *ticket.Snapshot, posted ticket.Record, code exit.Code) {
	e, used := l.event(s, journal.StageEnd), l.ledger.spentByRun()
	e.Code, e.Duration = code, time.Since(l.began)
	e.Outcome, e.Reason = string(posted.Outcome), posted.Title
	e.CostUSD, e.Tokens = l.ledger.takeUnlogged(), used.tokens
	if posted.Outcome != ticket.Merged {
		l.warn(l.repo.Journal.Log(e))
		return
	}
	e.Proof, e.Title, e.Began, e.TotalUSD = s.Proof().Verdict, s.Title, s.Began(), s.Records.USD()
	l.warn(l.repo.Journal.LogMerge(s.ID, e))
}

func (l *logger) escalation(s *ticket.Snapshot, park ticket.Record) {
	e := l.event(s, journal.Escalation)
	e.Reason, e.Cycle = park.Title, s.Reworks(park.Stage)
	l.warn(l.repo.Journal.Escalate(e))
}

func (l *logger) event(s *ticket.Snapshot, kind string) journal.Event {
	return journal.Event{Kind: kind, Stage: l.stage, Issue: s.Key, Branch: s.Branch, PR: s.PR, Flight: s.Flight, Tags: l.repo.Tags(s)}
}

// command is the suite's watcher: it shows a command, and gives the place for its output.
func (l *logger) command(command string) io.Writer {
	if isRehearsal := l.transcript == nil; isRehearsal {
		l.say("rehearsing on the base: " + command)
		return io.Discard
	}
	l.say(command)
	l.live.Update(l.ledger.spentByRun().usd, command)
	l.transcript.Say("command", command)
	return l.transcript
}

// agentEvent keeps every event, and shows one on the terminal every few seconds.
func (l *logger) agentEvent(e agent.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if e.Text != "" {
		l.transcript.Say(string(e.Kind), e.Text)
	}
	if showsWork := e.Kind == agent.Said || e.Kind == agent.ToolCall; showsWork && e.Text != "" {
		l.live.Update(l.ledger.spentByRun().usd, e.Text)
		if time.Since(l.shown) > 3*time.Second {
			l.show(e.Text)
		}
	}
}

// warn shows a failure that must not fail the stage.
func (l *logger) warn(err error) {
	if err != nil && !errors.Is(err, context.Canceled) {
		l.say("warning: " + err.Error())
	}
}

// say shows a line of progress.
func (l *logger) say(words string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.show(words)
}

func (l *logger) show(words string) {
	l.shown = time.Now()
	seconds, usd := int(time.Since(l.began).Seconds()), l.ledger.spentByRun().usd
	fmt.Fprintf(l.progress, "%-8s %-11s %2d:%02d  $%.2f  %s\n", l.key, l.stage, seconds/60, seconds%60, usd, text.Line(text.Redact(words), 160))
}
