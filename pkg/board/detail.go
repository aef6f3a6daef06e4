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
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

const (
	maxEvents     = 50
	maxFindings   = 50
	maxTranscript = 32 << 10
)

// prompts matches bureau's prompts in a transcript, which are long enough to bury the agent's words.
var prompts = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^([\d:]{8} prompt:).*\n(    .*\n)*`) })

// detail is a ticket's page.
type detail struct {
	frame
	Card        card
	Description string
	Route       []routeStage
	Events      []event // newest first
	Earlier     int     // events that are left out
	Findings    []ticket.StageFinding
	Gate        *gate.Verdict
	Transcript  string

	Open     bool // it can be steered
	Held     bool // it is parked or stopped
	Switches []autopilot
	Nonce    string // names the form's act, so that sending it twice writes once
	Plan     string // the digest of the plan that waits for approval
	Did      string // confirms the action that led here
}

// routeStage is a stage in the page's picture of the route.
type routeStage struct{ Name, Tone string }

// event is a record, or a person's comment in the shape of one.
type event struct {
	ticket.Record
	Tone string
}

// tones are the CSS classes that colour records.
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
		if name != "" && !strings.EqualFold(name, s.repo.Name) {
			continue
		}
		if i := slices.IndexFunc(s.plan, func(e ticket.Entry) bool { return strings.EqualFold(e.Key, key) && isVisible(e) }); i >= 0 {
			return newCard(s.repo, s.plan[i]), nil
		}
		if former := s.findFormer(key); former != nil {
			// No plan has its last record, so it is read once more.
			return cached(b, fmt.Sprint("ticket ", former.ID, former.leftAt), time.Hour, func(ctx context.Context) (card, error) {
				whole, err := s.repo.Ticket(ctx, former.ID)
				if err != nil {
					return card{}, err
				}
				return newCard(s.repo, ticket.Entry{Snapshot: whole, Step: ticket.Next(whole, time.Now())}), nil
			})
		}
	}
	return card{}, requestError{http.StatusNotFound, text.Line(key, 40) + " is not on the board. It shows the tickets that bureau is working on, and the last few that merged."}
}

func (b *Board) detail(w http.ResponseWriter, r *http.Request) error {
	c, err := b.find(r)
	if err != nil {
		return err
	}
	s := c.entry.Snapshot
	findings := s.RoundFindings()
	d := &detail{
		frame: b.frame(c.Ticket + " " + isolated(c.Title)), Description: text.Head(clean(s.Description), ticket.MaxSummary),
		Route: route(c), Findings: findings[:min(len(findings), maxFindings)], Switches: switches(c),
		Open: !s.State.Closed() && c.Action != ticket.Ignore, Held: s.Has(ticket.NeedsHuman) || s.Stopped(),
		Plan:  s.PlanRequest().As[ticket.PlanVersion]().Digest,
		Nonce: rand.Text(), Did: confirmations[r.URL.Query().Get("did")],
	}
	d.Events, d.Earlier = timeline(s)
	runs, err := c.Repo.Live.List()
	d.warnUnread("The list of running stages", err)
	d.Card = c.withRun(runs)
	tail, err := c.Repo.Journal.Tail(c.Ticket, maxTranscript)
	d.Transcript = prompts().ReplaceAllString(tail, "$1 (see `bureau logs`)\n")
	d.warnUnread("The transcript", err)
	d.Gate, err = b.verdict(c)
	d.warnUnread("The pull request", err)
	render(w, http.StatusOK, d.page())
	return nil
}

func route(c card) (stages []routeStage) {
	tone := "good"
	for _, row := range ticket.Stages {
		switch {
		case row.Stage == c.column() && !c.Done:
			stages, tone = append(stages, routeStage{row.Title, "here"}), "idle"
		case row.State != "" && (row.Stage == ticket.Merge || c.entry.Shows(row.Stage)):
			stages = append(stages, routeStage{row.Title, tone})
		}
	}
	return stages
}

// timeline gives the newest records and comments, and counts the rest.
func timeline(s *ticket.Snapshot) (events []event, earlier int) {
	for _, r := range s.Records[max(0, len(s.Records)-maxEvents):] {
		events = append(events, event{r, tones[r.Outcome]})
	}
	for _, c := range s.Feedback[max(0, len(s.Feedback)-maxEvents):] {
		said := ticket.Record{ID: c.ID, At: c.At, Title: c.Author.Name + " commented", Summary: text.Head(clean(c.Body), ticket.MaxSummary)}
		events = append(events, event{said, tones[ticket.Noted]})
	}
	slices.SortStableFunc(events, func(a, b event) int { return a.At.Compare(b.At) })
	slices.Reverse(events)
	events = events[:min(len(events), maxEvents)]
	return events, len(s.Records) + len(s.Feedback) - len(events)
}
