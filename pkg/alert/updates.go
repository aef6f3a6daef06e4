package alert

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	tgbotapi "github.com/go-telegram-bot-api/telegram-bot-api/v5"
	"github.com/gofrs/flock"

	"bureau/pkg/fault"
	"bureau/pkg/text"
)

// Message is something that an allowed sender wrote in the configured chat.
type Message struct {
	ID      int // the same each time that the message is handed over
	Text    string
	Sender  int64
	ReplyTo string // the bot's own message that this answers, for About
}

const maxWait = 50 * time.Second // Telegram's longest poll

// Updates hands this repository's new messages to handle, waiting up to wait
// for the first. If handle fails, the next call begins with that message again,
// so it should fail only where a retry can help. Messages for the bot's other
// repositories are kept for them.
func (c *Client) Updates(ctx context.Context, wait time.Duration, handle func(Message) error) error {
	if !c.HasTelegram() {
		return nil
	}
	box, err := c.register()
	if err != nil {
		return err
	}
	if len(box.Listeners[c.opts.Repo].Mail) > 0 {
		wait = 0
	}
	reader := flock.New(c.botPath() + ".reader")
	defer reader.Close()
	if locked, err := reader.TryLock(); !locked {
		select { // the process that is reading fills our mailbox, and a caller that loops must not spin
		case <-time.After(min(wait, 2*time.Second)):
		case <-ctx.Done():
		}
		return cmp.Or(err, c.Kept(handle))
	}
	offset, err := c.collect(ctx, min(wait, maxWait))
	if err := cmp.Or(c.Kept(handle), err); err != nil || offset == 0 {
		return err
	}
	// Tell Telegram at once that they were read, or a machine that has no stored offset would act on them again.
	_, err = c.poll(ctx, offset, 0)
	return err
}

// collect moves new updates into the mailboxes, and gives the offset that confirms them, if there were any.
func (c *Client) collect(ctx context.Context, wait time.Duration) (offset int, err error) {
	box, err := c.mailboxes().Read()
	if err != nil {
		return 0, err
	}
	// Messages last a day, and after a quiet week ids restart at random.
	if c.opts.Now().Sub(box.At) > 2*day {
		box.Offset = 0
	}
	updates, err := c.poll(ctx, box.Offset, wait)
	if err != nil || len(updates) == 0 {
		return 0, err
	}
	offset = updates[len(updates)-1].UpdateID + 1
	return offset, c.mailboxes().Update(func(box *mailboxes) error {
		for _, update := range updates {
			c.route(box, update.Message)
		}
		box.Offset, box.At = offset, c.opts.Now()
		return nil
	})
}

// FindChat gives the chat that last wrote to the bot, and needs only the token.
// Anyone can write to a bot, so show the operator the name.
func (c *Client) FindChat(ctx context.Context) (id, name string, err error) {
	if c.opts.Token == "" {
		return "", "", fault.BadConfig.Errorf("there is no bot: set TELEGRAM_BOT_TOKEN to a token from @BotFather")
	}
	updates, err := c.poll(ctx, 0, 0)
	if err != nil {
		return "", "", err
	}
	for _, update := range slices.Backward(updates) {
		if m := cmp.Or(update.Message, update.ChannelPost); m != nil && m.Chat != nil {
			return strconv.FormatInt(m.Chat.ID, 10), text.Line(cmp.Or(m.Chat.Title, m.Chat.UserName, m.Chat.FirstName), 80), nil
		}
	}
	return "", "", fault.BadConfig.Errorf("nobody has written to the bot: send it /start in the chat for alerts, then try again")
}

func (c *Client) poll(ctx context.Context, offset int, wait time.Duration) (updates []tgbotapi.Update, err error) {
	params := tgbotapi.Params{}
	params.AddNonZero("offset", offset)
	params.AddNonZero("timeout", int(wait.Seconds()))
	answer, err := c.call(ctx, wait, "getUpdates", params)
	if err == nil {
		err = json.Unmarshal(answer.Result, &updates)
	}
	return updates, c.explain(err)
}

// ownText is the text of a message that this bot sent, and empty for any other.
func (c *Client) ownText(m *tgbotapi.Message) string {
	if m == nil || m.From == nil || !m.From.IsBot || m.From.ID != c.botID() {
		return ""
	}
	return m.Text
}

// botID is the public part of the token.
func (c *Client) botID() int64 {
	digits, _, _ := strings.Cut(c.opts.Token.Reveal(), ":")
	id, _ := strconv.ParseInt(digits, 10, 64)
	return id
}
