package e2e

import (
	"net/http"
	"testing"

	"bureau/pkg/standin/slacksim"
	"bureau/pkg/ticket"
)

func TestSlackInPlaceOfTelegram(t *testing.T) {
	w := newShortWorld(t)
	slack := w.UseSlack()
	w.Env = append(w.Env, "TELEGRAM_BOT_TOKEN=", "TELEGRAM_ALERT_CHAT_ID=")
	w.Configure(`{"telegram": {"commands": true}}`)
	key := w.File("Tell <!channel>")
	w.Script(key, ticket.Build, `env >"`+w.Dir+`/agent-env"; outcome=needs_human summary="Which colour?"`)
	slack.Refuse(http.StatusInternalServerError, "rollup_error")
	p := w.tick()
	contains(t, p.stderr.String(), "rollup_error")
	slack.Refuse(0, "")
	w.tick()
	w.tick()
	equal(t, "alerts", len(slack.Messages()), 1)
	alert := slack.Messages()[0]
	contains(t, alert.Text, "Tell <!channel>", "Which colour?")
	lacks(t, alert.Text+p.stderr.String()+w.Sh(`cat ../agent-env; find logs "$BUREAU_HOME" -name '*.json*' -exec cat {} +`), slacksim.Path)
	lacks(t, alert.Text, "/resume", "Telegram")
	equal(t, "mentions and links", len(alert.Active), 1)
	contains(t, w.diagnose()["telegram"], "ok: ")
}
