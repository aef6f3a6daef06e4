package githubsim

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"
)

// Case is a pull request in some state, with the gate's right answer. What is
// omitted means an open, current, CLEAN pull request without reviews.
type Case struct {
	ID, Why, Source string
	Expect          string // merge, wait or refuse
	PR              struct {
		Draft, Fork, Behind bool
		MergeStateStatus    string
		Labels              []string
		Reviews             []Comment
		UnresolvedThreads   int
	}
	CheckRuns []struct {
		Check
		Repeat int    // stands for this many checks with distinct names
		On     string // "previous" for the commit before the head
	}
	Suites   []Suite
	Statuses []Status
	Required []string
}

// ReadCases reads JSON lists of cases.
func ReadCases(paths ...string) (all []Case, err error) {
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		var cases []Case
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&cases); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		all = append(all, cases...)
	}
	return all, nil
}

// Checks gives the checks on the head, or on the commit before it.
func (c Case) Checks(previous bool) (checks []Check) {
	for _, run := range c.CheckRuns {
		for i := 0; i < max(run.Repeat, 1) && (run.On == "previous") == previous; i++ {
			check := run.Check
			if run.Repeat > 0 {
				check.Name += fmt.Sprint("-", i)
			}
			checks = append(checks, check)
		}
	}
	return checks
}

// Load opens a pull request in the state that c describes, and gives its
// number. It sets the default branch's rules and may move its tip, so judge one
// case before loading the next. The repository may be empty. The head is long
// settled.
func (s *Server) Load(c Case) (int, error) {
	branch := "case/" + c.ID
	previous, err := s.importCommits(branch, c.PR.Behind)
	if err != nil {
		return 0, err
	}
	n, err := s.OpenPR(PR{Branch: branch, Title: c.ID, Draft: c.PR.Draft, Fork: c.PR.Fork, Labels: c.PR.Labels, CreatedAt: at(0)})
	if err != nil {
		return 0, err
	}
	s.Protect(Protection{Checks: slices.Clone(c.Required)})
	s.SetMergeState(n, cmp.Or(c.PR.MergeStateStatus, "CLEAN"))
	s.SetChecks(previous, c.Checks(true)...)
	s.SetResults(s.PR(n).Head, c.Checks(false), c.Suites, c.Statuses)
	for _, r := range c.PR.Reviews {
		s.SetPermission(r.User, "write")
		s.Review(n, r.User, r.State, r.Body)
	}
	for range c.PR.UnresolvedThreads {
		s.AddThread(n, "reviewer", "change.txt", 1, "Why this way?")
	}
	return n, nil
}

// importCommits makes a branch of two commits, and gives the first.
func (s *Server) importCommits(branch string, behind bool) (string, error) {
	defer s.lock()()
	var script string
	commit := func(ref, from, file string) {
		if from != "" {
			from = "from " + from + "\n"
		}
		script += fmt.Sprintf("commit refs/heads/%s\ncommitter GitHub <noreply@example.com> %d +0000\ndata <<END\nWrite %s\nEND\n%sM 644 inline %s\ndata <<END\n%s\nEND\n\n",
			ref, at(0).Unix(), file, from, file, branch)
	}
	base := s.repo.tip(s.repo.trunk)
	start := base
	if base == "" {
		commit(s.repo.trunk, "", "README")
		start = "refs/heads/" + s.repo.trunk
	}
	commit(branch, start, "change.txt")
	commit(branch, "", "fix.txt")
	if behind {
		commit(s.repo.trunk, base, "other.txt")
	}
	if _, err := git(s.repo.path, script, "fast-import", "--quiet"); err != nil {
		return "", err
	}
	return s.repo.git("rev-parse", branch+"^")
}
