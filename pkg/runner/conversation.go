package runner

import (
	"errors"

	"bureau/pkg/agent"
	"bureau/pkg/fault"
	"bureau/pkg/stages"
	"bureau/pkg/ticket"
)

// This file keeps, in the memo, what saves an agent from starting again.

// keptReport is a report, and what it is about.
type keptReport struct {
	Subject string        `json:"subject"`
	Report  ticket.Report `json:"report"`
}

func (a *agents) Keep(name, subject string, report ticket.Report) {
	a.memo.update(func(m *memo) { put(&m.Reports, name, keptReport{subject, report}) })
}

func (a *agents) Recall(name, subject string) (ticket.Report, bool) {
	kept := a.memo.read().Reports[name]
	if kept.Subject != subject {
		return ticket.Report{}, false
	}
	return kept.Report, true
}

func conversationKey(name, runner string) string { return name + "/" + runner }

// remember stores a task's session. Until the agent has answered, the prompt may
// not be in that session, so it counts as having been told nothing.
func (a *agents) remember(task stages.Task, runner, session string, answered bool) {
	var told []string
	if answered {
		told = stages.Digests(task.Message)
	}
	key := conversationKey(task.Conversation, runner)
	a.memo.update(func(m *memo) {
		put(&m.Sessions, key, session)
		put(&m.Told, key, told)
	})
}

// spoilsConversation reports whether resuming could repeat the failure, as with
// a conversation that is too long, or an agent that goes in circles.
func spoilsConversation(err error) bool {
	failure, failed := errors.AsType[*agent.Failure](err)
	return failed && fault.Is(err, fault.Crash) && failure.Kind != agent.Budget
}

func put[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}
