package board

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"bureau/pkg/gate"
	"bureau/pkg/merge"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

const (
	maxEvents     = 50
	maxFindings   = 50
	maxTranscript = 32 << 10
	peekTTL       = 5 * time.Minute
)

// prompts finds bureau's own long words to the agent, which would bury the agent's.
var prompts = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^([\d:]{8} prompt:).*\n(    .*\n)*`) })

// detail is a ticket's page.
type detail struct {
	frame
	Card        card
	Description string
	Route       []stop
	Events      []event // newest first
	Earlier     int
	Findings    []finding
	Gate        *gate.Verdict
	Transcript  string

	Open, Held bool
	Switches   []autopilot
	Nonce      string // names the form's act, so that sending it twice writes once
	Did        string
	MaxNote    int
}

// stop is a stage on the ticket's way.
type stop struct{ Name, Tone string }

// event is a record, or a person's comment in the shape of one.
type event struct {
	ticket.Record
	Tone string
}

type finding struct {
	ticket.Finding
	Stage ticket.Stage
	Past  bool // its stage has looked again since
}

var tones = map[ticket.Outcome]string{
	ticket.Finished: "good", ticket.Merged: "good", ticket.Noted: "live",
	ticket.Parked: "you", ticket.Awaiting: "you", ticket.Stopped: "you",
	ticket.Rework: "bad", ticket.Crashed: "bad", ticket.Refused: "bad",
}

// find gives the ticket that a request names. It knows only what a plan has
// shown, so no address can make the board read or change any other ticket.
func (b *Board) find(r *http.Request) (card, error) {
	key, name := r.PathValue("key"), r.URL.Query().Get("repo")
	for _, s := range b.repositories() {
		if name != "" && !strings.EqualFold(name, s.Repo.Name) {
			continue
		}
		if i := slices.IndexFunc(s.plan, func(e ticket.Entry) bool { return strings.EqualFold(e.Key, key) && shown(e) }); i >= 0 {
			return newCard(s.Repo, s.plan[i]), nil
		}
		if d := s.departure(key); d != nil {
			// Its last record came after the last plan that held it.
			return shared(b, fmt.Sprint("ticket ", d.ID, d.at), time.Hour, func(ctx context.Context) (card, error) {
				whole, err := s.Repo.Ticket(ctx, d.ID)
				if err != nil {
					return card{}, err
				}
				return newCard(s.Repo, ticket.Entry{Snapshot: whole, Step: ticket.Next(whole, time.Now())}), nil
			})
		}
	}
	return card{}, refusal{http.StatusNotFound, text.Line(key, 40) + " is not on the board. It shows the tickets that bureau is working on, and the last few that merged."}
}

func (b *Board) detail(w http.ResponseWriter, r *http.Request) error {
	c, err := b.find(r)
	if err != nil {
		return err
	}
	s := c.entry.Snapshot
	d := &detail{
		frame: b.frame(c.Ticket + " " + c.Title), Description: text.Head(words(s.Description), ticket.MaxSummary),
		Route: route(c), Findings: findings(s.Round), Switches: switches(c),
		Open: !s.State.Closed() && c.Action != ticket.Ignore, Held: s.Has(ticket.NeedsHuman) || s.Stopped(),
		Nonce: rand.Text(), Did: confirmations[r.URL.Query().Get("did")], MaxNote: maxNote,
	}
	d.Events, d.Earlier = timeline(s)
	runs, err := c.Repo.Live.List()
	d.note("The list of running stages", err)
	d.Card = c.among(runs)
	tail, err := c.Repo.Journal.Tail(c.Ticket, maxTranscript)
	d.Transcript = prompts().ReplaceAllString(tail, "$1 (see `bureau logs`)\n")
	d.note("The transcript", err)
	d.Gate, err = b.verdict(c)
	d.note("The pull request", err)
	render(w, http.StatusOK, "detail", d)
	return nil
}

func route(c card) (stops []stop) {
	tone := "good"
	for _, row := range ticket.Stages {
		switch {
		case row.Stage == c.column() && !c.Done:
			stops, tone = append(stops, stop{headings[row.Stage], "here"}), "idle"
		case row.State != "" && (row.Stage == ticket.Merge || c.entry.On(row.Stage)):
			stops = append(stops, stop{headings[row.Stage], tone})
		}
	}
	return stops
}

func timeline(s *ticket.Snapshot) (events []event, earlier int) {
	for _, r := range s.Records[max(0, len(s.Records)-maxEvents):] {
		events = append(events, event{r, tones[r.Outcome]})
	}
	for _, c := range s.Feedback[max(0, len(s.Feedback)-maxEvents):] {
		said := ticket.Record{ID: c.ID, At: c.At, Title: c.Author.Name + " commented", Summary: text.Head(words(c.Body), ticket.MaxSummary)}
		events = append(events, event{said, tones[ticket.Noted]})
	}
	slices.SortStableFunc(events, func(a, b event) int { return a.At.Compare(b.At) })
	slices.Reverse(events)
	events = events[:min(len(events), maxEvents)]
	return events, len(s.Records) + len(s.Feedback) - len(events)
}

func findings(records ticket.Records) (all []finding) {
	lookedAgain := map[ticket.Stage]bool{}
	for _, r := range slices.Backward(records) {
		for _, f := range r.Findings[:min(len(r.Findings), maxFindings-len(all))] {
			all = append(all, finding{f, r.Stage, lookedAgain[r.Stage]})
		}
		if r.Outcome == ticket.Finished || r.Outcome == ticket.Rework {
			lookedAgain[r.Stage] = true
		}
	}
	return all
}

// verdict is the gate's checklist: as the merge recorded it, as the dispatcher
// last heard it, or from one look of the board's own. It is nil before the gate.
func (b *Board) verdict(c card) (*gate.Verdict, error) {
	s := c.entry.Snapshot
	if merged := s.Round.Last(ticket.Is(ticket.Merged)); merged.Outcome != "" {
		passed := &gate.Verdict{Decision: gate.Merge}
		for line := range strings.Lines(merged.Summary) {
			if name, ok := strings.CutPrefix(line, "✓ "); ok {
				passed.Checklist = append(passed.Checklist, gate.Item{Name: name, Decision: gate.Merge})
			}
		}
		return passed, nil
	}
	b.mu.Lock()
	heard := b.verdicts[s.ID]
	b.mu.Unlock()
	if heard != nil || !s.AtGate() {
		return heard, nil
	}
	return shared(b, fmt.Sprint("gate ", s.ID, s.Visit, len(s.Records)), peekTTL, func(ctx context.Context) (*gate.Verdict, error) {
		news, err := merge.Inspect(ctx, c.Repo, s)
		return news.Gate, err
	})
}
