package githubsim

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// CI tests a commit. It reports as the job "test" of the workflow "CI".
type CI func(sha string) (log string, ok bool)

// Check is a check run. Only Name and Conclusion are needed: the rest defaults
// to a finished job of the Actions workflow "CI", and no Conclusion means running.
type Check struct {
	Name, Status, Conclusion string
	App, Workflow, Event     string
	Suite                    int // higher is newer
	StartedAt                int // seconds
	Log, Annotation          string

	id int64
}

// Suite is a check suite, which for Actions is also a workflow run. One that is
// not listed follows from its checks.
type Suite struct {
	Suite                int
	App, Workflow, Event string
	Status, Conclusion   string

	id        int64
	startedAt int
}

// Status is a commit status.
type Status struct {
	Context, State string
	At             int // seconds
}

const actions = "github-actions"

// results is what has been reported on one commit. Later entries are newer.
type results struct {
	checks   []Check
	suites   []Suite
	statuses []Status
	attempt  int
	done     chan struct{} // nil unless the CI function makes these results
}

// SetCI changes how commits are tested from now on. Results already read stay.
func (s *Server) SetCI(ci CI) {
	defer s.lock()()
	s.opts.CI = ci
}

// HoldCI shows every result of the CI function as in progress, until released.
func (s *Server) HoldCI(hold bool) {
	defer s.lock()()
	s.held = hold
}

// SetChecks replaces everything reported on a commit.
func (s *Server) SetChecks(sha string, checks ...Check) { s.SetResults(sha, checks, nil, nil) }

// SetResults is SetChecks with suites and statuses.
func (s *Server) SetResults(sha string, checks []Check, suites []Suite, statuses []Status) {
	defer s.lock()()
	s.results[sha] = s.report(sha, checks, suites, statuses)
}

// CIRuns counts a run for every head that a pull request has had, and every re-run.
func (s *Server) CIRuns() int {
	defer s.lock()()
	runs := s.reruns
	for _, pr := range s.prs {
		runs += len(pr.Heads)
	}
	return runs
}

func (s *Server) isHead(sha string) bool {
	return slices.ContainsFunc(s.prs, func(pr *PR) bool { return slices.Contains(pr.Heads, sha) })
}

// report fills in defaults, ids and the suites that are not listed.
func (s *Server) report(sha string, checks []Check, suites []Suite, statuses []Status) *results {
	event := "push"
	if s.isHead(sha) {
		event = "pull_request"
	}
	res := &results{checks: slices.Clone(checks), suites: slices.Clone(suites), statuses: slices.Clone(statuses), attempt: 1}
	for i := range res.checks {
		c := &res.checks[i]
		c.id, c.App = s.id(), cmp.Or(c.App, actions)
		if c.Conclusion != "" {
			c.Status = cmp.Or(c.Status, "completed")
		}
		c.Status = cmp.Or(c.Status, "in_progress")
		if res.suite(c.Suite) == nil {
			res.suites = append(res.suites, Suite{Suite: c.Suite})
		}
	}
	slices.SortFunc(res.suites, func(a, b Suite) int { return a.Suite - b.Suite })
	for i := range res.suites {
		suite := &res.suites[i]
		jobs := slices.DeleteFunc(res.latest(), func(c Check) bool { return c.Suite != suite.Suite })
		first := append(jobs, Check{App: actions})[0]
		suite.id, suite.App, suite.startedAt = s.id(), cmp.Or(suite.App, first.App), first.StartedAt
		suite.Workflow, suite.Event = cmp.Or(suite.Workflow, first.Workflow, "CI"), cmp.Or(suite.Event, first.Event, event)
		if len(jobs) == 0 && i > 0 {
			suite.startedAt = res.suites[i-1].startedAt
		}
		if suite.Status == "" {
			suite.Status, suite.Conclusion = sum(jobs)
		}
	}
	return res
}

// sum gives the status and conclusion of a suite with these jobs.
func sum(jobs []Check) (status, conclusion string) {
	rank := []string{"skipped", "neutral", "success", "cancelled", "failure"}
	worst := 0
	for _, job := range jobs {
		if job.Status != "completed" {
			return "in_progress", ""
		}
		if !slices.Contains(rank, job.Conclusion) {
			job.Conclusion = "failure"
		}
		worst = max(worst, slices.Index(rank, job.Conclusion))
	}
	return "completed", rank[worst]
}

