package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"bureau/pkg/agent"
	"bureau/pkg/fault"
	"bureau/pkg/flight"
	"bureau/pkg/repo"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// task is one agent run. What is left empty is the stage's own.
type task struct {
	role     string // the prompt file
	message  string
	runner   string
	model    string
	persona  string
	readOnly bool
	web      bool
	noTools  bool

	conversation string // the name under which it is remembered
	resume       string // what to say in that conversation, if it still exists, in place of message
	parent       string // another conversation to resume, in place of its own
	peers        int    // runs that share the budget with this one, and cannot take follow-ups
}

func (r *run) request(t task) (agent.Request, error) {
	runner, model := r.Repo.Config.Agent(r.stage)
	req := repo.AgentRequest(r.Repo.Config, cmp.Or(t.runner, runner))
	req.Box, req.Prompt, req.Fresh = r.box, t.message, t.message
	req.ReadOnly, req.Web, req.NoTools = t.readOnly || stageOf(r.stage).may == nil, t.web, t.noTools

	var persona flight.Persona
	if t.persona != "" {
		flights, _ := r.Repo.Flights()
		persona, _ = flights.Persona(t.persona)
		req.Tools, req.DisallowedTools, req.MaxTurns = persona.Tools, persona.DisallowedTools, persona.MaxTurns
	}
	req.Model = t.model
	switch {
	case t.runner != "": // the task chose both
	case runner == agent.DefaultRunner: // whose models flights and tickets name
		req.Model = cmp.Or(r.askedModel(), t.model, r.flight().Model, persona.Model, model)
	default:
		req.Model = model
	}
	if t.resume != "" {
		if req.Session = r.recall().Sessions[cmp.Or(t.parent, t.conversation)+"/"+req.Runner]; req.Session != "" {
			req.Prompt = t.resume
		}
	}
	var err error
	req.Rules, err = r.rules(cmp.Or(t.role, string(r.stage)), persona.Prompt)
	return req, err
}

// askedModel is the model that the description names, if the operator allows it.
func (r *run) askedModel() string {
	asked := flight.ModelTag(r.s.Description)
	if i := slices.IndexFunc(r.Repo.Config.Agents.AllowedModels, func(m string) bool { return strings.EqualFold(m, asked) }); i >= 0 {
		return r.Repo.Config.Agents.AllowedModels[i]
	}
	if asked != "" {
		r.say(fmt.Sprintf("the ticket asks for the model %q, which is not in agents.allowed_models", asked))
	}
	return ""
}

// flight is the ticket's flight, or an empty one.
func (r *run) flight() *flight.Flight {
	if f := r.Repo.Flight(r.s.Flight); f != nil {
		return f
	}
	return &flight.Flight{}
}

var errFollowUp = errors.New("a follow-up came")

// ask runs the agent. A follow-up interrupts it, and is then said in the same conversation.
func (r *run) ask(ctx context.Context, t task) (ticket.Report, error) {
	if t.conversation == "" {
		t.conversation = string(r.stage)
		// After a stop or an outage, the agent goes on from where it was.
		if latest := r.s.Latest(); latest.Stage == r.stage && latest.Outcome == ticket.Interrupted && t.resume == "" {
			t.resume = "Your last run was interrupted, and its edits were kept. Carry on. This is how things stand now.\n\n" + t.message
		}
	}
	for {
		req, err := r.request(t)
		if err != nil {
			return ticket.Report{}, err
		}
		running, interrupt := context.WithCancelCause(ctx)
		news := make(chan ticket.Records, 1)
		go func() { news <- r.awaitFollowUps(running, t, interrupt) }()
		report, err := r.launch(running, t, req)
		interrupt(nil)
		notes := <-news
		if len(notes) == 0 || err != nil && !errors.Is(err, errFollowUp) {
			return report, err
		}
		r.heard = notes[len(notes)-1].At.UnixMilli()
		t.resume = followUps(notes) + "Take this into account, carry on with your stage, and end with the report."
		t.message += followUps(notes)
	}
}

// askAndSave commits the agent's work. Edits that the stage may not make are
// reverted, and the agent gets one turn to say whether its work stands without them.
func (r *run) askAndSave(ctx context.Context, t task, subject string) (report ticket.Report, err error) {
	for first := true; ; first = false {
		if report, err = r.ask(ctx, t); err != nil {
			return report, err
		}
		saved, err := r.save(ctx, subject)
		if !first || len(saved.Dropped) == 0 || errors.Is(err, fault.ErrRefused) {
			return report, err
		}
		reverted := section("These are not yours to change, and were reverted", text.Head(strings.Join(saved.Dropped, "\n"), 2000)) +
			"Your other edits are kept. Leave these files as they are now, and give your whole report again, as it stands without them.\n"
		t.resume, t.message = reverted, t.message+reverted
	}
}

