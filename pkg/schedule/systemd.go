package schedule

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

func unitPath(job Job, suffix string) string {
	config := cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(os.Getenv("HOME"), ".config"))
	return filepath.Join(config, "systemd", "user", job.id()+suffix)
}

// renderSystemd puts the unit to enable first.
func renderSystemd(job Job, when timing) ([]Entry, error) {
	escape := strings.NewReplacer("%", "%%", "$", "$$", `\`, `\\`, `"`, `\"`)
	var words []string
	for _, arg := range job.argv() {
		words = append(words, `"`+escape.Replace(arg)+`"`)
	}
	unit := "[Unit]\nDescription=" + job.id() + "\n\n"
	// With KillMode=mixed only bureau gets SIGTERM, and stops its stages in order.
	service := unit + fmt.Sprintf("[Service]\nExecStart=%s\nKillMode=mixed\nTimeoutStopSec=%d\nSuccessExitStatus=2 13 21 143\n",
		strings.Join(words, " "), stopSeconds)
	if job.Serve {
		service += "Restart=always\nRestartSec=30\n\n[Install]\nWantedBy=default.target\n"
		return []Entry{{Systemd, unitPath(job, ".service"), service}}, nil
	}
	timer := unit + "[Timer]\nAccuracySec=1s\n" + triggers(when) + "\n[Install]\nWantedBy=timers.target\n"
	return []Entry{{Systemd, unitPath(job, ".timer"), timer}, {Systemd, unitPath(job, ".service"), service}}, nil
}

func triggers(when timing) (lines string) {
	if when.every > 0 {
		// OnUnitActiveSec alone would wait for a first run that never comes.
		return fmt.Sprintf("OnActiveSec=1min\nOnUnitActiveSec=%dmin\n", when.every/time.Minute)
	}
	for _, c := range when.calendar.split() {
		var names []string
		for _, day := range c.weekdays {
			names = append(names, time.Weekday(day).String()[:3])
		}
		at := fmt.Sprintf("%s *-%s-%s %s:%s:00", strings.Join(names, ","), list(c.months), list(c.days), list(c.hours), list(c.minutes))
		lines += "OnCalendar=" + strings.TrimSpace(at) + "\n"
	}
	return lines + "Persistent=true\n"
}

func installedSystemd(job Job) ([]Entry, error) {
	return readFiles(Systemd, unitPath(job, ".timer"), unitPath(job, ".service"))
}

func installSystemd(job Job, entries []Entry, changed bool) ([]string, error) {
	if err := systemctl("show-environment"); err != nil {
		return nil, err // before any unit is written
	}
	old, err := installedSystemd(job)
	if err == nil && len(old) > 0 && len(old) != len(entries) { // from ticks to a service, or back
		err = removeSystemd(job, old)
	}
	if err != nil {
		return nil, err
	}
	if _, err := writeFiles(entries); err != nil {
		return nil, err
	}
	unit, start := filepath.Base(entries[0].Path), "start"
	if changed || !slices.Equal(old, entries) {
		start = "restart"
	}
	for _, args := range [][]string{{"daemon-reload"}, {"enable", unit}, {start, unit}} {
		if err := systemctl(args...); err != nil {
			return nil, err
		}
	}
	if linger, _ := run("", "loginctl", "show-user", strconv.Itoa(os.Getuid()), "--property=Linger"); strings.Contains(linger, "Linger=yes") {
		return nil, nil
	}
	return []string{"User units stop when you log out. To keep bureau going, run `loginctl enable-linger`."}, nil
}

func removeSystemd(_ Job, entries []Entry) error {
	for _, entry := range entries {
		if err := systemctl("disable", "--now", filepath.Base(entry.Path)); err != nil {
			return err
		}
	}
	return cmp.Or(removeFiles(entries), systemctl("daemon-reload"))
}

func systemctl(args ...string) error {
	if _, err := run("", append([]string{"systemctl", "--user"}, args...)...); err != nil {
		return fmt.Errorf("%w: run this in a login session, where `systemctl --user status` works", err)
	}
	return nil
}
