package schedule

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
	"unicode"

	"bureau/pkg/fault"
	"bureau/pkg/text"
)

// Job is bureau running unattended in one checkout.
type Job struct {
	Name   string            // the same every time for a checkout; made from Root if empty
	Root   string            // absolute
	Binary string            // absolute
	Path   string            // PATH
	Env    map[string]string // further variables, with no secret but a proxy's login
	Every  time.Duration
	Cron   string // wins over Every
	Serve  bool   // keep `bureau serve` running, in place of ticks
}

// LogFile is where a job's output goes, below its Root.
const LogFile = "logs/schedule.log"

const stopSeconds = 120 // time for running stages to save their work

// id names the job's files and marks its crontab line.
func (j Job) id() string {
	sum := sha256.Sum256([]byte(filepath.Clean(j.Root)))
	name := cmp.Or(j.Name, fmt.Sprintf("%s-%x", filepath.Base(j.Root), sum[:4]))
	return "bureau-" + regexp.MustCompile(`[^\w-]`).ReplaceAllString(strings.TrimPrefix(name, "bureau-"), "_")
}

func (j Job) check() error {
	for _, path := range []string{j.Root, j.Binary, os.Getenv("HOME")} {
		if !filepath.IsAbs(path) {
			return fault.BadConfig.Errorf("a schedule needs absolute paths for the checkout, the binary and HOME, not %q", path)
		}
	}
	for _, value := range append(j.env(), j.Root, j.Binary, j.launcherPath()) {
		if text.Redact(value) != value {
			return fault.BadConfig.Errorf("%s holds a secret, and a schedule's files must hold none: put it in .env", text.Redact(value))
		}
		if strings.ContainsFunc(value, unicode.IsControl) {
			return fault.BadConfig.Errorf("%q holds a control character, which a scheduler cannot read: rename it", value)
		}
	}
	return nil
}

// launcherPath is outside $BUREAU_HOME, so that deleting that does not stop the job.
func (j Job) launcherPath() string {
	return filepath.Join(os.Getenv("HOME"), ".local", "share", "bureau-schedule", j.id()+".sh")
}

func (j Job) launcher(guard string) string {
	script := "# Written by `bureau schedule install`, which replaces any edit.\n" + guard
	script += exports(j.env())
	if len(j.privateEnv()) > 0 {
		script += fmt.Sprintf("[ ! -f %[1]s ] || . %[1]s\n", quote(j.privatePath()))
	}
	return script + "cd " + quote(j.Root) + ` || exit 22
mkdir -p logs
[ -s logs/.gitignore ] || echo '*' >logs/.gitignore
log=` + LogFile + `
[ -f $log ] && [ $(wc -c <$log) -gt 5242880 ] && mv -f $log $log.1
date '+== %Y-%m-%d %H:%M:%S' >>$log
exec "$@" >>$log 2>&1
`
}

// argv is what the scheduler starts.
func (j Job) argv() []string {
	if j.Serve {
		return []string{"/bin/sh", j.launcherPath(), j.Binary, "serve"}
	}
	return []string{"/bin/sh", j.launcherPath(), j.Binary, "tick"}
}

func quote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
