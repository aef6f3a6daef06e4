package gate

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// CI is everything that has been reported on one commit, in any order.
type CI struct {
	CheckRuns    []CheckRun
	WorkflowRuns []WorkflowRun
	Statuses     []Status
}

// Began is when the first result appeared, which is soon after the push. It is
// zero if nothing says.
func (ci CI) Began() (first time.Time) {
	note := func(at time.Time) {
		if earlier := !at.IsZero() && at.Before(first); earlier || first.IsZero() {
			first = at
		}
	}
	for _, job := range ci.CheckRuns {
		note(job.StartedAt)
	}
	for _, status := range ci.Statuses {
		note(status.At)
	}
	return first
}

// Took is the time from the first result to the last, or 0 if nothing says.
func (ci CI) Took() time.Duration {
	began := ci.Began()
	if began.IsZero() {
		return 0
	}
	times := []time.Time{began}
	for _, job := range ci.CheckRuns {
		times = append(times, job.CompletedAt)
	}
	for _, status := range ci.Statuses {
		times = append(times, status.At)
	}
	return slices.MaxFunc(times, time.Time.Compare).Sub(began)
}

// CheckRun is one job, of GitHub Actions or of another app.
type CheckRun struct {
	ID, SuiteID, AppID int64
	Actions            bool
	Name               string
	Status, Conclusion string
	StartedAt          time.Time
	CompletedAt        time.Time
	URL, Summary       string
}

// WorkflowRun is one run of an Actions workflow. Its jobs share its SuiteID.
type WorkflowRun struct {
	ID, SuiteID, WorkflowID int64
	Name, Event             string
	Status, Conclusion      string
	Attempt                 int
	StartedAt               time.Time
	URL                     string
}

// Status is a commit status.
type Status struct {
	ID             int64
	Context, State string
	At             time.Time
	URL, Summary   string
}

// Check is one result that counts: a job, a status, or a whole workflow run.
type Check struct {
	Name       string `json:"name"`
	ID         int64  `json:"id,omitempty"`     // the check run, if it is one
	RunID      int64  `json:"run_id,omitempty"` // the workflow run, if it has one
	Actions    bool   `json:"actions"`
	Conclusion string `json:"conclusion"`
	URL        string `json:"url,omitempty"`
	Summary    string `json:"-"`

	appID int64
}

// Broken says that CI gave no verdict, so a change to the code would not help.
func (c Check) Broken() bool {
	// From Actions, "action required" means that a person must let the workflow run. From another app it means "no".
	awaitsPermission := c.Conclusion == "action_required" && c.Actions
	return awaitsPermission || slices.Contains([]string{"cancelled", "stale", "startup_failure"}, c.Conclusion)
}

// passes lists what does not block, so an unknown conclusion is a failure.
func passes(conclusion string) bool {
	return conclusion == "success" || conclusion == "neutral" || conclusion == "skipped"
}

// results is a commit's CI, less whatever a later result has replaced.
type results struct {
	reported  []Check // every job and status
	pending   []string
	failed    []Check
	successes int
}

// producer is a workflow with its event, or another app. A result replaces only an earlier one of the same producer.
type producer struct {
	workflow, app, suite int64
	event                string
}

// run is a suite of jobs from one producer.
type run struct {
	WorkflowRun // made up from the jobs, with ID 0, if the suite is no workflow run
	producer    producer
	jobs        []CheckRun
}

func (r *run) finished() bool { return r.Status == "completed" }

func (r *run) compare(other *run) int {
	return cmp.Or(r.StartedAt.Compare(other.StartedAt), cmp.Compare(r.ID, other.ID), cmp.Compare(r.SuiteID, other.SuiteID))
}

// runs groups the jobs by suite, oldest run first.
func (ci CI) runs() []*run {
	var runs []*run
	bySuite := map[int64]*run{}
	for _, w := range ci.WorkflowRuns {
		bySuite[w.SuiteID] = &run{WorkflowRun: w, producer: producer{workflow: w.WorkflowID, event: w.Event}}
		runs = append(runs, bySuite[w.SuiteID])
	}
	for _, job := range ci.CheckRuns {
		r := bySuite[job.SuiteID]
		if r == nil {
			r = &run{SuiteID: job.SuiteID, Status: "completed", producer: producer{app: job.AppID}}
			if job.Actions { // its workflow is unknown, so no other suite may replace it
				r.producer.suite = job.SuiteID
			}
			bySuite[job.SuiteID], runs = r, append(runs, r)
		}
		r.jobs = append(r.jobs, job)
		if r.ID == 0 && job.Status != "completed" {
			r.Status = job.Status
		}
		firstSuccess := job.Conclusion == "success" && r.Conclusion == ""
		if r.ID == 0 && (firstSuccess || !passes(job.Conclusion)) {
			r.Conclusion = cmp.Or(job.Conclusion, "unknown")
		}
	}
	slices.SortFunc(runs, (*run).compare)
	return runs
}

func (ci CI) results() results {
	var res results
	var order []producer
	history := map[producer][]*run{}
	for _, r := range ci.runs() {
		if history[r.producer] == nil {
			order = append(order, r.producer)
		}
		history[r.producer] = append(history[r.producer], r)
	}
	for _, p := range order {
		res.addJobs(history[p])
		res.addRuns(history[p])
	}
	res.addStatuses(ci.Statuses)
	// One failing job often cancels its siblings, which says nothing about CI itself.
	red := map[int64]bool{}
	for _, c := range res.failed {
		if c.RunID != 0 && !c.Broken() {
			red[c.RunID] = true
		}
	}
	res.failed = slices.DeleteFunc(res.failed, func(c Check) bool { return c.Conclusion == "cancelled" && red[c.RunID] })
	return res
}

