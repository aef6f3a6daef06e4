package e2e

import (
	"strings"
	"testing"

	"bureau/pkg/exit"
	"bureau/pkg/schedule"
	"bureau/pkg/standin/linearsim"
)

// fakeSchedulers keeps a test away from this machine's own.
func (w *world) fakeSchedulers() {
	for name, script := range map[string]string{
		"crontab":   `[ "$1" = -l ] || exec cat >~/table; cat ~/table 2>/dev/null || { echo no crontab for operator >&2; exit 1; }`,
		"systemctl": "", "loginctl": "", "launchctl": "exit 1",
	} {
		w.Write("../bin/"+name, "#!/bin/sh\n"+script+"\n")
	}
}

func TestScheduleInstallsATickThatRuns(t *testing.T) {
	w := newWorld(t)
	w.fakeSchedulers()
	const theirs = "0 1 * * * backup"
	w.Sh(`echo "$1" | crontab -`, theirs)
	w.Configure(`{"agents": {"schedule": "*/20 8-18 * * 1-7"}}`)
	contains(t, w.run(exit.OK, "schedule", "install", "--scheduler", "cron", "--dry-run").stdout.String(), "Would write crontab", "0,20,40 ")
	equal(t, "after a dry run", w.Sh("crontab -l; ls -A ~"), theirs+"\n.gitconfig\ntable")

	w.run(exit.OK, "schedule", "install", "--scheduler", "cron")
	contains(t, w.run(exit.OK, "schedule", "install", "--scheduler", "Cron").stderr.String(), "LINEAR_API_KEY comes from your shell")
	entries := decodeReport[[]schedule.Entry](w.run(exit.OK, "schedule", "show", "--json"))
	equal(t, "crontab", w.Sh("crontab -l")+"\n", theirs+"\n"+entries[0].Text)

	w.Write(".env", "LINEAR_API_KEY="+linearsim.Key+"\n")
	w.Sh(`cd && env -i HOME="$HOME" /bin/sh -c "$1"`, strings.SplitN(entries[0].Text, " ", 6)[5])
	contains(t, w.run(exit.OK, "status").stdout.String(), "last tick")
	contains(t, w.Sh("cat "+schedule.LogFile), "== 20")

	w.run(exit.OK, "schedule", "install", "--scheduler", "systemd", "--serve")
	contains(t, w.run(exit.OK, "schedule", "show").stdout.String(), `"serve"`, "Restart=always", "SuccessExitStatus=2 13 21")
	contains(t, w.run(exit.OK, "schedule", "remove", "--dry-run").stdout.String(), "Would remove")
	contains(t, w.run(exit.OK, "schedule", "remove").stdout.String(), "Removed")
	contains(t, w.run(exit.OK, "schedule", "show").stdout.String(), "Nothing is scheduled")
	equal(t, "crontab", w.Sh("crontab -l"), theirs)
}

func TestScheduleRefusesBadInput(t *testing.T) {
	w := newWorld(t)
	w.fakeSchedulers()
	for flags, cause := range map[string]string{
		"instal":                           "unknown command",
		"install --scheduler at":           "no scheduler",
		"install --scheduler cron --serve": "cannot keep a service",
		"install --github-actions --serve": "neither",
		"install --github-actions":         "agents.sandbox",
	} {
		contains(t, w.run(exit.BadConfig, strings.Fields("schedule "+flags)...).stderr.String(), cause)
	}
	w.Configure(`{"agents": {"poll_interval_minutes": 45}}`)
	contains(t, w.run(exit.BadConfig, "schedule", "install", "--github-actions").stderr.String(), "divides the hour")
	w.Configure(`{"agents": {"schedule": "*/90 * * * *"}}`)
	contains(t, w.run(exit.BadConfig, "tick").stderr.String(), "agents.schedule", "@every 90m")
}

func TestAScheduleKeepsTheProxyAndItsCertificates(t *testing.T) {
	w := newWorld(t)
	w.fakeSchedulers()
	carried := []string{"HTTPS_PROXY=http://ada:s3cret-word@proxy.invalid:3128", "no_proxy=127.0.0.1", "SSL_CERT_FILE=/certs/a.pem", "NODE_EXTRA_CA_CERTS=/certs/b.pem"}
	w.Env = append(w.Env, carried...)
	shown := w.run(exit.OK, "schedule", "install", "--scheduler", "cron", "--dry-run").stdout.String()
	w.run(exit.OK, "schedule", "install", "--scheduler", "cron")
	const files = "~/.local/share/bureau-schedule"
	contains(t, w.Sh(`env -i /bin/sh `+files+`/*.sh env; cat `+schedule.LogFile), carried...)

	shown += w.Sh(`crontab -l; find ` + files + ` -type f -perm -040 -exec cat {} +`)
	contains(t, shown, "no_proxy")
	equal(t, "the proxy's password is shown", strings.Contains(shown, "s3cret-word"), false)
	w.run(exit.OK, "schedule", "remove")
	equal(t, "files left", w.Sh("ls -A "+files), "")
}

func TestABareDoctorGetsWhatLaunchdGivesAJob(t *testing.T) {
	w := healthyWorld(t)
	w.Env = append(w.Env, "LOGNAME=ada", "SSH_AUTH_SOCK=/set/by/a/profile")
	w.doctorProgram("launchctl", `case $1 in getenv) echo /launchd/Listeners ;; print) [ "${2#*bureau-}" = "$2" ] ;; esac`)
	w.doctorProgram("claude", `[ "$USER" = ada ]`) // as with a login in the Keychain
	w.doctorProgram("git", `echo "$SSH_AUTH_SOCK" >~/socket; PATH=${PATH#*:} exec git "$@"`)
	w.run(exit.OK, "schedule", "install", "--scheduler", "launchd")
	contains(t, w.diagnose("--bare")["agent"], "ok: ")
	equal(t, "git's SSH agent", w.Sh("cat ~/socket"), "/launchd/Listeners")
}
