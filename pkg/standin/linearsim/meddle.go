package linearsim

import (
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
)

// The methods here do to a ticket what bureau does not expect.

// DeleteComment deletes any comment. Whether Linear then takes its id again is unknown, so the caller says.
func (s *Server) DeleteComment(id string, freesID bool) {
	defer s.lock()()
	c := s.commentByID(id)
	c.Issue.Comments, s.root.Comments = without(c.Issue.Comments, c), without(s.root.Comments, c)
	s.used[id] = !freesID
}

// EditComment replaces any comment's body.
func (s *Server) EditComment(id, body string) {
	defer s.lock()()
	s.commentByID(id).Body = body
}

func (s *Server) commentByID(id string) *comment {
	return must(find(s.root.Comments, func(c *comment) bool { return c.ID == id }), id)
}

// MoveToTeam moves a ticket to Todo in another team, and gives its new key. The old key still finds it.
func (s *Server) MoveToTeam(key, team string) string {
	defer s.lock()()
	i, t := s.issue(key), s.team(team)
	t.lastNumber++
	i.Team, i.Identifier = t, fmt.Sprintf("%s-%d", t.Key, t.lastNumber)
	s.issues[i.Identifier] = i
	// A label of the old team gives way to its namesake in the new one, if there is one.
	for _, old := range slices.Clone(i.Labels) {
		if old.fits(t) {
			continue
		}
		i.setLabel(old, false)
		if n := slices.IndexFunc(s.root.IssueLabels, func(l *label) bool { return l.Name == old.Name && l.fits(t) }); n >= 0 {
			i.setLabel(s.root.IssueLabels[n], true)
		}
	}
	s.move(i, t.state("Todo"))
	return i.Identifier
}

// Hide takes a ticket out of every answer, as when it moves to a private team. Issue no longer finds it either.
func (s *Server) Hide(key string) {
	defer s.lock()()
	i := s.issue(key)
	s.root.Issues = without(s.root.Issues, i)
	if i.Parent != nil {
		i.Parent.Children = without(i.Parent.Children, i)
	}
	delete(s.issues, i.Identifier)
	delete(s.issues, strings.ToUpper(i.ID))
}

// Pin refuses every move of a ticket through the API, as a team's rule may.
func (s *Server) Pin(key string, pinned bool) {
	defer s.lock()()
	s.issue(key).pinned = pinned
}

// Poison makes every request fail that asks for this ticket's comments, as a row that Linear cannot load would.
func (s *Server) Poison(key string, poisoned bool) {
	defer s.lock()()
	s.issue(key).poisoned = poisoned
}

func requireReadable(parent reflect.Value, f field) {
	if f.Name != "comments" || !parent.CanAddr() {
		return
	}
	i, isIssue := parent.Addr().Interface().(*issue)
	require(!isIssue || !i.poisoned, &failure{http.StatusOK, "internal error", "INTERNAL_SERVER_ERROR", "Internal server error"})
}
