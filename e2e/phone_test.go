package e2e

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"bureau/pkg/exit"
	"bureau/pkg/standin"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

// typeOnPhone is the operator writing to the bot.
func (w *world) typeOnPhone(words string, replyTo int) {
	w.Telegram.Receive(standin.TelegramChat, standin.TelegramChat, words, replyTo)
}

func (w *world) lastOnPhone() string { return w.alerts()[len(w.alerts())-1] }

// askOnPhone parks a ticket on its agent's question, and gives the alert's id.
func (w *world) askOnPhone() (key string, alertID int) {
	w.Configure(`{"telegram": {"commands": true}}`)
	key = w.File("Paint it")
	w.Script(key, ticket.Spec, "outcome=needs_human summary='Which colour?'", "usual")
	w.tick()
	contains(w.t, w.lastOnPhone(), "Which colour?")
	return key, w.Telegram.Messages()[0].ID
}

func TestPhoneReplyAnswersAndResumes(t *testing.T) {
	w := newWorld(t)
	key, alertID := w.askOnPhone()
	w.Telegram.Receive(777, 777, "Red, from another chat", 0)
	w.Telegram.Receive(standin.TelegramChat, 777, "Red, from a stranger", alertID)
	w.typeOnPhone("Ship it!", alertID)
	w.typeOnPhone("/status@some_bot", 0)
	w.typeOnPhone("/stop", alertID)
	w.run(exit.OK, "tick", "--dry-run")
	equal(t, "messages after a dry run", len(w.alerts()), 1)
	w.tick()
	equal(t, "story", w.story(key), "spec:parked")
	equal(t, "messages", len(w.alerts()), 4)
	contains(t, w.alerts()[1], "Nothing was done")
	contains(t, w.alerts()[2], "Needs you\n"+key+" Paint it")

	w.typeOnPhone("Blue, please", alertID)
	w.Intercept(func(req standin.Request, serve func()) bool { // the note lands, but its answer is lost
		serve()
		return req.Service != standin.Linear || !req.Write
	})
	w.start("tick").code()
	w.Intercept(nil)
	w.tick()
	w.isIn(key, "Done")
	equal(t, "notes", strings.Count(w.story(key), "note"), 1)
	contains(t, w.Runs(key, ticket.Spec)[1].Prompt, "Blue, please")
}

func TestPhoneReachesServe(t *testing.T) {
	w := newWorld(t)
	key, alertID := w.askOnPhone()
	s := w.serve()
	s.idle()
	w.typeOnPhone("/status", 0)
	w.eventually("it answers", func() bool { return strings.Contains(w.lastOnPhone(), "Needs you\n"+key) })
	w.typeOnPhone("Blue, please", alertID)
	w.reaches(key, "Done")
	s.stop()
}

func TestPhonePausesAndResumes(t *testing.T) {
	w := newWorld(t)
	w.Configure(`{"telegram": {"commands": true}, "agents": {"implement": false}}`)
	w.tick()
	equal(t, "idle requests", len(w.Requests("")), 2)
	key := w.File("Wait")
	w.typeOnPhone("/pause", 0)
	w.tick()
	w.isIn(key, "Triage")
	contains(t, w.run(exit.OK, "status").stdout.String(), "Pause: paused from Telegram")
	w.typeOnPhone(" /Resume ", 0)
	w.tick()
	w.isIn(key, "Build")
	equal(t, "confirmation", w.lastOnPhone(), "Resumed.")
}

func TestPhoneRepositoriesShareABot(t *testing.T) {
	t.Parallel()
	for _, chat := range []string{"4200", "4300"} {
		t.Run("the other in chat "+chat, func(t *testing.T) {
			w := newWorld(t)
			key, alertID := w.askOnPhone()
			w.typeOnPhone("/status", 0)
			w.typeOnPhone("/resume", alertID)
			w.Write("../other.json", `{"linear": {"teams": [{"key": "EXP"}]}, "repo": {"github": "example/other"}, "telegram": {"commands": true}}`)
			other := w.Command(binary, "tick")
			other.Env = append(other.Env, "BUREAU_CONFIG=../other.json", "TELEGRAM_ALERT_CHAT_ID="+chat)
			w.launch(other).exits(exit.OK)
			equal(t, "story", w.story(key), "spec:parked")

			w.Configure(`{"agents": {"implement": false}}`)
			w.tick()
			w.isIn(key, "Build")
			contains(t, strings.Join(w.alerts(), "\n"), standin.Repo+": 1 open", key+" goes on.")
		})
	}
}

func TestPhoneDigestAndHeartbeat(t *testing.T) {
	w := newWorld(t)
	var beats atomic.Int32
	monitor := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { beats.Add(1) }))
	defer monitor.Close()
	w.Configure(`{"heartbeat_url": "` + monitor.URL + `/private-id", "telegram": {"digest_at": "00:00"}}`)
	for title, outcome := range map[string]ticket.Outcome{"Shipped": ticket.Merged, "Stuck": ticket.Parked} {
		key := w.Linear.AddIssue(linearsim.Issue{Title: title})
		w.leaveRecord(key, linearsim.Operator, ticket.Record{Stage: ticket.Merge, Outcome: outcome, USD: 1.25, Title: "CI is red"})
	}
	w.run(exit.OK, "tick", "--dry-run")
	w.Telegram.SetDown(true)
	w.tick()
	w.Telegram.SetDown(false)
	w.tick()
	w.tick()
	equal(t, "digests", len(w.alerts()), 1)
	contains(t, w.lastOnPhone(), "1 merged, 1 parked, $2.50", "Shipped", "Stuck: CI is red")

	w.Configure(`{"agents": {"spec_review": false, "implement": false}}`)
	w.Script(w.File("Slow"), ticket.Spec, "pause here; usual")
	w.during(func(*process) {
		w.run(exit.Waiting, "tick")
		equal(t, "beats", beats.Load(), 3)
	}, "tick").exits(exit.OK)

	monitor.Close()
	warning := w.tick().stderr.String()
	contains(t, warning, "heartbeat")
	lacks(t, warning, "private-id")
}