func (res *results) suite(number int) *Suite {
	if i := slices.IndexFunc(res.suites, func(s Suite) bool { return s.Suite == number }); i >= 0 {
		return &res.suites[i]
	}
	return nil
}

// latest drops replaced checks, but only within a suite.
func (res *results) latest() []Check {
	return lastOfEach(res.checks, func(c Check) Check { return Check{Name: c.Name, Suite: c.Suite} })
}

func (res *results) newestStatuses() []Status {
	statuses := slices.SortedStableFunc(slices.Values(res.statuses), func(a, b Status) int { return a.At - b.At })
	return lastOfEach(statuses, func(s Status) string { return strings.ToLower(s.Context) })
}

func lastOfEach[T any, K comparable](items []T, key func(T) K) (kept []T) {
	last := map[K]int{}
	for i, item := range items {
		last[key(item)] = i
	}
	for i, item := range items {
		if last[key(item)] == i {
			kept = append(kept, item)
		}
	}
	return kept
}

// outcomes gives each name's latest outcome, as lenient as GitHub's own view.
func (res *results) outcomes() map[string]bool {
	passed := map[string]bool{}
	for _, c := range res.checks {
		passed[c.Name] = slices.Contains([]string{"success", "neutral", "skipped"}, c.Conclusion)
	}
	for _, s := range res.newestStatuses() {
		before, twin := passed[s.Context]
		passed[s.Context] = s.State == "success" && (before || !twin)
	}
	return passed
}

var skipsCI = regexp.MustCompile(`\[(skip ci|ci skip|no ci|skip actions|actions skip)\]|\nskip-checks: ?true$`)

// tested gives a commit's results, and starts CI if it is due. It lets go of
// the lock while it waits a little for CI to end.
func (s *Server) tested(sha string) *results {
	if s.results[sha] == nil {
		_, _, message, _ := s.repo.commit(sha)
		due := s.isHead(sha) || s.repo.contains(s.repo.tip(s.repo.trunk), sha)
		if s.opts.CI == nil || !due || skipsCI.MatchString(message) {
			return &results{}
		}
		if s.held {
			return s.running(sha)
		}
		s.results[sha] = s.running(sha)
		s.start(sha)
	}
	if done := s.results[sha].done; done != nil && !s.held {
		s.mu.Unlock()
		select {
		case <-done:
		case <-time.After(10 * time.Second):
		}
		s.mu.Lock()
	}
	return s.known(sha)
}

// known gives the results so far, and starts nothing.
func (s *Server) known(sha string) *results {
	res := cmp.Or(s.results[sha], &results{})
	if s.held && res.done != nil {
		held := s.running(sha)
		held.attempt = res.attempt
		return held
	}
	return res
}

func (s *Server) running(sha string) *results {
	res := s.report(sha, []Check{{Name: "test"}}, nil, nil)
	// The run has the same id in every answer.
	res.suites[0].id, _ = strconv.ParseInt(sha[:12], 16, 64)
	return res
}

// start runs CI for a commit whose results show one running job.
func (s *Server) start(sha string) {
	ci, res, done := s.opts.CI, s.results[sha], make(chan struct{})
	res.done = done
	go func() {
		defer close(done)
		log, ok := ci(sha)
		s.mu.Lock()
		defer s.mu.Unlock()
		job := &res.checks[0]
		job.Status, job.Conclusion, job.Log = "completed", "success", log
		if !ok {
			job.Conclusion, job.Annotation = "failure", "Process completed with exit code 1."
		}
		res.suites[0].Status, res.suites[0].Conclusion = sum(res.checks)
	}()
}

// rerun keeps the run's id, and gives the commit to the CI function if there
// is one. Otherwise the run ends as it did before.
func (s *Server) rerun(sha string, suite Suite) {
	old := s.results[sha]
	if s.isHead(sha) {
		s.reruns++
	}
	if old.attempt++; s.opts.CI == nil {
		return
	}
	res := s.running(sha)
	res.attempt, res.suites[0].id, s.results[sha] = old.attempt, suite.id, res
	s.start(sha)
}
