package schedule

import (
	"encoding/xml"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// setup gives a job in awkward folders, with stand-ins for every scheduler.
func setup(t *testing.T) Job {
	home := filepath.Join(t.TempDir(), `it's 100% "a" <$b>`)
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("PATH", home+":/usr/bin:/bin")
	if err := os.Mkdir(home, 0o755); err != nil {
		t.Fatal(err)
	}
	for name, script := range map[string]string{
		"crontab":   `[ $1 = -l ] || exec cat >~/table; [ -z "$BROKEN" ] || exit 1; cat ~/table || { echo no crontab for operator >&2; exit 1; }`,
		"launchctl": `case $1:$2 in bootstrap:*) touch ~/loaded;; bootout:*) rm ~/loaded;; print:gui/*/*) [ -f ~/loaded ];; esac`,
		"systemctl": "", "loginctl": "",
		"bureau": `echo "$1 $NOTE"`,
	} {
		if err := os.WriteFile(filepath.Join(home, name), []byte("#!/bin/sh\n"+script+"\n"), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return Job{Root: home, Binary: home + "/bureau", Env: map[string]string{"NOTE": "it's $5"}, Every: 30 * time.Minute}
}

func TestSwitchingLeavesOneAndKeepsTheRest(t *testing.T) {
	job := setup(t)
	const theirs = "0 1 * * * backup\n"
	if _, err := run(theirs, "crontab", "-"); err != nil {
		t.Fatal(err)
	}
	for _, kind := range []Kind{Cron, Cron, Systemd, Systemd, Launchd, Launchd, Cron} {
		_, err := Install(kind, job)
		want, _ := Render(kind, job)
		if got, _ := Installed(job); err != nil || !slices.Equal(got, want[:len(want)-1]) {
			t.Fatal(kind, got, err)
		}
	}
	if env := BareEnv(Job{Root: job.Root}); !slices.Contains(env, "NOTE=it's $5") {
		t.Error(env)
	}
	_, err := Remove(job)
	t.Setenv("BROKEN", "1")
	_, brokenErr := Install(Cron, job)
	if table, _ := os.ReadFile(job.Root + "/table"); string(table) != theirs || err != nil || brokenErr == nil {
		t.Fatal(string(table), err, brokenErr)
	}
}

func TestCronLineRuns(t *testing.T) {
	job := setup(t)
	if _, err := Install(Cron, job); err != nil {
		t.Fatal(err)
	}
	entries, _ := Installed(job)
	line := entries[0].Text
	_, err := run("", "sh", "-c", strings.ReplaceAll(strings.TrimPrefix(line, "*/30 * * * *"), `\%`, "%"))
	if log, _ := os.ReadFile(filepath.Join(job.Root, LogFile)); !regexp.MustCompile(`^== [\d-]+ [\d:]+\ntick it's \$5\n$`).Match(log) || strings.Count(line, "%") != strings.Count(line, `\%`) {
		t.Fatal(line, string(log), err)
	}
}

func TestOddIntervalsUnderCron(t *testing.T) {
	for every, want := range map[time.Duration]string{45: "0 45 90 135 180 ", 90: "0 90 180 ", 120: "0 120 "} {
		every *= time.Minute
		script := "date() { echo $((m * 60 + 1)); }\nm=0; while [ $m -le 180 ]; do (\n" + cronGuard(every) +
			"printf '%s ' $m); m=$((m + " + list([]int{cronStep(every)}) + ")); done"
		if got, err := run(script, "sh"); got != want {
			t.Error(every, got, err)
		}
	}
}

func TestUnitsAndPlistsAreValid(t *testing.T) {
	if _, err := exec.LookPath("systemd-analyze"); err != nil {
		t.Skip("systemd-analyze is not installed")
	}
	job := setup(t)
	calendar, service := job, job
	calendar.Cron, service.Serve = "*/20 8-18 1 * 5-7", true
	for _, job := range []Job{job, calendar, service} {
		if _, err := Install(Systemd, job); err != nil {
			t.Fatal(err)
		}
		units, _ := Installed(job)
		for _, unit := range units {
			if out, err := exec.Command("systemd-analyze", "verify", unit.Path).CombinedOutput(); err != nil || strings.Contains(string(out), job.id()) {
				t.Error(unit.Text, string(out), err)
			}
		}
		var plist struct {
			Strings []string `xml:"dict>array>string"`
		}
		entries, _ := Render(Launchd, job)
		if err := xml.Unmarshal([]byte(entries[0].Text), &plist); !slices.Equal(plist.Strings, job.argv()) {
			t.Error(plist, err)
		}
	}
}

func TestParse(t *testing.T) {
	for _, expr := range []string{"", "TZ=UTC", "0 0 30 2 *", "@every 0s", "@reboot", "*/90 * * * *"} {
		if _, err := Parse(0, expr); err == nil {
			t.Errorf("%q was accepted", expr)
		}
	}
	if s, err := Parse(0, " 0 9 * * 7 "); err != nil || s.Next(time.Now()).Weekday() != time.Sunday {
		t.Error(err)
	}
}
