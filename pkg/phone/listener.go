package phone

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"bureau/pkg/alert"
	"bureau/pkg/fault"
	"bureau/pkg/intake"
	"bureau/pkg/repo"
	"bureau/pkg/ticket"
)

const help = "Reply to a ticket's alert to answer and resume it. /status lists the tickets, /pause stops new stages and /resume lifts that."

// listener answers one repository's messages.
type listener struct {
	repo   *repo.Repo
	all    []*repo.Repo // that /resume wakes
	onWake func(repoName, ticketID string)
	warn   func(error)
}

// handler acts on a message and answers it. An error keeps the message for
// another try, so it returns one only if that can help.
func (l listener) handler(ctx context.Context) func(alert.Message) error {
	return func(m alert.Message) error {
		answer, err := l.act(ctx, m)
		if err != nil {
			waitsForLinear := fault.Is(err, fault.LinearDown) && m.Command() != "/status" // a late status is no use
			if ctx.Err() != nil || waitsForLinear {
				return err
			}
			answer = "That failed: " + err.Error()
		}
		l.warn(l.repo.Alerts.Say(ctx, answer))
		return nil
	}
}

func (l listener) act(ctx context.Context, m alert.Message) (answer string, err error) {
	repoName, key := alert.About(m.ReplyTo) // of the alert that it replies to, if any
	command := m.Command()
	switch {
	case command == "/status":
		return l.status(ctx)
	case command == "/pause":
		return "Paused. Running stages finish, and no more start until /resume.",
			l.repo.SetPause(repo.Everything, repo.Pause{Why: "paused from Telegram: send /resume to the bot there"})
	case command != "/resume" && isBareCommand(m):
		return help, nil // taken as a reply, a guess such as /stop would resume the ticket
	case key != "" && !strings.EqualFold(repoName, l.repo.Name):
		return fmt.Sprintf("Nothing was done: %s does not take your replies here. Comment on %s in Linear.", repoName, key), nil
	case key != "":
		return l.reply(ctx, key, m)
	case command == "/resume":
		err := l.repo.SetPause(repo.Everything, repo.Pause{})
		for _, r := range l.all {
			l.wake(r, "")
		}
		return "Resumed.", err
	}
	return help, nil
}

// isBareCommand reports whether the message is one word like /stop, and not a path like /etc/hosts.
func isBareCommand(m alert.Message) bool {
	command := m.Command()
	return command != "" && !strings.ContainsAny(command[1:], "/.") && len(strings.Fields(m.Text)) == 1
}

// reply passes a reply to a ticket's alert on as a note.
func (l listener) reply(ctx context.Context, key string, m alert.Message) (answer string, err error) {
	words := strings.TrimSpace(m.Text)
	if ticket.ParseCommand(words) != "" {
		// As a note, the word would only send finished work back to Build.
		return "Nothing was done: to merge or deploy, say so on " + key + " in Linear.", nil
	}
	s, err := l.repo.Ticket(ctx, key)
	if err != nil {
		return "", err
	}
	if s.State.Closed() {
		return fmt.Sprintf("Nothing was done: %s is %s.", s.Key, s.StateName), nil
	}
	answer = s.Key + " has your note, and goes on."
	if m.Command() == "/resume" && isBareCommand(m) {
		words, answer = "", s.Key+" goes on."
	}
	actID := fmt.Sprint("telegram ", l.repo.Config.TelegramAlertChatID.Reveal(), " ", m.ID)
	from := fmt.Sprint("Telegram user ", m.Sender)
	if intake.IsPlanApproval(s, words) {
		answer = s.Key + " has your approval."
		err = intake.ApprovePlan(ctx, l.repo, s, actID, from, func(request ticket.Record) bool {
			return strings.Contains(m.ReplyTo, request.As[ticket.PlanVersion]().String())
		})
	} else {
		err = intake.Note(ctx, l.repo, s, actID, from, words)
	}
	if errors.Is(err, intake.ErrOtherPlan) {
		return "Nothing was done: reply to the alert with the plan that " + s.Key + " waits on.", nil
	}
	if err != nil {
		return "", err
	}
	l.wake(l.repo, s.ID)
	return answer, nil
}

func (l listener) wake(r *repo.Repo, ticketID string) {
	if l.onWake != nil {
		l.onWake(r.Name, ticketID)
	}
}
