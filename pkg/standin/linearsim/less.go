package linearsim

import "slices"

// The methods here take away what Linear does not always give.

// DropHistory empties a ticket's history, as in its first three minutes.
func (s *Server) DropHistory(key string) {
	defer s.lock()()
	s.issue(key).History = nil
}

// DropDescriptionHistory empties the history of a ticket's description, as before Linear has taken a snapshot of it.
func (s *Server) DropDescriptionHistory(key string) {
	defer s.lock()()
	s.issue(key).DocumentContent.History = nil
}

// DropLastComment deletes a ticket's newest comment, such as a prompt's twin.
func (s *Server) DropLastComment(key string) {
	defer s.lock()()
	i := s.issue(key)
	last := i.Comments[len(i.Comments)-1]
	i.Comments = i.Comments[:len(i.Comments)-1]
	s.root.Comments = slices.DeleteFunc(s.root.Comments, func(c *comment) bool { return c == last })
}

// HideSession keeps a session out of polls until it next changes.
func (s *Server) HideSession(id string) {
	defer s.lock()()
	s.session(id).UpdatedAt = s.now().AddDate(-1, 0, 0)
}

// ShowDelegate sets or clears a ticket's delegate with no history and no session.
func (s *Server) ShowDelegate(key string, shown bool) {
	defer s.lock()()
	s.issue(key).Delegate = nil
	if shown {
		s.issue(key).Delegate = s.user(App)
	}
}
