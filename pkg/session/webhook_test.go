package session

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

// webhooks is one of each kind that bureau acts on.
func webhooks() map[kind][]byte {
	sim := linearsim.New()
	key := sim.AddIssue(linearsim.Issue{Title: "Add a greeting"})
	session, created := sim.Delegate(key, linearsim.Member)
	return map[kind][]byte{
		opened:      created,
		prompted:    sim.Prompt(session, linearsim.Member, "Be kind", ""),
		stopped:     sim.Prompt(session, linearsim.Member, "", "stop"),
		undelegated: sim.Undelegate(key, linearsim.Member),
	}
}

func TestParseReadsEachKindWithinAMinute(t *testing.T) {
	for want, body := range webhooks() {
		if e, err := parse(body, time.Now()); err != nil || e.Kind != want || e.Ticket == "" {
			t.Errorf("%s: got %+v, %v", want, e, err)
		}
		for _, off := range []time.Duration{-5 * time.Minute, 5 * time.Minute} {
			if _, err := parse(body, time.Now().Add(off)); err == nil {
				t.Errorf("%s was accepted %s off", want, off)
			}
		}
	}
}

func TestParseBelievesOnlyAPossibleTime(t *testing.T) {
	now := time.Now()
	for age, want := range map[time.Duration]time.Duration{7 * time.Hour: 7 * time.Hour, 1000 * time.Hour: 0, -time.Hour: 0} {
		body := fmt.Appendf(nil, `{"type":"AgentSessionEvent","action":"created","webhookTimestamp":%d,"agentSession":{"id":"a","createdAt":%q}}`,
			now.UnixMilli(), now.Add(-age).Format(time.RFC3339Nano))
		if e, err := parse(body, now); err != nil || now.Sub(e.At) != want {
			t.Errorf("an event %s old: got %v, %v", age, e.At, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	now := time.Now()
	for _, body := range webhooks() {
		f.Add(body)
	}
	f.Add([]byte(`{"webhookTimestamp":-9223372036854775808,"type":"AgentSessionEvent","action":"created","agentSession":{"id":"a"}}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		var sent struct{ WebhookTimestamp int64 }
		_ = json.Unmarshal(body, &sent)
		if _, err := parse(body, now.AddDate(1, 0, 0)); err == nil && sent.WebhookTimestamp < now.UnixMilli() {
			t.Fatal("an old webhook was accepted")
		}
		e, err := parse(body, time.UnixMilli(sent.WebhookTimestamp))
		if (e.ID == "") != (e.Kind == "") || err != nil && e.ID != "" {
			t.Fatalf("half an event: %+v, %v", e, err)
		}
		// Whatever it says may come back in a response, which is a comment by a trusted author.
		said := activityOf(ticket.Record{Outcome: ticket.Parked, Title: e.Words, Summary: e.Words, Remedy: e.Opening})
		if _, isRecord := ticket.ParseRecord(ticket.Comment{Body: said.Body}); isRecord || strings.Contains(said.Body, "<!--") {
			t.Fatalf("a marker in %q", said.Body)
		}
	})
}
