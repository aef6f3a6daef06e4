package session

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"bureau/pkg/repo"
	"bureau/pkg/text"
)

// Linear's own limits.
const (
	maxBody  = 5 << 20
	maxSkew  = time.Minute
	maxDelay = 8 * time.Hour // of its last retry of a webhook
)

// maxQueuedEvents is when webhooks are refused. Linear sends them again, and a poll finds them too.
const maxQueuedEvents = 1000

// payload is the part of a webhook's body that bureau reads. The rest is read from the ticket.
type payload struct {
	Type, Action     string
	WebhookTimestamp int64
	AppUserID        string
	Guidance         []struct{ Body string }
	AgentSession     struct {
		ID, CreatorID, SourceCommentID string
		CreatedAt                      time.Time
		Issue                          struct{ ID string }
		Comment                        struct{ Body string }
	}
	AgentActivity struct {
		ID, UserID, Signal string
		CreatedAt          time.Time
		Content            struct{ Type, Body string }
	}
	Notification struct {
		ID, IssueID string
		CreatedAt   time.Time
	}
}

var errStale = errors.New("the timestamp is more than a minute off: check this machine's clock")

// parse gives the zero event for a webhook that asks nothing of bureau, such as
// the echo of its own write.
func parse(body []byte, now time.Time) (e event, err error) {
	var p payload
	if err := json.Unmarshal(body, &p); err != nil {
		return e, errors.New("the body is not a Linear webhook")
	}
	if now.Sub(time.UnixMilli(p.WebhookTimestamp)).Abs() > maxSkew {
		return e, errStale
	}
	session, prompt := p.AgentSession, p.AgentActivity
	e = event{Ticket: session.Issue.ID, Session: session.ID, Opening: session.Comment.Body, Source: session.SourceCommentID}
	switch p.Type + " " + p.Action {
	case "AgentSessionEvent created":
		e.ID, e.Kind, e.User, e.At = session.ID, opened, session.CreatorID, session.CreatedAt
		for _, guidance := range p.Guidance {
			e.Words = strings.TrimSpace(e.Words + "\n\n" + guidance.Body)
		}
	case "AgentSessionEvent prompted":
		if cmp.Or(prompt.Content.Type, "prompt") == "prompt" && session.ID != "" {
			e.ID, e.Kind, e.User, e.At, e.Words = prompt.ID, promptKind(prompt.Signal), prompt.UserID, prompt.CreatedAt, prompt.Content.Body
		}
	case "AppUserNotification issueUnassignedFromYou":
		e = event{ID: p.Notification.ID, Kind: undelegated, Ticket: p.Notification.IssueID, At: p.Notification.CreatedAt}
	case "PermissionChange teamAccessChanged", "OAuthApp revoked":
		e = event{ID: p.Type, Kind: accessChanged}
	}
	isEcho := e.User != "" && e.User == p.AppUserID
	if e.ID == "" || isEcho {
		return event{}, nil
	}
	// Its time decides between a stop and a reply, so one that is missing or impossible must not count.
	if age := now.Sub(e.At); age < -maxSkew || age > maxDelay {
		e.At = now
	}
	return e, nil
}

func validSignature(body []byte, signature string, secret text.Secret) bool {
	mac := hmac.New(sha256.New, []byte(secret.Reveal()))
	mac.Write(body)
	return secret != "" && hmac.Equal([]byte(signature), hex.AppendEncode(nil, mac.Sum(nil)))
}

// ServeHTTP takes a webhook. It answers 200 only once the event is on disk.
func (m *Manager) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	status, err := m.receive(w, req)
	// Linear shows a refusal to nobody, and in the end disables the webhook, so the
	// operator is told. The next webhook that is accepted ends the report.
	refusedLinear := status == http.StatusUnauthorized && req.Header.Get("Linear-Signature") != ""
	if refusedLinear || err == nil {
		m.opts.Report(nil, "a webhook was refused", err)
	}
	if err != nil {
		http.Error(w, err.Error(), status)
	}
}

func (m *Manager) receive(w http.ResponseWriter, req *http.Request) (status int, err error) {
	tooLarge := errors.New("the body is larger than 5 MiB")
	if req.ContentLength > maxBody {
		return http.StatusRequestEntityTooLarge, tooLarge
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, req.Body, maxBody))
	if err != nil {
		return http.StatusRequestEntityTooLarge, tooLarge
	}
	m.mu.Lock()
	repos, full := m.repos, m.queuedEvents >= maxQueuedEvents
	m.mu.Unlock()
	if !slices.ContainsFunc(repos, func(r *repo.Repo) bool {
		return validSignature(body, req.Header.Get("Linear-Signature"), r.Config.LinearWebhookSecret)
	}) {
		return http.StatusUnauthorized, errors.New("the signature is wrong, or bureau lacks LINEAR_WEBHOOK_SECRET or an app token")
	}
	e, err := parse(body, time.Now())
	switch {
	case errors.Is(err, errStale):
		return http.StatusUnauthorized, err
	case err != nil:
		return http.StatusBadRequest, err
	case e.Kind == accessChanged:
		m.opts.Wake("", "") // a tick finds out which access is left, and alerts
	case full:
		return http.StatusServiceUnavailable, errors.New("too many events are waiting")
	}
	if err := m.enqueue(e); err != nil {
		m.report("", err)
		return http.StatusServiceUnavailable, errors.New("the event could not be stored")
	}
	return http.StatusOK, nil
}
