package runner

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"bureau/pkg/flight"
	"bureau/pkg/linear"
	"bureau/pkg/merge"
	"bureau/pkg/repo"
	"bureau/pkg/stages"
	"bureau/pkg/ticket"
)

// newJob is what the stage is handed. In a run that does no work, it serves only to publish a record.
func (r *run) newJob() *stages.Job {
	cfg, stage := r.repo.Config, r.claim.note.Stage
	job := &stages.Job{
		Stage: stage, Ticket: r.ticket, Flight: flightOf(r.repo, r.ticket), Change: r.claim.note.Change, PR: r.pr, Tips: r.tree.tips,
		Settings: stages.Settings{
			Agents: cfg.Agents, Panel: cfg.Panel(), TestCmd: cfg.TestCmd(), CopyVoiceFile: cfg.Repo.CopyVoiceFile,
			TestsElsewhere: cfg.Repo.TestNetwork && cfg.Agents.Sandbox != "off",
			VerifiesDeploy: cfg.Repo.VerifyCmd != "", VerifyLimit: time.Duration(cfg.Repo.VerifySeconds) * time.Second,
		},
		Git: r.repo.Git, GitHub: r.repo.GitHub, Linear: linearTicket{r.repo, r.ticket},
	}
	job.Settings.Runner, job.Settings.Model = cfg.Agent(stage)
	if r.work != nil {
		job.Tree, job.Tests, job.Agent, job.Frame = r.tree, r.work.tests, r.work.agents, frame{r}
		job.Deployer = deployer{r.repo, r.tree, r.log}
		job.Gate = &merge.Merger{
			Reader: merge.NewReader(r.repo), Lease: r.claim.lease, Alerts: r.repo.Alerts,
			ReadTicket: r.repo.Ticket, Warn: r.log.warn, Checkpoint: job.Frame.Checkpoint,
		}
	}
	return job
}

// keepPR notes the pull request that a stage may have opened.
func (r *run) keepPR(job *stages.Job) {
	r.pr, r.claim.note.Change.PR = job.PR, job.Ticket.PR
}

// flightOf is the ticket's flight, or an empty one.
func flightOf(r *repo.Repo, s *ticket.Snapshot) *flight.Flight {
	return cmp.Or(r.Flight(s.Flight), &flight.Flight{}).On(s)
}

// frame is the part of a run that a stage may call.
type frame struct{ run *run }

func (f frame) Checkpoint(ctx context.Context, name string, record ticket.Record) error {
	r := f.run
	record = r.complete(record)
	r.ledger.share()
	record.ID, record.USD = linear.ID(r.claim.note.ID, name), r.ledger.unrecorded()
	if _, err := r.repo.WriteRecord(ctx, r.ticket.ID, record); err != nil {
		return fmt.Errorf("post the record of %s: %w", name, err)
	}
	r.ledger.noteRecord(record)
	return nil
}

func (f frame) Show(ctx context.Context, records []ticket.Record) error {
	return f.run.show(ctx, "shown", records)
}

func (f frame) LockBase(ctx context.Context, act string) (context.Context, error) {
	lease, err := f.run.repo.Git.Claim(ctx, act+"-"+strings.ReplaceAll(f.run.tree.tips.Base, "/", "-"), "")
	if err != nil {
		return nil, err
	}
	f.run.work.baseLock = lease
	return lease.Context(), nil
}

func (f frame) ReportOutage(ctx context.Context, outage error) {
	f.Warn(ReportOutage(ctx, f.run.repo, outage))
}

func (f frame) Warn(err error) { f.run.log.warn(err) }
