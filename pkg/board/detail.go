package board

import (
	"net/http"
	"slices"
	"strings"

	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

const (
	maxEvents   = 50
	maxFindings = 50
)

// detail is a ticket's page.
type detail struct {
	frame
	Card        card
	Description string
	Route       []routeStage
	Events      []event // newest first
	SubIssues   []ticket.Link
	Earlier     int // events that are left out
	Findings    []ticket.StageFinding
	Gate        reading
	Transcript  transcript
}

// event is a record, or a person's comment in the shape of one.
type event struct {
	ticket.Record
	Tone string
}

// tones are the CSS classes that colour records.
var tones = map[ticket.Outcome]string{
	ticket.Finished: "good", ticket.Merged: "good", ticket.Concluded: "good", ticket.Noted: "live",
	ticket.Parked: "you", ticket.Awaiting: "you", ticket.Stopped: "you",
	ticket.Rework: "bad", ticket.Crashed: "bad", ticket.Refused: "bad",
}

// find gives the ticket that a request names. It knows only what a plan or the
// journal has shown, so no address can make the board read or change any other ticket.
func (b *Board) find(r *http.Request) (card, error) {
	key, name := r.PathValue("key"), r.URL.Query().Get("repo")
	for _, s := range b.repositories() {
		if name != "" && !strings.EqualFold(name, s.repo.Name) {
			continue
		}
		if e, ok := s.entry(key); ok && isVisible(e) {
			return newCard(s.repo, e), nil
		}
		if c, ok := b.findClosed(s, key); ok {
			return c, nil
		}
	}
	return card{}, requestError{http.StatusNotFound, text.Line(key, 40) + " is not on the board. It shows the tickets that bureau is working on, and those that closed in the last 90 days."}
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
		Findings: findings[:min(len(findings), maxFindings)],
	}
	d.Receipt = b.takeReceipt(r)
	d.Events, d.Earlier = timeline(s)
	d.SubIssues = b.subIssues(c)
	runs, err := c.Repo.Live.List()
	d.warnUnread("The list of running stages", err)
	d.Card = c.withRun(runs)
	d.Route = route(d.Card)
	d.warnUnread("The ticket", c.unread)
	if c.closing != nil && c.unread == nil {
		d.ReadAt = s.Stamp.At
	}
	d.Transcript, err = readTranscript(c)
	d.warnUnread("The transcript", err)
	d.Gate = b.verdict(c)
	d.warnUnread("The pull request", d.Gate.err)
	render(w, http.StatusOK, d.page())
	return nil
}

// subIssues takes each state from the sub-issue's own card, since its parent may have been read before it moved.
func (b *Board) subIssues(parent card) []ticket.Link {
	subs := parent.entry.SubIssues()
	for _, s := range b.repositories() {
		for i, sub := range subs {
			if e, ok := s.entry(sub.Key); ok && e.ID == sub.ID {
				subs[i].State = e.State
			}
		}
	}
	return subs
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
