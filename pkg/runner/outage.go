package runner

import (
	"context"
	"errors"
	"fmt"

	"bureau/pkg/alert"
	"bureau/pkg/fault"
	"bureau/pkg/linear"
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

// ResumesByItself is the remedy for a service that is down.
const ResumesByItself = "Nothing, unless it lasts: work resumes by itself."

// outages lists the kinds of error that every ticket may meet. Whether a failed
// request to Linear or GitHub is one of those is for the dispatcher's checkup to say.
var outages = map[fault.Kind]fault.Outage{
	fault.LinearDown:   {Key: LinearOutage, Remedy: ResumesByItself},
	fault.GitHubFailed: {Key: GitHubOutage, Remedy: ResumesByItself},
	fault.AgentUnauth:  {Key: loginOutage, Remedy: "Log the agent in as the user that runs bureau. Work resumes by itself."},
	fault.UsageLimit:   {Key: limitOutage, Remedy: ResumesByItself},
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
	if errors.Is(err, fault.ErrRefused) || errors.Is(err, linear.ErrNotFound) || errors.Is(err, linear.ErrTooLong) {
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

// IsShared reports whether a step's error shows by itself that every ticket would meet it.
// A failed request does not: one ticket's data can make a working service fail.
func IsShared(err error) bool {
	_, declared := errors.AsType[*fault.Outage](err)
	return declared || (outageOf(err) != nil && !fault.Is(err, fault.LinearDown, fault.GitHubFailed))
}

// reportMetBy alerts once for a step's error, if that is shared.
func reportMetBy(ctx context.Context, r *repo.Repo, key string, err error) error {
	if !IsShared(err) {
		return nil
	}
	if fault.Is(err, fault.BadConfig) { // the setting may be that of this ticket's flight
		err = fmt.Errorf("%s: %w", key, err)
	}
	return ReportOutage(ctx, r, err)
}

// ReportOutage alerts once if err, which no single ticket has caused, is an outage.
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
