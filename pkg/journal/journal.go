// Package journal is the local account of what bureau did. Nothing that
// decides a ticket's fate reads it, so deleting it loses only history.
//
// Under the checkout's logs/ it keeps events.jsonl and escalations.log, in
// bash Bureau's formats because people's monitors read them, and a transcript
// of each run. Stats sums the events. Everything is redacted and bounded, and
// any number of processes may write at once.
//
// Live, under $BUREAU_HOME, lists the runs that are going on now.
package journal

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"bureau/pkg/exit"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// The kinds of event that bash Bureau also writes.
const (
	StageStart = "stage_start"
	StageEnd   = "stage_end"
	Escalation = "escalation"
)

// Closed is the kind of event for a ticket that closed where no stage of this checkout saw it.
const Closed = "ticket_closed"

// The outcomes that Stats counts. Others, such as done, partial and crashed,
// are only recorded.
const (
	Merged = "merged"
	Parked = "parked"
	Rework = "rework"
)

// Event is a line of events.jsonl.
type Event struct {
	Time     time.Time     `json:"-"` // now, if zero
	Kind     string        `json:"event"`
	Mode     string        `json:"mode,omitempty"` // "all" for a stage, if empty
	Stage    ticket.Stage  `json:"-"`
	Issue    string        `json:"issue,omitempty"`
	Branch   string        `json:"branch,omitempty"`
	Code     exit.Code     `json:"-"` // of a StageEnd
	Duration time.Duration `json:"-"` // of a StageEnd
	Cycle    int           `json:"-"` // of an Escalation
	Tokens   Tokens        `json:"-"` // of a StageEnd

	CostUSD float64  `json:"cost_usd,omitempty"`
	Outcome string   `json:"outcome,omitempty"`
	PR      int      `json:"pr,omitempty"`
	Flight  string   `json:"flight,omitempty"`
	Tags    []string `json:"tags,omitempty"`
	Reason  string   `json:"reason,omitempty"`

	Proof ticket.Verdict `json:"proof,omitempty"` // of a merge

	// A merge and a Closed event say enough of the ticket to show it once it has left the board.
	Title    string    `json:"title,omitempty"`
	State    string    `json:"state,omitempty"`
	Began    time.Time `json:"began,omitzero"`      // its first record, on any machine
	TotalUSD float64   `json:"total_usd,omitempty"` // its spend on every machine
}

// Journal is the logs/ folder of one checkout.
type Journal struct {
	dir      string
	rotateAt int64
}

const (
	eventsFile   = "events.jsonl"
	older        = ".1" // the one earlier generation of a log
	scriptSuffix = "-pipeline.sh"
)

// Open does no I/O.
func Open(root string) *Journal {
	// A generation holds about 300,000 events, more than a busy year.
	return &Journal{filepath.Join(root, "logs"), 64 << 20}
}

// Log appends an event.
func (j *Journal) Log(e Event) error {
	e = e.normalized()
	line := struct {
		TS string `json:"ts"`
		Event
		*Tokens             // nil unless an agent ran
		Stage    string     `json:"stage,omitempty"`
		Code     *exit.Code `json:"exit_code,omitempty"` // pointers, since these zeros are kept
		Class    string     `json:"class,omitempty"`
		Duration *int       `json:"duration_s,omitempty"`
		Cycle    *int       `json:"cycle,omitempty"`
	}{TS: e.Time.Format(time.RFC3339), Event: e, Stage: logName(e.Stage)}
	if e.Kind == Escalation {
		line.Cycle = &e.Cycle
	} else if e.Stage != "" {
		line.Stage += scriptSuffix
		line.Mode = cmp.Or(e.Mode, "all")
	}
	if e.Tokens != (Tokens{}) {
		line.Tokens = &e.Tokens
	}
	if e.Kind == StageEnd {
		line.Code, line.Class, line.Duration = &e.Code, e.Code.Class(), new(int(e.Duration.Round(time.Second).Seconds()))
	}
	data, err := json.Marshal(line)
	if err != nil {
		return err
	}
	return j.append(eventsFile, text.Redact(string(data)))
}

// Escalate records a park in both logs. Call it once the label is on.
func (j *Journal) Escalate(e Event) error {
	e = e.normalized()
	e.Kind = Escalation
	if err := j.Log(e); err != nil {
		return err
	}
	return j.append("escalations.log", fmt.Sprintf("%s\tESCALATED\t%s\t%s\tcycle=%d\treason=\"%s\"\tpr=%d\tbranch=%s",
		e.Time.Format(time.RFC3339), e.Issue, cmp.Or(logName(e.Stage), "-"), e.Cycle,
		strings.ReplaceAll(e.Reason, `"`, "'"), e.PR, cmp.Or(e.Branch, "-")))
}

func (e Event) normalized() Event {
	if e.Time.IsZero() {
		e.Time = time.Now()
	}
	e.Time, e.Began = e.Time.UTC(), e.Began.UTC().Truncate(time.Second)
	e.Title, e.State = oneLine(e.Title), oneLine(e.State)
	e.Issue, e.Branch, e.Reason = oneLine(e.Issue), oneLine(e.Branch), oneLine(e.Reason)
	return e
}

func clean(s string) string   { return text.Redact(text.Plain(s)) }
func oneLine(s string) string { return text.Line(clean(s), 500) }

// logName is the stage as the logs spell it.
func logName(stage ticket.Stage) string { return cmp.Or(stage.Info().LogName, string(stage)) }

// stageOf reads a stage back from its name in a log.
func stageOf(script string) ticket.Stage {
	name := strings.TrimSuffix(script, scriptSuffix)
	for _, row := range ticket.Stages {
		if name != "" && row.LogName == name {
			return row.Stage
		}
	}
	return ticket.Stage(name)
}

func (j *Journal) append(name, line string) error {
	if err := j.prepare(); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(j.dir, ".lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()

	path := filepath.Join(j.dir, name)
	size := sizeOf(path)
	if size >= j.rotateAt {
		if err := os.Rename(path, path+older); err != nil {
			return err
		}
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	// A line torn by a kill or a full disk must not swallow this one.
	var last [1]byte
	if n, _ := file.ReadAt(last[:], size-1); n == 1 && last[0] != '\n' {
		line = "\n" + line
	}
	_, err = file.WriteString(line + "\n")
	return cmp.Or(err, file.Close())
}

// prepare makes logs/, which ignores itself so that git status stays clean.
func (j *Journal) prepare() error {
	ignore := filepath.Join(j.dir, ".gitignore")
	if sizeOf(ignore) > 0 {
		return nil
	}
	if err := os.MkdirAll(j.dir, 0o755); err != nil {
		return err
	}
	return os.WriteFile(ignore, []byte("*\n"), 0o644)
}

// sizeOf is 0 for a file that is not there.
func sizeOf(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}
