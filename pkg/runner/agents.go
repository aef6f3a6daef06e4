package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"bureau/pkg/agent"
	"bureau/pkg/flight"
	"bureau/pkg/journal"
	"bureau/pkg/repo"
	"bureau/pkg/stages"
	"bureau/pkg/ticket"
)

// agents is a stage's stages.Agent. Several of its tasks may run at once.
type agents struct {
	repo   *repo.Repo
	ticket *ticket.Snapshot
	tree   *tree
	budget *budget
	memo   memoFile
	log    *logger

	followUps chan ticket.Records // the watcher's latest reading
	heard     atomic.Int64        // the newest note that an agent was shown, as in a record
	hasRun    atomic.Bool
}

func newAgents(r *repo.Repo, s *ticket.Snapshot, t *tree, b *budget, m memoFile, log *logger) *agents {
	a := &agents{repo: r, ticket: s, tree: t, budget: b, memo: m, log: log, followUps: make(chan ticket.Records, 1)}
	a.heard.Store(newestNote(s))
	return a
}

func newestNote(s *ticket.Snapshot) int64 {
	if note := s.LastNote(); note.Exists() {
		return note.At.UnixMilli()
	}
	return 0
}

func (a *agents) HasRun() bool        { return a.hasRun.Load() }
func (a *agents) LeaveFollowUpsOpen() { a.heard.Store(0) }

// offer replaces the follow-ups that nobody has taken, since the new ones include them.
func (a *agents) offer(notes ticket.Records) {
	select {
	case <-a.followUps:
	default:
	}
	a.followUps <- notes
}

var errFollowUp = errors.New("a follow-up came")

func (a *agents) Ask(ctx context.Context, task stages.Task) (ticket.Report, error) {
	if task.Conversation == "" {
		task.Conversation = string(a.tree.stage)
		// After a stop or an outage, the agent goes on from where it was. A review always starts cold.
		stage := a.tree.stage
		reviews := stage.Info().Approves || stage == ticket.ReviewSpec
		if ticket.By(stage, ticket.Interrupted)(a.ticket.Latest()) && task.Resume == "" && !reviews {
			task.Resume = "Your last run was interrupted, and its edits were kept. Carry on. Whatever follows is new, or has changed."
		}
	}
	for {
		req, err := a.request(task)
		if err == nil {
			err = a.addStandards(ctx, &req)
		}
		if err != nil {
			return ticket.Report{}, err
		}
		running, interrupt := context.WithCancelCause(ctx)
		arrived := make(chan ticket.Records, 1)
		go func() { arrived <- a.awaitFollowUps(running, task, interrupt) }()
		report, err := a.launch(running, task, req)
		interrupt(nil)
		notes := <-arrived
		if failed := err != nil && !errors.Is(err, errFollowUp); failed || len(notes) == 0 {
			return report, err
		}
		a.heard.Store(notes[len(notes)-1].At.UnixMilli())
		task.Resume = stages.FollowUpSection(notes) + "Take this into account, carry on with your stage, and end with the report."
		task.Message += stages.FollowUpSection(notes)
	}
}

func (a *agents) awaitFollowUps(ctx context.Context, task stages.Task, interrupt context.CancelCauseFunc) ticket.Records {
	if task.Peers > 0 || task.NoTools {
		return nil
	}
	for {
		select {
		case <-ctx.Done():
			return nil
		case notes := <-a.followUps:
			if notes = notes.NewerThan(a.heard.Load()); len(notes) > 0 {
				interrupt(errFollowUp)
				return notes
			}
		}
	}
}

// launch runs the agent's CLI once, and counts its cost as it goes.
func (a *agents) launch(ctx context.Context, task stages.Task, req agent.Request) (ticket.Report, error) {
	left := a.budget.left() / float64(max(task.Peers, 1))
	if left <= 0 {
		return ticket.Report{}, a.budget.afterRun(ctx, req.Runner, agent.Result{}, &agent.Failure{Kind: agent.Budget})
	}
	if !math.IsInf(left, 1) {
		req.BudgetUSD = left
	}
	spend := a.budget.ledger
	var charged float64
	var saved time.Time
	var answered bool
	req.OnEvent = func(e agent.Event) {
		spend.charge(usage{usd: e.USD - charged})
		charged = e.USD
		a.log.agentEvent(e)
		answersFirst := !answered && (e.Kind == agent.Said || e.Kind == agent.ToolCall)
		answered = answered || answersFirst
		if e.Kind == agent.Started || answersFirst || time.Since(saved) > 5*time.Second {
			saved = time.Now()
			a.remember(task, req.Runner, e.Session, answered)
			spend.save()
		}
	}
	a.log.transcript.Say("prompt", req.Prompt)
	result, err := agent.Run(ctx, req)
	a.hasRun.Store(true)
	spend.charge(usage{result.USD - charged, journal.Tokens{Input: result.InputTokens, Cached: result.CachedTokens, Output: result.OutputTokens}})
	spend.save()
	session := cmp.Or(result.Session, req.Session)
	if spoilsConversation(err) {
		session = ""
	}
	a.remember(task, req.Runner, session, answered || err == nil)
	return result.Report, a.budget.afterRun(ctx, req.Runner, result, err)
}

func (a *agents) request(task stages.Task) (agent.Request, error) {
	cfg, stage := a.repo.Config, a.tree.stage
	runner, model := cfg.Agent(stage)
	req := repo.AgentRequest(cfg, cmp.Or(task.Runner, runner))
	req.Box, req.Prompt, req.Fresh = a.tree.box, task.Message, task.Message
	req.WritesSpec = stage == ticket.Spec
	req.ReadOnly, req.Web, req.NoTools = task.ReadOnly || stages.Of(stage).MayEdit == nil, task.Web, task.NoTools

	var persona flight.Persona
	if task.Persona != "" {
		flights, _ := a.repo.Flights()
		persona, _ = flights.Persona(task.Persona)
		req.Tools, req.DisallowedTools, req.MaxTurns = persona.Tools, persona.DisallowedTools, persona.MaxTurns
	}
	switch {
	case task.Runner != "": // the task chose both
		req.Model = task.Model
	case runner == agent.DefaultRunner: // whose models flights and tickets name
		req.Model = cmp.Or(a.modelInDescription(), task.Model, flightOf(a.repo, a.ticket).Model, persona.Model, model)
	default:
		req.Model = model
	}
	if !task.NoTools { // a judge has a small model of its own
		req.Effort = cfg.Effort(stage, req.Runner)
	}
	req.Timeout, _ = cfg.Deadlines(stage)
	m, key := a.memo.read(), conversationKey(cmp.Or(task.Parent, task.Conversation), req.Runner)
	if task.Resume != "" && m.Sessions[key] != "" {
		req.Session, req.Prompt = m.Sessions[key], task.News(m.Told[key])
	}
	var err error
	req.Rules, err = stages.Rules(cfg, cmp.Or(task.Role, string(stage)), persona.Prompt)
	return req, err
}

// modelInDescription is the model that the ticket asks for, if the operator allows it.
func (a *agents) modelInDescription() string {
	asked, allowed := flight.ModelTag(cmp.Or(a.ticket.Parent, a.ticket).Orders()), a.repo.Config.Agents.AllowedModels
	if i := slices.IndexFunc(allowed, func(m string) bool { return strings.EqualFold(m, asked) }); i >= 0 {
		return allowed[i]
	}
	if asked != "" {
		a.log.say(fmt.Sprintf("the ticket asks for the model %q, which is not in agents.allowed_models", asked))
	}
	return ""
}
