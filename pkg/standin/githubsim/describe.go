package githubsim

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

func (s *Server) editPull(c call, pr *PR) any {
	var req struct {
		Title, Body *string
		State       string
	}
	if !c.decode(&req) {
		return errBadJSON
	}
	if req.State == "closed" {
		s.close(pr)
		return s.pull(pr)
	}
	title, body := *cmp.Or(req.Title, &pr.Title), *cmp.Or(req.Body, &pr.Body)
	if title == "" || len([]rune(title)) > 256 || len([]rune(body)) > 65536 {
		return &refusal{422, "title or body is empty or too long"}
	}
	pr.Title, pr.Body = title, body
	pr.Edits++
	return s.pull(pr)
}

func (s *Server) addComment(args object) any {
	input, _ := args["input"].(object)
	pr := s.find(integer(input["subjectId"]))
	if pr == nil {
		return errNoNode
	}
	pr.Comments = append(pr.Comments, s.comment(Viewer, fmt.Sprint(input["body"])))
	return object{"subject": object{"__typename": "PullRequest", "number": pr.Number, "state": pr.State, "title": pr.Title, "body": pr.Body}}
}

// requestReviewers takes all of the names or none.
func (s *Server) requestReviewers(c call, pr *PR) any {
	var req struct {
		Reviewers []string
		Teams     []string `json:"team_reviewers"`
	}
	if !c.decode(&req) {
		return errBadJSON
	}
	names := slices.Concat(req.Reviewers, each(req.Teams, func(team string) string { return s.opts.Owner + "/" + team }))
	for _, name := range names {
		switch {
		case name == Viewer:
			return &refusal{422, "Review cannot be requested from pull request author."}
		case s.permissions[name] == "" || s.permissions[name] == "none":
			return &refusal{422, "Reviews may only be requested from collaborators."}
		}
	}
	pr.Requested = slices.Concat(pr.Requested, names)
	return created(s.pull(pr))
}

// listCommits has only the filter by address. A collaborator has committed under any address that begins with their name.
func (s *Server) listCommits(c call) any {
	name, _, _ := strings.Cut(c.FormValue("author"), "@")
	if s.permissions[name] == "" {
		return []object{}
	}
	return []object{{"sha": s.repo.tip(s.repo.trunk), "author": object{"login": name}}}
}
