package schedule

import (
	"fmt"
	"os/exec"
	"strings"
	"time"

	"bureau/pkg/fault"
)

func renderCron(job Job, when timing) ([]Entry, error) {
	if job.Serve {
		return nil, fault.BadConfig.Errorf("cron cannot keep a service running: use systemd or launchd, or schedule ticks without --serve")
	}
	line := when.calendar.String()
	if when.every > 0 {
		line = strings.Replace(fmt.Sprintf("*/%d * * * *", cronStep(when.every)), "*/60", "0", 1)
	}
	// Cron reads % as a newline, and some crons read two backslashes as one.
	escape := strings.NewReplacer("%", `\%`, `\`, `\''`, "'", `'"'"'`)
	for _, arg := range job.argv() {
		if strings.ContainsFunc(arg, func(r rune) bool { return !strings.ContainsRune("/._-abcdefghijklmnopqrstuvwxyz0123456789", r) }) {
			arg = "'" + escape.Replace(arg) + "'"
		}
		line += " " + arg
	}
	return []Entry{{Cron, "crontab", line + cronMark(job) + "\n"}}, nil
}

// cronStep is the longest step, in minutes, that divides both the interval and
// the hour. Cron starts its count again each hour, so */45 is not every 45 minutes.
func cronStep(every time.Duration) int {
	step := 60
	for 60%step != 0 || int(every.Minutes())%step != 0 {
		step--
	}
	return step
}

// cronGuard is the launcher's line that skips the extra runs, where cron's step is shorter than the interval.
func cronGuard(every time.Duration) string {
	minutes, step := int(every.Minutes()), cronStep(every)
	if minutes <= step {
		return ""
	}
	return fmt.Sprintf("[ $(($(date +%%s) / 60 %% %d)) -lt %d ] || exit 0 # every %[1]d minutes\n", minutes, step)
}

func cronMark(job Job) string { return " # " + job.id() }

func hasCrontab() bool {
	_, err := exec.LookPath("crontab")
	return err == nil
}

// readCrontab separates the job's lines from the rest. Only "no crontab" counts as
// empty: writing after any other failure would wipe the operator's entries.
func readCrontab(job Job) (own, others string, err error) {
	table, err := run("", "crontab", "-l")
	if err != nil && !strings.Contains(err.Error(), "no crontab for") {
		return "", "", fmt.Errorf("%w, so the crontab was left alone: fix that, or choose another scheduler", err)
	}
	for line := range strings.Lines(table) {
		line = strings.TrimSuffix(line, "\n")
		if strings.HasSuffix(strings.TrimSpace(line), cronMark(job)) && !strings.HasPrefix(strings.TrimSpace(line), "#") {
			own += line + "\n"
		} else {
			others += line + "\n"
		}
	}
	return own, others, nil
}

func setCrontab(job Job, line string) error {
	own, others, err := readCrontab(job)
	if err != nil || own == line {
		return err
	}
	if _, err := run(others+line, "crontab", "-"); err != nil {
		return fmt.Errorf("%w: check that you may use cron (on macOS the terminal needs Full Disk Access)", err)
	}
	return nil
}

func installedCron(job Job) ([]Entry, error) {
	if !hasCrontab() {
		return nil, nil
	}
	own, _, err := readCrontab(job)
	if own == "" {
		return nil, err
	}
	return []Entry{{Cron, "crontab", own}}, nil
}

func installCron(job Job, entries []Entry, _ bool) ([]string, error) {
	advice := "Cron skips ticks while the machine sleeps, and has no keychain or SSH agent. Check the logins with `bureau doctor`."
	return []string{advice}, setCrontab(job, entries[0].Text)
}

func removeCron(job Job, _ []Entry) error { return setCrontab(job, "") }