func (r *run) awaitFollowUps(ctx context.Context, t task, interrupt context.CancelCauseFunc) ticket.Records {
	for t.peers == 0 && !t.noTools {
		select {
		case <-ctx.Done():
			return nil
		case notes := <-r.followUps:
			if notes = notes.Where(func(n ticket.Record) bool { return n.At.UnixMilli() > r.heard }); len(notes) > 0 {
				interrupt(errFollowUp)
				return notes
			}
		}
	}
	return nil
}

func (r *run) launch(ctx context.Context, t task, req agent.Request) (ticket.Report, error) {
	r.mu.Lock()
	left := (r.budget.usd - r.spent.USD) / float64(max(t.peers, 1))
	r.mu.Unlock()
	if left <= 0 {
		return ticket.Report{}, r.meter(ctx, req.Runner, agent.Result{}, &agent.Failure{Kind: agent.Budget})
	}
	if !math.IsInf(left, 1) {
		req.BudgetUSD = left
	}
	var charged float64
	var remembered time.Time
	req.OnEvent = func(e agent.Event) {
		unrecorded, unlogged := r.charge(e.USD-charged, e)
		// If this process is killed, the memo is all that knows the conversation and the spend.
		if charged = e.USD; e.Kind == agent.Started || time.Since(remembered) > 5*time.Second {
			remembered = time.Now()
			r.remember(func(m *memo) {
				if m.USD, m.Unlogged = unrecorded, unlogged; m.Sessions == nil {
					m.Sessions = map[string]string{}
				}
				if e.Kind == agent.Started {
					m.Sessions[t.conversation+"/"+req.Runner] = e.Session
				}
			})
		}
	}
	r.transcript.Say("prompt", req.Prompt)
	result, err := agent.Run(ctx, req)
	r.charge(result.USD-charged, agent.Event{})
	r.mu.Lock()
	r.asked = true
	r.spent.InputTokens += result.InputTokens
	r.spent.OutputTokens += result.OutputTokens
	r.mu.Unlock()
	req.OnEvent(agent.Event{Kind: agent.Started, Session: cmp.Or(result.Session, req.Session), USD: charged})
	return result.Report, r.meter(ctx, req.Runner, result, err)
}

// charge adds to the stage's spend, shows the event, and gives what records and the journal lack.
func (r *run) charge(usd float64, e agent.Event) (unrecorded, unlogged float64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.usd, r.unlogged, r.spent.USD = max(r.usd+usd, 0), max(r.unlogged+usd, 0), max(r.spent.USD+usd, 0)
	if e.Text != "" {
		r.transcript.Say(string(e.Kind), e.Text)
	}
	if e.Kind == agent.Said || e.Kind == agent.ToolCall {
		r.live.Update(r.spent.USD, e.Text)
		if time.Since(r.shown) > 3*time.Second {
			r.show(e.Text, r.spent.USD)
		}
	}
	return r.usd, r.unlogged
}

// recordOf is the record of a report whose outcome is not "done". back is
// where the stage sends rework; without one, only a person can deal with that.
func (r *run) recordOf(report ticket.Report, back ticket.State) ticket.Record {
	record := ticket.Record{Outcome: report.Outcome, Summary: report.Summary, Findings: report.Findings}
	switch {
	case report.Outcome == ticket.Partial:
		record.Title = fmt.Sprintf("The %s stage is not finished", r.stage)
	case report.Outcome == ticket.AsksPerson, back == "":
		record.Title, record.Cause = fmt.Sprintf("The %s stage has a question", r.stage), ticket.Question
		return record.Parked("Answer in a comment.")
	default:
		record.Title, record.To = fmt.Sprintf("The %s stage asks for changes", r.stage), back
	}
	return record
}

// passed is the record of a stage that sends the ticket on.
func (r *run) passed(title string, report ticket.Report) ticket.Record {
	return ticket.Record{
		Outcome: ticket.Finished, To: r.s.After(r.stage, report), Commit: cmp.Or(r.head, r.tips.Head),
		Title: title, Summary: report.Summary, Findings: report.Findings,
	}
}

// strict does not let "done" stand beside a finding that must be fixed.
func strict(report ticket.Report) ticket.Report {
	if report.Outcome == ticket.Finished && slices.ContainsFunc(report.Findings, ticket.Finding.Blocks) {
		report.Outcome = ticket.Rework
	}
	return report
}
