package session

import "time"

// kind is what a person did. Its values are stored.
type kind string

const (
	opened        kind = "opened"   // a delegation or a mention
	prompted      kind = "prompted" // a reply in a session
	stopped       kind = "stopped"
	dismissed     kind = "dismissed"
	undelegated   kind = "undelegated"
	accessChanged kind = "regranted" // the app's access changed, or was revoked
)

// event is something that a person did. A webhook and a poll give it the same ID.
type event struct {
	ID      string    `json:"id"`
	Kind    kind      `json:"kind"`
	Ticket  string    `json:"ticket"`
	Session string    `json:"session,omitempty"`
	User    string    `json:"user,omitempty"`
	At      time.Time `json:"at"`
	Opening string    `json:"opening,omitempty"` // the comment that opened the session
	Source  string    `json:"source,omitempty"`  // the id of that comment, if it is in another comment thread
	Words   string    `json:"words,omitempty"`   // a reply, or the workspace's guidance

	receivedAt  time.Time
	acknowledge func() // tells Linear that a new session was seen; a second call waits for the first
}

// promptKind tells a stop from a reply. Linear sends both as prompts.
func promptKind(signal string) kind {
	if signal == "stop" {
		return stopped
	}
	return prompted
}
