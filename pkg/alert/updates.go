package alert

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	tgbotapi "github.com/go-telegram-bot-api/telegram-bot-api/v5"
	"github.com/gofrs/flock"

	"bureau/pkg/exit"
	"bureau/pkg/home"
	"bureau/pkg/text"
)

// Message is something that an allowed sender wrote in the configured chat.
type Message struct {
	ID      int // the same each time that the message is handed over
	Text    string
	Sender  int64
	ReplyTo string // the bot's own message that this answers, for About
}

// cursor is how far a bot's updates have been handled.
type cursor struct {
	Offset int       `json:"offset"`
	At     time.Time `json:"at"`
}

const maxWait = 50 * time.Second // Telegram's longest poll

// Updates hands new messages to handle, waiting up to wait for the first. If
// handle fails, the next call begins with that message again, so it should
// fail only where a retry can help. While another process of this home is
// reading, Updates leaves the messages to it.
func (c *Client) Updates(ctx context.Context, wait time.Duration, handle func(Message) error) error {
	if !c.Enabled() {
		return nil
	}
	if err := os.MkdirAll(c.opts.Home, 0o700); err != nil {
		return err
	}
	path := filepath.Join(c.opts.Home, fmt.Sprintf("telegram-%d", c.botID()))
	reader := flock.New(path + ".reader")
	defer reader.Close()
	if locked, err := reader.TryLock(); !locked {
		if err == nil {
			select { // a caller that loops must not spin
			case <-time.After(wait):
			case <-ctx.Done():
			}
		}
		return err
	}

	file := home.File[cursor](path + ".json")
	at, err := file.Read()
	if err != nil {
		return err
	}
	// Messages last a day, and after a quiet week ids restart at random.
	if c.opts.Now().Sub(at.At) > 2*day {
		at.Offset = 0
	}
	updates, err := c.poll(ctx, at.Offset, min(wait, maxWait))
	if err != nil || len(updates) == 0 {
		return err
	}
	for _, update := range updates {
		if m := update.Message; c.obeys(m) {
			if err := handle(Message{m.MessageID, m.Text, m.From.ID, c.ownText(m.ReplyToMessage)}); err != nil {
				return err
			}
		}
		at = cursor{update.UpdateID + 1, c.opts.Now()}
		if err := file.Update(func(stored *cursor) error { *stored = at; return nil }); err != nil {
			return err
		}
	}
	// Confirm at once, or a run with an empty home would obey them again.
	_, err = c.poll(ctx, at.Offset, 0)
	return err
}

// FindChat gives the chat that last wrote to the bot, and needs only the token.
// Anyone can write to a bot, so show the operator the name.
func (c *Client) FindChat(ctx context.Context) (id, name string, err error) {
	if c.opts.Token == "" {
		return "", "", exit.BadConfig.Errorf("there is no bot: set TELEGRAM_BOT_TOKEN to a token from @BotFather")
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
	return "", "", exit.BadConfig.Errorf("nobody has written to the bot: send it /start in the chat for alerts, then try again")
}

func (c *Client) poll(ctx context.Context, offset int, wait time.Duration) (updates []tgbotapi.Update, err error) {
	params := tgbotapi.Params{}
	params.AddNonZero("offset", offset)
	params.AddNonZero("timeout", int(wait.Seconds()))
	err = c.call(ctx, wait, "getUpdates", params, &updates)
	return updates, c.explain(err)
}

// obeys passes over a forwarded message, since its words are someone else's.
func (c *Client) obeys(m *tgbotapi.Message) bool {
	if m == nil || m.Chat == nil || m.From == nil || m.Text == "" || m.ForwardDate != 0 {
		return false
	}
	if c.opts.Chat != strconv.FormatInt(m.Chat.ID, 10) && !strings.EqualFold(c.opts.Chat, "@"+m.Chat.UserName) {
		return false
	}
	if len(c.opts.Senders) == 0 {
		return m.Chat.IsPrivate() && m.From.ID == m.Chat.ID
	}
	return slices.Contains(c.opts.Senders, m.From.ID)
}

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
