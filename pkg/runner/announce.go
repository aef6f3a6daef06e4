package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"bureau/pkg/alert"
	"bureau/pkg/exit"
	"bureau/pkg/fault"
	"bureau/pkg/journal"
	"bureau/pkg/repo"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// describe is a record in plain words, for alerts and errors.
func describe(record ticket.Record) string {
	parts := []string{record.Title, text.Head(record.Summary, 1500)}
	for _, finding := range record.Findings {
		parts = append(parts, finding.String())
	}
	parts = append(parts, text.Tail(record.Evidence, 1500))
	var b strings.Builder
	for _, part := range parts {
		if part = strings.TrimSpace(part); part != "" {
			b.WriteString(part + "\n")
		}
	}
	return text.Redact(text.Plain(strings.TrimSpace(b.String())))
}

func (r *run) alertFor(record ticket.Record) alert.Alert {
	a := alert.Alert{
		Ticket: r.s.Key, Title: r.s.Title, Stage: string(record.Stage), Fault: record.Fault,
		Reason: describe(record), Remedy: record.Remedy, Links: []string{r.s.URL},
	}
	if r.pr != nil {
		a.Links = append(a.Links, r.pr.URL)
	}
	return a
}

// announce alerts for a record that is not a park. It comes before the record,
// since a repeat is throttled and an omission would be for good.
func (r *run) announce(ctx context.Context, record ticket.Record) {
	a := r.alertFor(record)
	switch {
	case record.Outcome == ticket.Awaiting:
		a.Fault = fault.Waiting
		r.warn(r.Repo.Alerts.Once(ctx, record.ID, a))
	case record.Stage == ticket.Deploy && record.Outcome == ticket.Crashed:
		r.warn(r.Repo.Alerts.Once(ctx, record.ID, a))
	case record.Outcome == ticket.Crashed:
		a.Remedy = "Nothing yet: it is tried again the next time that bureau runs, and parks at the third crash."
		r.warn(r.Repo.Alerts.Send(ctx, a))
	}
}

// announcePark alerts, and notes in the record that it did. Until it has,
// every tick tries again.
func (r *run) announcePark(ctx context.Context, park ticket.Record) error {
	if !r.Repo.Alerts.Enabled() {
		return nil
	}
	delivered, err := r.Repo.Alerts.Deliver(ctx, park.ID, r.alertFor(park))
	if r.warn(err); !delivered {
		return nil
	}
	return r.Repo.Tickets.EditComment(ctx, park.ID, park.MarkAlerted())
}

// ReportOutage alerts once if err is an outage.
func ReportOutage(ctx context.Context, r *repo.Repo, err error) error {
	o := outageOf(err)
	if o == nil {
		return nil
	}
	ctx, cancel := afterwards(ctx)
	defer cancel()
	return r.Alerts.Once(ctx, o.key, alert.Alert{Fault: fault.Of(err), Reason: err.Error(), Remedy: o.remedy})
}

// reportOutage also ends the outages that this run has shown to be over.
func (r *run) reportOutage(ctx context.Context, err error) {
	r.warn(r.Repo.MakeRoom(ctx))
	r.warn(ReportOutage(ctx, r.Repo, err))
	if r.transcript != nil && r.ended.Outcome != "" && outageOf(err) == nil {
		r.over(LinearOutage, GitHubOutage, diskOutage, setupOutage)
	}
}

func (r *run) over(outages ...string) {
	for _, key := range outages {
		r.warn(r.Repo.Alerts.Clear(key))
	}
}

// warn shows a failure that must not fail the stage.
func (r *run) warn(err error) {
	if err != nil && !errors.Is(err, context.Canceled) {
		r.say("warning: " + err.Error())
	}
}

// say shows a line of progress.
func (r *run) say(words string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.show(words, r.spent.USD)
}

func (r *run) show(words string, usd float64) {
	r.shown = time.Now()
	seconds := int(time.Since(r.began).Seconds())
	fmt.Fprintf(r.progress, "%-8s %-11s %2d:%02d  $%.2f  %s\n", r.s.Key, r.stage, seconds/60, seconds%60, usd, text.Line(text.Redact(words), 160))
}

func (r *run) event(kind string) journal.Event {
	return journal.Event{Kind: kind, Stage: r.stage, Issue: r.s.Key, Branch: r.s.Branch, PR: r.s.PR, Flight: r.s.Flight, Tags: r.Repo.Tags(r.s)}
}

func (r *run) log(kind string, err error) {
	e := r.event(kind)
	if kind == journal.StageEnd {
		e.Code, e.Duration = exit.Of(err), time.Since(r.began)
		e.Outcome, e.Reason = string(r.ended.Outcome), r.ended.Title
		e.CostUSD, e.InputTokens, e.OutputTokens = r.unlogged, r.spent.InputTokens, r.spent.OutputTokens
		if r.unlogged > 0 {
			r.remember(func(m *memo) { m.Unlogged = 0 })
		}
		if r.ended.Outcome == "" && err != nil {
			e.Reason = text.Line(err.Error(), 300)
		}
		if r.transcript != nil {
			r.transcript.Say("end", describe(ticket.Record{Title: e.Reason, Summary: r.ended.Summary, Findings: r.ended.Findings}))
		}
	}
	r.warn(r.Repo.Journal.Log(e))
}

// logUnworked journals a record that no stage's work ends with, such as a
// merge by hand or a crash found later.
func (r *run) logUnworked(record ticket.Record) {
	if r.transcript == nil {
		r.stage = record.Stage
		r.log(journal.StageEnd, record.Fault.Errorf("%s", record.Title))
	}
}

func (r *run) escalate(park ticket.Record) {
	e := r.event(journal.Escalation)
	e.Reason, e.Cycle = park.Title, len(r.s.Counted().Where(ticket.By(park.Stage, ticket.Rework)))
	r.warn(r.Repo.Journal.Escalate(e))
}
