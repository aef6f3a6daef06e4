package githubsim

// Amend is a person editing a pull request: its title, its draft mark or its comments.
func (s *Server) Amend(n int, edit func(*PR)) {
	defer s.lock()()
	edit(s.prs[n-1])
}
