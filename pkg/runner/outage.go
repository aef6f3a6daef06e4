package runner

import (
	"context"
	"errors"

	"bureau/pkg/alert"
	"bureau/pkg/fault"
	"bureau/pkg/repo"
	"bureau/pkg/stages"
	"bureau/pkg/suite"
	"bureau/pkg/workspace"
)

// The keys of outages. Each alerts once, until it is cleared.
const (
	LinearOutage = "linear"
	GitHubOutage = "github"
	diskOutage   = "disk"
	configOutage = "config"
	loginOutage  = "login"
	limitOutage  = "limit"
)

const resumesByItself = "Nothing, unless it lasts: work resumes by itself."

// outages lists the kinds of error that every ticket would meet.
var outages = map[fault.Kind]fault.Outage{
	fault.LinearDown:   {Key: LinearOutage, Remedy: resumesByItself},
	fault.GitHubFailed: {Key: GitHubOutage, Remedy: resumesByItself},
	fault.AgentUnauth:  {Key: loginOutage, Remedy: "Log the agent in as the user that runs bureau. Work resumes by itself."},
	fault.UsageLimit:   {Key: limitOutage, Remedy: resumesByItself},
	fault.BadConfig:    {Key: configOutage, Remedy: "Run `bureau doctor`."},
}

// outageOf is nil unless err is trouble that no ticket is to blame for.
func outageOf(err error) *fault.Outage {
	if known, ok := errors.AsType[*fault.Outage](err); ok {
		return known
	}
	if base, ok := errors.AsType[suite.BaseFailure](err); ok {
		return &fault.Outage{Err: err, Key: suite.AlertKey, Remedy: stages.BaseRemedy(base)}
	}
	if errors.Is(err, fault.ErrRefused) {
		return nil
	}
	if errors.Is(err, workspace.ErrDiskFull) {
		return &fault.Outage{Err: err, Key: diskOutage, Remedy: "Free some space. Work resumes by itself."}
	}
	if outage, ok := outages[fault.Of(err)]; ok {
		outage.Err = err
		return &outage
	}
	return nil
}

// ReportOutage alerts once if err is an outage.
func ReportOutage(ctx context.Context, r *repo.Repo, err error) error {
	outage := outageOf(err)
	if outage == nil || outage.Reported {
		return nil
	}
	ctx, cancel := cleanupContext(ctx)
	defer cancel()
	return r.Alerts.Once(ctx, outage.Key, alert.Alert{Fault: fault.Of(err), Reason: err.Error(), Remedy: outage.Remedy})
}

// clearOutages lets the next of each alert again.
func clearOutages(r *repo.Repo, keys ...string) (err error) {
	for _, key := range keys {
		err = errors.Join(err, r.Alerts.Clear(key))
	}
	return err
}
