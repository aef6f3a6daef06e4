// Package phone is bureau for an operator who is away from the desk: commands
// and replies from Telegram, a morning digest, and a heartbeat.
//
// A reply to a ticket's alert becomes a note on that ticket, which reaches the
// agent and lifts the park. It is never a request to merge or deploy: only an
// approver can make one, in Linear. Package alert decides whose messages count.
package phone

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"bureau/pkg/alert"
	"bureau/pkg/dispatch"
	"bureau/pkg/fault"
	"bureau/pkg/intake"
	"bureau/pkg/repo"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

const help = "Reply to a ticket's alert to answer and resume it. /status lists the tickets, /pause stops new stages and /resume lifts that."

// Listens reports whether the repository takes commands from Telegram.
func Listens(r *repo.Repo) bool {
	return r.Config.Telegram.Commands && r.Alerts.Enabled() && !r.Config.DryRun
}

// Obey acts on the messages that have come, waiting up to wait for the first.
// With none it costs one request for each bot, and with no repository that
// listens it returns at once. It calls wake, which may be nil, for a ticket
// that can now go on, or with "" for any.
func Obey(ctx context.Context, repos []*repo.Repo, wait time.Duration, wake func(repoName, ticketID string)) error {
	var mu sync.Mutex
	var errs []error
	warn := func(err error) {
		mu.Lock()
		defer mu.Unlock()
		errs = append(errs, err)
	}
	bots := map[text.Secret][]listener{}
	for _, r := range repos {
		if Listens(r) {
			bots[r.Config.TelegramBotToken] = append(bots[r.Config.TelegramBotToken], listener{r, repos, wake, warn})
		}
	}
	var polls sync.WaitGroup
	for _, listeners := range bots {
		polls.Go(func() {
			reader, others := listeners[0], listeners[1:]
			empty := func() {
				for _, l := range others {
					warn(l.Repo.Alerts.Kept(l.handler(ctx)))
				}
			}
			empty() // which also makes them known to the reader
			warn(reader.Repo.Alerts.Updates(ctx, wait, reader.handler(ctx)))
			empty()
		})
	}
	polls.Wait()
	return errors.Join(errs...)
}

// listener answers one repository's messages.
type listener struct {
	Repo   *repo.Repo
	all    []*repo.Repo
	onWake func(repoName, ticketID string)
	warn   func(error)
}

// handler fails, and so keeps the message, only where a retry can help.
func (l listener) handler(ctx context.Context) func(alert.Message) error {
	return func(m alert.Message) error {
		answer, err := l.act(ctx, m)
		if err != nil {
			if ctx.Err() != nil || fault.Is(err, fault.LinearDown) && m.Command() != "/status" {
				return err
			}
			answer = "That failed: " + err.Error()
		}
		l.warn(l.Repo.Alerts.Say(ctx, answer))
		return nil
	}
}

func (l listener) act(ctx context.Context, m alert.Message) (answer string, err error) {
	about, key := alert.About(m.ReplyTo)
	switch command := m.Command(); {
	case command == "/status":
		return l.status(ctx)
	case command == "/pause":
		return "Paused. Running stages finish, and no more start until /resume.",
			l.Repo.SetPause(repo.Everything, repo.Pause{Why: "paused from Telegram: send /resume"})
	case command != "/resume" && command != "" && !strings.ContainsAny(command[1:], "/.") && len(strings.Fields(m.Text)) == 1:
		// As a reply, a guess such as /stop would resume the ticket.
	case key != "" && !strings.EqualFold(about, l.Repo.Name):
		return fmt.Sprintf("Nothing was done: %s does not take your replies here. Comment on %s in Linear.", about, key), nil
	case key != "":
		return l.reply(ctx, key, m)
	case command == "/resume":
		err := l.Repo.SetPause(repo.Everything, repo.Pause{})
		for _, r := range l.all {
			l.wake(r, "")
		}
		return "Resumed.", err
	}
	return help, nil
}

func (l listener) reply(ctx context.Context, key string, m alert.Message) (answer string, err error) {
	words := strings.TrimSpace(m.Text)
	if ticket.ParseCommand(words) != "" {
		// As a note, the word would only send finished work back to Build.
		return "Nothing was done: to merge or deploy, say so on " + key + " in Linear.", nil
	}
	s, err := l.Repo.Ticket(ctx, key)
	if err != nil {
		return "", err
	}
	if s.State.Closed() {
		return fmt.Sprintf("Nothing was done: %s is %s.", s.Key, s.StateName), nil
	}
	answer = s.Key + " has your note, and goes on."
	if m.Command() == "/resume" && len(strings.Fields(words)) == 1 {
		words, answer = "", s.Key+" goes on."
	}
	id := fmt.Sprint("telegram ", l.Repo.Config.TelegramAlertChatID.Reveal(), " ", m.ID)
	if err := intake.Note(ctx, l.Repo, s, id, fmt.Sprint("Telegram user ", m.Sender), words); err != nil {
		return "", err
	}
	l.wake(l.Repo, s.ID)
	return answer, nil
}

func (l listener) wake(r *repo.Repo, ticketID string) {
	if l.onWake != nil {
		l.onWake(r.Name, ticketID)
	}
}

func (l listener) status(ctx context.Context) (string, error) {
	plan, err := dispatch.Plan(ctx, l.Repo)
	if err != nil {
		return "", err
	}
	var needsYou, others []string
	for _, e := range plan {
		card := e.Card()
		line := fmt.Sprintf("%s %s · %s · $%.2f · %s", card.Ticket, text.Line(card.Title, 50), card.State, card.USD, text.Line(card.Why, 100))
		if card.NeedsYou {
			needsYou = append(needsYou, line)
		} else if card.Action != ticket.Ignore {
			others = append(others, line)
		}
	}
	head := fmt.Sprintf("%s: %d open", l.Repo.Name, len(needsYou)+len(others))
	if err := l.Repo.Paused(ticket.Build); err != nil {
		head += ", " + err.Error()
	}
	return head + section("Needs you", needsYou) + section("Under way", others), nil
}

// section is short enough for two to fit a message.
func section(title string, lines []string) string {
	const most = 10
	if len(lines) == 0 {
		return ""
	}
	if len(lines) > most {
		lines = append(lines[:most:most], fmt.Sprintf("and %d more", len(lines)-most))
	}
	return "\n\n" + title + "\n" + strings.Join(lines, "\n")
}
