package github

import (
	"context"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"bureau/pkg/gate"
)

type checkRun struct {
	ID                       int64
	Name, Status, Conclusion string
	StartedAt                time.Time          `json:"started_at"`
	CompletedAt              time.Time          `json:"completed_at"`
	URL                      string             `json:"html_url"`
	Suite                    struct{ ID int64 } `json:"check_suite"`
	Output                   struct{ Title, Summary string }
	App                      struct {
		ID   int64
		Slug string
	}
}

// workflowRun and commitStatus convert to the gate's types, field for field.
type workflowRun struct {
	ID                 int64
	SuiteID            int64 `json:"check_suite_id"`
	WorkflowID         int64 `json:"workflow_id"`
	Name, Event        string
	Status, Conclusion string
	Attempt            int       `json:"run_attempt"`
	StartedAt          time.Time `json:"run_started_at"`
	URL                string    `json:"html_url"`
}

type commitStatus struct {
	ID             int64
	Context, State string
	At             time.Time `json:"created_at"`
	URL            string    `json:"target_url"`
	Summary        string    `json:"description"`
}

// ciPage is a page of any of the three lists.
type ciPage struct {
	Total        *int          `json:"total_count"`
	CheckRuns    []checkRun    `json:"check_runs"`
	WorkflowRuns []workflowRun `json:"workflow_runs"`
	Statuses     []commitStatus
}

// CI reads everything that has been reported on a commit.
func (c *Client) CI(ctx context.Context, sha string) (gate.CI, error) { return c.ci(ctx, sha, "") }

// PushCI is CI with only those workflow runs that the commit's push started.
// Scheduled runs pile up on a quiet branch's tip, and GitHub lists at most 1,000.
func (c *Client) PushCI(ctx context.Context, sha string) (gate.CI, error) {
	return c.ci(ctx, sha, "event=push&")
}

func (c *Client) ci(ctx context.Context, sha, runFilter string) (gate.CI, error) {
	var ci gate.CI
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		runs, err := list(ctx, c, "/commits/"+sha+"/check-runs", "", func(p ciPage) ([]checkRun, *int) { return p.CheckRuns, p.Total })
		ci.CheckRuns = each(runs, func(r checkRun) gate.CheckRun {
			return gate.CheckRun{
				ID: r.ID, SuiteID: r.Suite.ID, AppID: r.App.ID, Actions: r.App.Slug == "github-actions",
				Name: r.Name, Status: r.Status, Conclusion: r.Conclusion, StartedAt: r.StartedAt, CompletedAt: r.CompletedAt,
				URL: r.URL, Summary: strings.TrimSpace(r.Output.Title + "\n" + r.Output.Summary),
			}
		})
		return err
	})
	group.Go(func() error {
		runs, err := list(ctx, c, "/actions/runs", "head_sha="+sha+"&"+runFilter, func(p ciPage) ([]workflowRun, *int) { return p.WorkflowRuns, p.Total })
		ci.WorkflowRuns = each(runs, func(r workflowRun) gate.WorkflowRun { return gate.WorkflowRun(r) })
		return err
	})
	group.Go(func() error {
		statuses, err := list(ctx, c, "/commits/"+sha+"/status", "", func(p ciPage) ([]commitStatus, *int) { return p.Statuses, p.Total })
		ci.Statuses = each(statuses, func(s commitStatus) gate.Status { return gate.Status(s) })
		return err
	})
	if err := group.Wait(); err != nil {
		return gate.CI{}, err
	}
	return ci, nil
}

// Rerun runs a workflow run again. A run that is still going is left alone.
func (c *Client) Rerun(ctx context.Context, runID int64) error {
	path := fmt.Sprintf("/actions/runs/%d", runID)
	tried := false
	return c.retry(ctx, func() error {
		if tried { // the request may have landed although its answer was lost
			var run workflowRun
			if err := c.get(ctx, path, &run); err != nil || run.Status != "completed" || run.Attempt > 1 {
				return err
			}
		}
		tried = true
		if err := c.post(ctx, path+"/rerun", nil, nil); !says(err, "already running") {
			return err
		}
		return nil
	})
}
