package githubsim

// EditComment replaces the body of a comment or a review, wherever on the pull request it is.
func (s *Server) EditComment(n int, id int64, body string) {
	defer s.lock()()
	pr := s.prs[n-1]
	lists := [][]Comment{pr.Comments, pr.Reviews}
	for _, t := range pr.Threads {
		lists = append(lists, t.Comments)
	}
	for _, comments := range lists {
		for i := range comments {
			if comments[i].ID == id {
				comments[i].Body = body
			}
		}
	}
}
