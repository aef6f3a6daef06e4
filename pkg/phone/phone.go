// Package phone is bureau for an operator who is away from the computer: commands
// and replies from Telegram, a morning digest, and a heartbeat.
//
// A reply to a ticket's alert becomes a note on that ticket, which reaches the
// agent and lifts the park. It is never a request to merge or deploy: only an
// approver can make one, in Linear. Package alert decides whose messages count.
package phone

import (
	"context"
	"errors"
	"sync"
	"time"

	"bureau/pkg/repo"
	"bureau/pkg/text"
)

// TakesCommands reports whether the repository takes commands from Telegram.
func TakesCommands(r *repo.Repo) bool {
	return r.Config.Telegram.Commands && r.Alerts.HasTelegram() && !r.Config.DryRun
}

// HandleMessages acts on the messages that have come, waiting up to wait for the first.
// With none it costs one request for each bot, and if no repository takes
// commands it returns at once. It calls wake, which may be nil, for a
// ticket that can now go on, or with "" for any.
func HandleMessages(ctx context.Context, repos []*repo.Repo, wait time.Duration, wake func(repoName, ticketID string)) error {
	var mu sync.Mutex
	var errs []error
	warn := func(err error) {
		mu.Lock()
		defer mu.Unlock()
		errs = append(errs, err)
	}
	bots := map[text.Secret][]listener{}
	for _, r := range repos {
		if TakesCommands(r) {
			bots[r.Config.TelegramBotToken] = append(bots[r.Config.TelegramBotToken], listener{r, repos, wake, warn})
		}
	}
	var polls sync.WaitGroup
	for _, listeners := range bots {
		polls.Go(func() {
			// Telegram allows a bot one reader, which keeps the other repositories' messages for them.
			reader, others := listeners[0], listeners[1:]
			handleKept := func() {
				for _, l := range others {
					warn(l.repo.Alerts.Kept(l.handler(ctx)))
				}
			}
			handleKept() // this also tells the reader which repositories to keep messages for
			warn(reader.repo.Alerts.Updates(ctx, wait, reader.handler(ctx)))
			handleKept()
		})
	}
	polls.Wait()
	return errors.Join(errs...)
}
