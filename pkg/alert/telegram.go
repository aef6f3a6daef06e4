package alert

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	tgbotapi "github.com/go-telegram-bot-api/telegram-bot-api/v5"

	"bureau/pkg/fault"
	"bureau/pkg/text"
)

// telegram is the channel of a bot's chat.
type telegram struct{ *Client }

func (telegram) name() string { return "telegram" }

func (t telegram) post(ctx context.Context, m message) error { return t.sendMessage(ctx, m.Text) }

// HasTelegram reports whether there is a token and a chat.
func (c *Client) HasTelegram() bool { return c.opts.Token != "" && c.opts.Chat != "" }

// Say answers in Telegram, with no throttle and no later retry.
func (c *Client) Say(ctx context.Context, words string) error {
	if words = clean(words); !c.HasTelegram() || words == "" {
		return nil
	}
	if strings.HasPrefix(words, banner) {
		words = "> " + words // or About would take it for an alert
	}
	return c.sendMessage(ctx, clip(words, maxUnits))
}

// Check proves the token and the chat without sending a message.
func (c *Client) Check(ctx context.Context) error {
	switch {
	case c.HasTelegram():
		_, err := c.call(ctx, 0, "getChat", tgbotapi.Params{"chat_id": c.opts.Chat})
		return c.explain(err)
	case c.opts.Token != "" || c.opts.Chat != "":
		return fault.BadConfig.Errorf("Telegram is off: set both TELEGRAM_BOT_TOKEN and TELEGRAM_ALERT_CHAT_ID")
	}
	return nil
}

// sendMessage sends one message, following a group that became a supergroup and
// waiting out a short rate limit. It does not retry a timeout, which may have sent.
func (c *Client) sendMessage(ctx context.Context, words string) error {
	params := tgbotapi.Params{"chat_id": c.opts.Chat, "text": words, "disable_web_page_preview": "true"}
	for try := 1; ; try++ {
		_, err := c.call(ctx, 0, "sendMessage", params)
		refusal, refused := errors.AsType[*tgbotapi.Error](err)
		switch {
		case !refused || try == 3:
			return c.explain(err)
		case refusal.MigrateToChatID != 0:
			params["chat_id"] = strconv.FormatInt(refusal.MigrateToChatID, 10)
			params["text"] = words + "\n\nNote: " + movedChatRemedy(refusal)
		case refusal.Code == http.StatusTooManyRequests && refusal.RetryAfter <= maxRetryAfter:
			select {
			case <-time.After(time.Duration(refusal.RetryAfter) * time.Second):
			case <-ctx.Done():
			}
		default:
			return c.explain(err)
		}
	}
}

// call makes one request. Its error may hold the token: pass it through explain.
func (c *Client) call(ctx context.Context, wait time.Duration, method string, params tgbotapi.Params) (*tgbotapi.APIResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, wait+deadline)
	defer cancel()
	// The library's constructors all make a request.
	bot := tgbotapi.BotAPI{Token: c.opts.Token.Reveal(), Client: contextClient{ctx}}
	bot.SetAPIEndpoint(strings.ReplaceAll(c.opts.APIURL, "%", "%%") + "/bot%s/%s")
	return bot.MakeRequest(method, params)
}

// contextClient gives the library the context that it lacks.
type contextClient struct{ ctx context.Context }

func (c contextClient) Do(request *http.Request) (*http.Response, error) {
	return http.DefaultClient.Do(request.WithContext(c.ctx))
}

// explain adds the remedy. It never wraps err, whose URL holds the token.
func (c *Client) explain(err error) error {
	if err == nil {
		return nil
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	cause := text.Line(clean(err.Error()), 300)
	refusal, refused := errors.AsType[*tgbotapi.Error](err)
	if !refused {
		return fmt.Errorf("no usable answer from Telegram (%s): check the network and BUREAU_TELEGRAM_API_URL", cause)
	}
	remedy := map[int]string{
		http.StatusBadRequest:   "check TELEGRAM_ALERT_CHAT_ID, and that the bot is in that chat",
		http.StatusUnauthorized: "set TELEGRAM_BOT_TOKEN to the token from @BotFather",
		http.StatusNotFound:     "set TELEGRAM_BOT_TOKEN to the whole token from @BotFather",
		http.StatusForbidden:    "send the bot /start, unblock it, or add it to the group again",
		http.StatusConflict:     "a bot has one reader, so stop the other machine, delete the bot's webhook, or give this machine its own bot",
	}[refusal.Code]
	if refusal.MigrateToChatID != 0 {
		remedy = movedChatRemedy(refusal)
	}
	if remedy == "" {
		return fmt.Errorf("got %d from Telegram (%s): try again later", refusal.Code, cause)
	}
	return fault.BadConfig.Errorf("got %d from Telegram (%s): %s", refusal.Code, cause, remedy)
}

func movedChatRemedy(refusal *tgbotapi.Error) string {
	return fmt.Sprintf("the group has a new id, so set TELEGRAM_ALERT_CHAT_ID=%d", refusal.MigrateToChatID)
}
