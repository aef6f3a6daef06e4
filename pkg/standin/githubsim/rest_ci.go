package githubsim

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"net/http"
	"slices"
	"strings"
	"time"
)

func at(seconds int) time.Time { return time.Date(2026, 1, 1, 0, 0, seconds, 0, time.UTC) }

// idOf gives an app or a workflow its id.
func idOf(name string) uint32 { return crc32.ChecksumIEEE([]byte(name)) }

func (s *Server) listChecks(c call) any {
	res := s.tested(c.PathValue("sha"))
	checks := each(res.latest(), func(job Check) object {
		return object{
			"id": job.id, "name": job.Name, "status": job.Status, "conclusion": orNull(job.Conclusion), "started_at": at(job.StartedAt),
			"app": object{"id": idOf(job.App), "slug": job.App}, "check_suite": object{"id": res.suite(job.Suite).id},
			"html_url": fmt.Sprintf("https://github.example/%s/runs/%d", s.fullName(), job.id),
		}
	})
	slices.Reverse(checks)
	return object{"total_count": len(checks), "check_runs": c.page(checks)}
}

func (s *Server) listStatuses(c call) any {
	statuses := each(s.tested(c.PathValue("sha")).newestStatuses(), func(st Status) object {
		return object{"context": st.Context, "state": st.State, "created_at": at(st.At)}
	})
	// The combined state is left pending, as in a repository without statuses.
	return object{"state": "pending", "total_count": len(statuses), "statuses": c.page(statuses)}
}

func (s *Server) listWorkflows(call) any {
	if s.opts.CI == nil {
		return object{"total_count": 0, "workflows": []object{}}
	}
	return object{"total_count": 1, "workflows": []object{{"id": idOf("CI"), "name": "CI", "state": "active"}}}
}

func (suite Suite) run(attempt int) object {
	return object{
		"id": suite.id, "check_suite_id": suite.id, "workflow_id": idOf(suite.Workflow), "name": suite.Workflow, "event": suite.Event,
		"status": suite.Status, "conclusion": orNull(suite.Conclusion), "run_started_at": at(suite.startedAt), "run_attempt": attempt,
	}
}

// searchLimit is the most results that GitHub gives for a search of workflow runs.
const searchLimit = 1000

func (s *Server) listRuns(c call) any {
	res, runs := s.tested(c.FormValue("head_sha")), []object{}
	for _, suite := range slices.Backward(res.suites) {
		if suite.App == actions && suite.Event == cmp.Or(c.FormValue("event"), suite.Event) {
			runs = append(runs, suite.run(res.attempt))
		}
	}
	return object{"total_count": len(runs), "workflow_runs": c.page(runs[:min(len(runs), searchLimit)])}
}

// onRun shows a workflow run, or runs it again.
func (s *Server) onRun(c call) any {
	for sha, res := range s.results {
		for _, suite := range res.suites {
			switch {
			case suite.id != c.number("id"):
				continue
			case c.Method == http.MethodGet:
				return suite.run(res.attempt)
			case suite.Status != "completed":
				return &refusal{403, "This workflow is already running"}
			}
			s.rerun(sha, suite)
			return created{}
		}
	}
	return errNotFound
}

func (s *Server) job(c call) (Check, bool) {
	for _, res := range s.results {
		if i := slices.IndexFunc(res.checks, func(job Check) bool { return job.id == c.number("id") }); i >= 0 {
			return res.checks[i], true
		}
	}
	return Check{}, false
}

func (s *Server) listAnnotations(c call) any {
	switch job, found := s.job(c); {
	case !found:
		return errNotFound
	case job.Annotation != "":
		return []object{{"path": ".github", "start_line": 1, "annotation_level": "failure", "message": job.Annotation}}
	}
	return []object{}
}

func redirectToLog(c call) any {
	c.w.Header().Set("Location", c.origin()+"/signed/"+c.PathValue("id")+"?sig=signature")
	c.w.WriteHeader(http.StatusFound)
	return nil
}

// getLog plays the storage behind a signed address.
func (s *Server) getLog(c call) any {
	job, _ := s.job(c)
	switch {
	case c.Header.Get("Authorization") != "":
		return &refusal{400, "A signed address takes no token"}
	case job.Log == "":
		return errNotFound
	}
	log := strings.TrimRight(job.Log, "\n") + "\n"
	if job.Conclusion == "failure" {
		log += "##[error]Process completed with exit code 1.\n"
	}
	c.w.Header().Set("Content-Type", "text/plain")
	for line := range strings.Lines(log + "Post job cleanup.\nCleaning up orphan processes\n") {
		fmt.Fprint(c.w, "2026-01-01T00:00:00.0000000Z ", line)
	}
	return nil
}
