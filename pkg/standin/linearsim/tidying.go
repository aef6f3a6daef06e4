package linearsim

import (
	"cmp"
	"fmt"
)

// The methods here are people tidying the workspace, with no thought of bureau.

// RemoveComment deletes a comment, whoever wrote it.
func (s *Server) RemoveComment(id string) {
	defer s.lock()()
	c := s.commentWithID(id)
	c.Issue.Comments, s.root.Comments = without(c.Issue.Comments, c), without(s.root.Comments, c)
}

// AmendComment replaces a comment's text, as its author can.
func (s *Server) AmendComment(id, body string) {
	defer s.lock()()
	s.commentWithID(id).Body = body
}

func (s *Server) commentWithID(id string) *comment {
	return must(find(s.root.Comments, func(c *comment) bool { return c.ID == id }), id)
}

// Transfer moves a ticket to another team, and gives its new key. The old key
// still finds it. Its state becomes that team's nearest.
func (s *Server) Transfer(key, teamKey string) string {
	defer s.lock()()
	i, t := s.issue(key), s.team(teamKey)
	t.lastNumber++
	i.Team, i.Identifier = t, fmt.Sprintf("%s-%d", t.Key, t.lastNumber)
	s.issues[i.Identifier] = i
	sameName := find(t.States, func(st *state) bool { return st.Name == i.State.Name })
	sameType := find(t.States, func(st *state) bool { return st.Type == i.State.Type })
	s.move(i, cmp.Or(sameName, sameType, t.States[0]))
	return i.Identifier
}