// addJobs judges the latest job of each name in one producer's runs.
func (res *results) addJobs(runs []*run) {
	type placed struct {
		CheckRun
		run int
	}
	latest := map[string]placed{}
	for i, r := range runs {
		for _, job := range r.jobs {
			// A skip proves nothing, so it never hides a job that ran.
			old, seen := latest[job.Name]
			skipped, oldSkipped := job.Conclusion == "skipped", old.Conclusion == "skipped"
			replacesSkip := oldSkipped && !skipped
			newerOfItsKind := oldSkipped == skipped && job.ID > old.ID
			if !seen || replacesSkip || newerOfItsKind {
				latest[job.Name] = placed{job, i}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(latest)) {
		job := latest[name]
		own, newer := runs[job.run], runs[job.run+1:]
		// A matrix job that is cancelled early has a name that no full run repeats.
		if job.Conclusion == "cancelled" && slices.ContainsFunc(newer, func(r *run) bool {
			return r.finished() && r.Conclusion == "success" && !slices.ContainsFunc(r.jobs, func(j CheckRun) bool { return j.Name == name })
		}) {
			continue
		}
		// A re-run keeps its run, and the last attempt's jobs can linger in it.
		fromLastAttempt := own.Attempt > 1 && !own.finished() && job.StartedAt.Before(own.StartedAt)
		newerRunGoing := slices.ContainsFunc(newer, func(r *run) bool { return !r.finished() })
		beingRetried := !passes(job.Conclusion) && (fromLastAttempt || newerRunGoing)
		check := Check{name, job.ID, own.ID, job.Actions, job.Conclusion, job.URL, job.Summary, job.AppID}
		res.add(check, job.Status != "completed" || beingRetried, passes(job.Conclusion))
	}
}

// addRuns finds what jobs cannot show: a run whose next job does not exist
// yet, and one that failed before it had any.
func (res *results) addRuns(runs []*run) {
	var newest *run
	for _, r := range runs {
		if r.ID == 0 {
			continue
		}
		if !r.finished() {
			res.pending = append(res.pending, "workflow "+r.Name)
		}
		if r.Conclusion != "skipped" {
			newest = r
		}
	}
	if newest != nil && newest.finished() && !passes(newest.Conclusion) &&
		!slices.ContainsFunc(res.failed, func(c Check) bool { return c.RunID == newest.ID }) {
		res.failed = append(res.failed, Check{Name: newest.Name, RunID: newest.ID, Actions: true, Conclusion: newest.Conclusion, URL: newest.URL})
	}
}

func (res *results) addStatuses(statuses []Status) {
	newest := map[string]Status{}
	for _, s := range statuses {
		key := strings.ToLower(s.Context)
		if old, seen := newest[key]; !seen || cmp.Or(s.At.Compare(old.At), cmp.Compare(s.ID, old.ID)) > 0 {
			newest[key] = s
		}
	}
	for _, key := range slices.Sorted(maps.Keys(newest)) {
		s := newest[key]
		res.add(Check{Name: s.Context, Conclusion: s.State, URL: s.URL, Summary: s.Summary}, s.State == "pending", s.State == "success")
	}
}

func (res *results) add(c Check, pending, passed bool) {
	res.reported = append(res.reported, c)
	switch {
	case pending:
		res.pending = append(res.pending, c.Name)
	case !passed:
		res.failed = append(res.failed, c)
	case c.Conclusion == "success":
		res.successes++
	}
}

// has says whether a required check has reported. A status does not name its
// app, so there GitHub's own BLOCKED enforces the tie.
func (res *results) has(want Requirement) bool {
	return slices.ContainsFunc(res.reported, func(c Check) bool {
		return strings.EqualFold(c.Name, strings.TrimSpace(want.Name)) && (want.AppID <= 0 || c.ID == 0 || c.appID == want.AppID)
	})
}

// State is the health of a branch.
type State string

// The states of a branch.
const (
	None    State = "none"
	Pending State = "pending"
	Green   State = "green"
	Red     State = "red"
)

// Health judges the tip of a base branch by what its push set off. Scheduled
// and manual workflows report on the same commit without testing it, and the
// next push often cancels a run.
func Health(ci CI) (State, []Check) {
	counts := map[int64]bool{} // by suite
	for _, w := range ci.WorkflowRuns {
		counts[w.SuiteID] = w.Event == "push" && w.Conclusion != "cancelled"
	}
	ci.WorkflowRuns = slices.DeleteFunc(slices.Clone(ci.WorkflowRuns), func(w WorkflowRun) bool { return !counts[w.SuiteID] })
	ci.CheckRuns = slices.DeleteFunc(slices.Clone(ci.CheckRuns), func(c CheckRun) bool {
		ofAnotherRun := c.Actions && !counts[c.SuiteID]
		return ofAnotherRun || c.Conclusion == "cancelled"
	})
	switch res := ci.results(); {
	case len(res.failed) > 0:
		return Red, res.failed
	case len(res.pending) > 0:
		return Pending, nil
	case res.successes > 0:
		return Green, nil
	}
	return None, nil
}

var skipMarker = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?im)\[(skip ci|ci skip|no ci|skip actions|actions skip)\]|^skip-checks: ?true\s*$`)
})

// SkipsCI says whether a commit message tells GitHub Actions not to run.
func SkipsCI(commitMessage string) bool { return skipMarker().MatchString(commitMessage) }
