package e2e

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"
	"regexp"
	"syscall"
	"testing"

	"bureau/pkg/exit"
	"bureau/pkg/standin/linearsim"
)

const webhookSecret = "standin-webhook-secret"

// asApp has bureau sign in as the app, with the Operator as the approver.
func (w *world) asApp() *world {
	w.Env = append(w.Env, "LINEAR_API_KEY=", "LINEAR_ACCESS_TOKEN="+linearsim.AppToken, "LINEAR_WEBHOOK_SECRET="+webhookSecret)
	w.Configure(`{"linear": {"approvers": ["` + linearsim.Operator.Email + `"]}}`)
	return w
}

// serving is `bureau serve`, with the URLs of its listeners, which end in no slash.
type serving struct {
	*process
	hooks, board string
}

// serve starts it on free ports, and waits until it listens.
func (w *world) serve(args ...string) *serving {
	w.t.Helper()
	s := &serving{process: w.start(append([]string{"serve", "--webhook-addr", "127.0.0.1:0", "--board-addr", "127.0.0.1:0"}, args...)...)}
	addresses := regexp.MustCompile(`webhook: (http://[^/]+)/.*\nboard: (http://[^/]+)/|bureau: `)
	w.eventually("serve listens", func() bool { return addresses.MatchString(s.stderr.String()) })
	found := addresses.FindStringSubmatch(s.stderr.String())
	if s.hooks, s.board = found[1], found[2]; s.hooks == "" {
		w.t.Fatal("serve did not start")
	}
	return s
}

func signWebhook(body []byte, secret string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	return hex.EncodeToString(mac.Sum(nil))
}

// ask sends a request to the webhook listener.
func (s *serving) ask(method, path, signature string, body []byte) (status int, answer string) {
	req, _ := http.NewRequest(method, s.hooks+path, bytes.NewReader(body))
	req.Header.Set("Linear-Signature", signature)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, err.Error()
	}
	defer resp.Body.Close()
	data, _ := io.ReadAll(resp.Body)
	return resp.StatusCode, string(data)
}

// hook sends a signed webhook, which must be accepted.
func (s *serving) hook(body []byte) {
	s.w.t.Helper()
	if status, answer := s.ask("POST", "/linear/webhook", signWebhook(body, webhookSecret), body); status != http.StatusOK {
		s.w.t.Errorf("the webhook got %d: %s", status, answer)
	}
}

// idle waits until nothing is under way.
func (s *serving) idle() {
	s.w.t.Helper()
	s.w.eventually("serve is idle", func() bool {
		_, answer := s.ask("GET", "/status", "", nil)
		return answer == `{"status":"idle"}`
	})
}

func (s *serving) stop() {
	s.w.t.Helper()
	_ = s.Process.Signal(syscall.SIGTERM)
	s.exits(exit.Signal + exit.Code(syscall.SIGTERM))
}

func (w *world) reaches(key, state string) {
	w.t.Helper()
	w.eventually(key+" is in "+state, func() bool { return w.Linear.Issue(key).State == state })
}

func TestServeTicksAsItStarts(t *testing.T) {
	w := newWorld(t)
	key := w.File("Add a greeting")
	s := w.serve()
	w.reaches(key, "Done")
	s.idle()
	s.stop()
	contains(t, s.stderr.String(), "no app token")
}
