package githubsim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// Merge is the audit of one merge.
type Merge struct {
	PR                 int
	Head, Base, Commit string // Base is the base's tip before, and Commit its tip after
	Method             string
	Green, Current     bool // whether Head had passed CI, and contained Base
	Bypassed           bool // only the owner's rights let it past protection
	ByHand             bool
}

// Merges gives every merge, in order.
func (s *Server) Merges() []Merge {
	defer s.lock()()
	return slices.Clone(s.merges)
}

// MergeByHand squashes a pull request as a person would, whatever its checks say.
func (s *Server) MergeByHand(n int) error {
	defer s.lock()()
	if _, refused := s.merge(s.prs[n-1], mergeRequest{Method: "squash", byHand: true}); refused != nil {
		return refused
	}
	return nil
}

type mergeRequest struct {
	SHA     string
	Method  string `json:"merge_method"`
	Title   string `json:"commit_title"`
	Message string `json:"commit_message"`

	byHand, queued bool
}

func (s *Server) merge(pr *PR, req mergeRequest) (string, *refusal) {
	s.tested(pr.Head)
	s.sync()
	rules, method, base := s.rules(pr), cmp.Or(req.Method, "merge"), s.repo.tip(pr.Base)
	res := s.known(pr.Head)
	current := s.repo.contains(pr.Head, base)
	unmet := s.unmet(pr, res) || (rules.Strict && !current) || rules.Queue
	plain := !req.byHand && !req.queued
	switch {
	case !slices.Contains([]string{"squash", "merge", "rebase"}, method):
		return "", &refusal{422, "merge_method is invalid"}
	case pr.State != "OPEN" || s.repo.mergedTree(base, pr.Head) == "":
		return "", &refusal{405, "Pull Request is not mergeable"}
	case pr.Draft:
		return "", &refusal{405, "Pull Request is still a draft"}
	case req.SHA != "" && req.SHA != pr.Head:
		return "", &refusal{409, "Head branch was modified. Review and try the merge again."}
	case plain && !s.protection.allows(method):
		return "", &refusal{405, fmt.Sprintf("The %s method is not allowed on this repository.", method)}
	case plain && rules.Queue && (rules.Ruleset || rules.Enforced): // an owner's token skips a classic queue
		return "", &refusal{405, "Changes must be made through the merge queue"}
	case plain && unmet && rules.Enforced:
		return "", &refusal{405, "Repository rule violations found"}
	}

	message := cmp.Or(req.Title, fmt.Sprintf("%s (#%d)", pr.Title, pr.Number)) + "\n\n" + cmp.Or(req.Message, pr.Body)
	commit, err := s.repo.merge(method, base, pr.Head, message)
	if err != nil {
		return "", &refusal{405, "This branch can't be merged: " + err.Error()}
	}
	if _, err := s.repo.git("update-ref", "refs/heads/"+pr.Base, commit, base); err != nil {
		return "", &refusal{405, "Base branch was modified. Review and try the merge again."}
	}
	if s.quirks.DeleteOnMerge {
		_, _ = s.repo.git("update-ref", "-d", "refs/heads/"+pr.Branch)
	}
	s.repo.tips = nil
	pr.State, pr.MergeCommit = "MERGED", commit
	pr.updatedAt, pr.mergedByQueue = now(), req.queued
	s.leaveQueue(pr, removedByMerge)
	green := len(res.outcomes()) > 0 && res.passing()
	s.merges = append(s.merges, Merge{pr.Number, pr.Head, base, commit, method, green, current, plain && unmet, req.byHand})
	return commit, nil
}

func (p Protection) allows(method string) bool {
	return len(p.Methods) == 0 || slices.Contains(p.Methods, method)
}

func (res *results) passing() bool {
	return !slices.Contains(slices.Collect(maps.Values(res.outcomes())), false)
}

func (s *Server) rules(pr *PR) Protection {
	if pr.Base != s.repo.trunk {
		return Protection{}
	}
	return s.protection
}

// unmet says whether a required check or review is wanting.
func (s *Server) unmet(pr *PR, res *results) bool {
	passed, decision := res.outcomes(), s.reviewDecision(pr)
	lacksApproval := decision != "" && decision != "APPROVED"
	return lacksApproval || slices.ContainsFunc(s.rules(pr).Checks, func(name string) bool { return !passed[name] })
}

// reviewDecision is empty without a review rule, and counts only writers.
func (s *Server) reviewDecision(pr *PR) string {
	opinions := slices.DeleteFunc(slices.Clone(pr.Reviews), func(r Comment) bool {
		mayWrite := s.permissions[r.User] == "write" || s.permissions[r.User] == "admin"
		return r.State == "COMMENTED" || r.State == "PENDING" || !mayWrite
	})
	count := map[string]int{}
	for _, r := range lastOfEach(opinions, func(r Comment) string { return r.User }) {
		count[r.State]++
	}
	switch needed := s.rules(pr).Reviews; {
	case needed == 0:
		return ""
	case count["CHANGES_REQUESTED"] > 0:
		return "CHANGES_REQUESTED"
	case count["APPROVED"] < needed:
		return "REVIEW_REQUIRED"
	}
	return "APPROVED"
}

func (s *Server) mergeState(pr *PR) string {
	if pr.mergeState != "" || pr.State != "OPEN" {
		return cmp.Or(pr.mergeState, "UNKNOWN")
	}
	if len(s.rules(pr).Checks) > 0 {
		s.tested(pr.Head)
	}
	res, base := s.known(pr.Head), s.repo.tip(pr.Base)
	current := s.repo.contains(pr.Head, base)
	switch {
	case !current && s.repo.mergedTree(base, pr.Head) == "":
		return "DIRTY"
	case s.unmet(pr, res):
		return "BLOCKED"
	case !current && s.rules(pr).Strict:
		return "BEHIND"
	case !res.passing():
		return "UNSTABLE"
	}
	return "CLEAN"
}
