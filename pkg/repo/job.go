package repo

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"bureau/pkg/agent"
	"bureau/pkg/linear"
	"bureau/pkg/schedule"
	"bureau/pkg/toolchain"
)

// jobVariables choose the files and servers that bureau and gh
// use. A scheduler reads no profile, so the job takes them from the operator's shell.
var jobVariables = []string{
	"BUREAU_HOME", "BUREAU_CONFIG", "BUREAU_ENV_FILE", "BUREAU_LINEAR_URL", "BUREAU_GITHUB_API_URL", "BUREAU_TELEGRAM_API_URL",
	"GH_CONFIG_DIR", "XDG_CONFIG_HOME",
	"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy",
}

// Job describes to the system's scheduler how to tick this checkout or, with
// serve, how to keep `bureau serve` running. It needs only r.Config.
func (r *Repo) Job(serve bool) (schedule.Job, error) {
	binary, err := os.Executable()
	if err != nil {
		return schedule.Job{}, err
	}
	// A link on PATH outlives the versioned folder that an upgrade removes.
	if link, err := exec.LookPath("bureau"); err == nil && filepath.IsAbs(link) {
		if target, _ := filepath.EvalSymlinks(link); target == binary {
			binary = link
		}
	}
	job := schedule.Job{
		Root: r.Config.Root, Binary: binary, Path: os.Getenv("PATH"), Env: map[string]string{}, Serve: serve,
		Every: time.Duration(r.Config.Agents.PollIntervalMinutes) * time.Minute, Cron: r.Config.Agents.Schedule,
	}
	names := slices.Concat(jobVariables, toolchain.CertificateVariables)
	for _, runner := range agent.All() {
		names = append(names, runner.Home)
	}
	for _, name := range names {
		if value := os.Getenv(name); value != "" {
			job.Env[name] = value
		}
	}
	return job, nil
}

// TickLock is the file that a tick in this checkout locks, and touches.
func (r *Repo) TickLock() string {
	return filepath.Join(r.Dir, "tick-"+linear.ID(r.Config.Root)+".lock")
}

// LastTick is when a tick last ran in this checkout; zero if none has.
func (r *Repo) LastTick() time.Time {
	info, err := os.Stat(r.TickLock())
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}
