package githubsim

// Quirks are ways in which one GitHub, or one repository's settings, differs from another.
type Quirks struct {
	UnknownFields []string // the GraphQL fields that an older Enterprise Server lacks
	DeleteOnMerge bool     // a merge deletes the pull request's branch
}

// SetQuirks replaces the quirks, of which a new Server has none.
func (s *Server) SetQuirks(quirks Quirks) {
	defer s.lock()()
	s.quirks = quirks
}
