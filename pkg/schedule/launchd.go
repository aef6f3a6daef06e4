package schedule

import (
	"context"
	"errors"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"strings"
	"time"

	"bureau/pkg/fault"

	"github.com/cenkalti/backoff/v6"
)

const maxLaunchdTimes = 2000

func plistPath(job Job) string {
	return filepath.Join(os.Getenv("HOME"), "Library", "LaunchAgents", job.id()+".plist")
}

// session is the GUI session, the only one with the login keychain.
func session() string { return fmt.Sprintf("gui/%d", os.Getuid()) }

func renderLaunchd(job Job, when timing) ([]Entry, error) {
	plist := `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>` + job.id() + "</string>\n  <key>ProgramArguments</key>\n  <array>\n"
	for _, arg := range job.argv() {
		plist += "    <string>" + html.EscapeString(arg) + "</string>\n"
	}
	plist += fmt.Sprintf("  </array>\n  <key>ExitTimeOut</key><integer>%d</integer>\n", stopSeconds)
	switch {
	case job.Serve:
		plist += "  <key>KeepAlive</key><true/>\n  <key>ThrottleInterval</key><integer>30</integer>\n"
	case when.every > 0:
		plist += fmt.Sprintf("  <key>StartInterval</key><integer>%d</integer>\n", when.every/time.Second)
	default:
		var times []string
		for _, c := range when.calendar.split() {
			times = append(times, launchdTimes(c)...)
		}
		if len(times) > maxLaunchdTimes {
			return nil, fault.BadConfig.Errorf("launchd would need %d entries for %q: simplify it, or use --serve", len(times), job.Cron)
		}
		plist += "  <key>StartCalendarInterval</key>\n  <array>\n    <dict>" + strings.Join(times, "</dict>\n    <dict>") + "</dict>\n  </array>\n"
	}
	return []Entry{{Launchd, plistPath(job), plist + "</dict>\n</plist>\n"}}, nil
}

// launchdTimes spells out every combination, since launchd has no lists or ranges.
func launchdTimes(c calendar) []string {
	times, keys := []string{""}, []string{"Month", "Day", "Weekday", "Hour", "Minute"}
	for i, field := range [][]int{c.months, c.days, c.weekdays, c.hours, c.minutes} {
		if field == nil {
			continue
		}
		var longer []string
		for _, prefix := range times {
			for _, value := range field {
				longer = append(longer, fmt.Sprintf("%s<key>%s</key><integer>%d</integer>", prefix, keys[i], value))
			}
		}
		times = longer
	}
	return times
}

func installedLaunchd(job Job) ([]Entry, error) { return readFiles(Launchd, plistPath(job)) }

func installLaunchd(job Job, entries []Entry, changed bool) ([]string, error) {
	if _, err := run("", "launchctl", "print", session()); err != nil {
		return nil, fmt.Errorf("%w: launchd needs macOS, with you logged in at the desktop", err)
	}
	advice := []string{"macOS may deny a background job ~/Documents and ~/Desktop. See " + LogFile + " after the first run."}
	rewritten, err := writeFiles(entries)
	if err != nil {
		return advice, err
	}
	if upToDate := !changed && !rewritten && loaded(job); upToDate {
		return advice, nil
	}
	if err := unload(job); err != nil {
		return nil, err
	}
	_, err = run("", "launchctl", "bootstrap", session(), plistPath(job))
	return advice, err
}

func removeLaunchd(job Job, entries []Entry) error {
	if err := unload(job); err != nil {
		return err
	}
	return removeFiles(entries)
}

func loaded(job Job) bool {
	_, err := run("", "launchctl", "print", session()+"/"+job.id())
	return err == nil
}

// unload waits for the job to go, since bootout may return while it is still stopping.
func unload(job Job) error {
	if !loaded(job) {
		return nil
	}
	_, bootErr := run("", "launchctl", "bootout", session()+"/"+job.id())
	_, err := backoff.Retry(context.Background(), func() (struct{}, error) {
		if loaded(job) {
			return struct{}{}, fault.BadConfig.Errorf("launchd has not stopped %s: try again when its run ends", job.id())
		}
		return struct{}{}, nil
	}, backoff.WithBackOff(backoff.NewConstantBackOff(time.Second)), backoff.WithMaxElapsedTime((stopSeconds+10)*time.Second))
	if gaveUp := backoff.AsRetryError(err); gaveUp != nil {
		return errors.Join(bootErr, gaveUp.LastErr)
	}
	return err
}
