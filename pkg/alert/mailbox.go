package alert

import (
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	tgbotapi "github.com/go-telegram-bot-api/telegram-bot-api/v5"
	"github.com/gofrs/flock"

	"bureau/pkg/home"
)

// mailboxes lets repositories share a bot. Telegram gives a message to one
// reader only, so whichever process reads files it here for the right ones.
type mailboxes struct {
	Offset    int                 `json:"offset"`
	At        time.Time           `json:"at"`
	Listeners map[string]listener `json:"listeners"` // by repository
}

type listener struct {
	Chat    string    `json:"chat"`
	Senders []int64   `json:"senders,omitempty"`
	Mail    []Message `json:"mail,omitempty"` // not yet handled, oldest first
}

// maxMail bounds the mailbox of a repository that no longer ticks.
const maxMail = 200

func (c *Client) botPath() string {
	return filepath.Join(c.opts.Home, fmt.Sprintf("telegram-%d", c.botID()))
}

func (c *Client) mailboxes() home.File[mailboxes] {
	return home.File[mailboxes](c.botPath() + ".json")
}

// register stores this repository's chat and senders, so that any reader can route its messages.
func (c *Client) register() (box mailboxes, err error) {
	err = c.mailboxes().Update(func(stored *mailboxes) error {
		if stored.Listeners == nil {
			stored.Listeners = map[string]listener{}
		}
		stored.Listeners[c.opts.Repo] = listener{c.opts.Chat, c.opts.Senders, stored.Listeners[c.opts.Repo].Mail}
		box = *stored
		return nil
	})
	return box, err
}

// Kept is Updates without a request: it hands over what others have read for this repository.
func (c *Client) Kept(handle func(Message) error) error {
	if !c.HasTelegram() {
		return nil
	}
	if _, err := c.register(); err != nil {
		return err
	}
	handling := flock.New(c.botPath() + "-" + url.PathEscape(c.opts.Repo) + ".handler")
	defer handling.Close()
	if locked, err := handling.TryLock(); !locked {
		return err
	}
	box, err := c.mailboxes().Read()
	for _, m := range box.Listeners[c.opts.Repo].Mail {
		if err == nil {
			err = handle(m)
		}
		if err == nil {
			err = c.mailboxes().Update(func(box *mailboxes) error {
				if l, ok := box.Listeners[c.opts.Repo]; ok {
					l.Mail = slices.DeleteFunc(l.Mail, func(kept Message) bool { return kept == m })
					box.Listeners[c.opts.Repo] = l
				}
				return nil
			})
		}
	}
	return err
}

// route files a reply under its alert's repository, /status under every one,
// and anything else under the reader's. Each gets only messages from its own chat and senders.
func (c *Client) route(box *mailboxes, raw *tgbotapi.Message) {
	to := slices.DeleteFunc(slices.Sorted(maps.Keys(box.Listeners)), func(repo string) bool { return !box.Listeners[repo].obeys(raw) })
	if len(to) == 0 {
		return
	}
	m := Message{raw.MessageID, raw.Text, raw.From.ID, c.ownText(raw.ReplyToMessage)}
	switch about, _ := About(m.ReplyTo); {
	case m.Command() == "/status":
	case m.Command() != "/pause" && slices.Contains(to, about):
		to = []string{about}
	case slices.Contains(to, c.opts.Repo):
		to = []string{c.opts.Repo}
	default:
		to = to[:1]
	}
	for _, repo := range to {
		l := box.Listeners[repo]
		l.Mail = append(l.Mail[max(len(l.Mail)+1-maxMail, 0):], m)
		box.Listeners[repo] = l
	}
}

// Command is the message's first word in lower case, without the bot's name
// that Telegram adds in a group. It is empty unless that begins with a slash.
func (m Message) Command() string {
	words := strings.Fields(strings.ToLower(m.Text))
	if len(words) == 0 || words[0][0] != '/' {
		return ""
	}
	command, _, _ := strings.Cut(words[0], "@")
	return command
}

// obeys reports whether the message is from an allowed sender in the chat. A forwarded one never is, since its words are someone else's.
func (l listener) obeys(m *tgbotapi.Message) bool {
	if m == nil || m.Chat == nil || m.From == nil || m.Text == "" || m.ForwardDate != 0 {
		return false
	}
	if l.Chat != strconv.FormatInt(m.Chat.ID, 10) && !strings.EqualFold(l.Chat, "@"+m.Chat.UserName) {
		return false
	}
	if len(l.Senders) == 0 {
		return m.Chat.IsPrivate() && m.From.ID == m.Chat.ID
	}
	return slices.Contains(l.Senders, m.From.ID)
}
