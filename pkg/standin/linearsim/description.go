package linearsim

import "time"

// document is a ticket's description. It has a history of its own, apart from the ticket's.
type document struct {
	ID                   string
	CreatedAt, UpdatedAt time.Time
	History              []version
}

type version struct {
	ActorIDs              []string
	ContentDataSnapshotAt time.Time
}

func (d *document) edit(by *user, at time.Time) {
	edit := version{ContentDataSnapshotAt: at}
	if by != nil {
		edit.ActorIDs = []string{by.ID}
	}
	d.UpdatedAt, d.History = at, append(d.History, edit)
}

// FileByIntegration marks a ticket as one that an integration filed in its creator's name.
func (s *Server) FileByIntegration(key string) {
	defer s.lock()()
	s.issue(key).BotActor = &struct{ Type string }{"slack"}
}
