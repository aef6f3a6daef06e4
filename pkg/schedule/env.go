package schedule

import (
	"cmp"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
)

// env is what the launcher sets. Git and SSH must fail rather than wait for a password.
func (j Job) env() []string { return slices.DeleteFunc(j.allEnv(), hasProxyLogin) }

// privateEnv is what the launcher reads from a file that is never shown, and that only the operator can open.
func (j Job) privateEnv() []string {
	return slices.DeleteFunc(j.allEnv(), func(pair string) bool { return !hasProxyLogin(pair) })
}

func (j Job) allEnv() (pairs []string) {
	env := map[string]string{"PATH": cmp.Or(j.Path, "/usr/bin:/bin"), "GIT_TERMINAL_PROMPT": "0", "SSH_ASKPASS_REQUIRE": "never"}
	maps.Copy(env, j.Env)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		pairs = append(pairs, name+"="+env[name])
	}
	return pairs
}

func hasProxyLogin(pair string) bool {
	name, value, _ := strings.Cut(pair, "=")
	return strings.HasSuffix(strings.ToUpper(name), "_PROXY") && strings.Contains(value, "@")
}

func (j Job) privatePath() string { return strings.TrimSuffix(j.launcherPath(), ".sh") + ".env" }

// writePrivateEnv reports whether the file changed. With nothing private, there is no file.
func (j Job) writePrivateEnv() (changed bool, err error) {
	script := exports(j.privateEnv())
	switch old, _ := os.ReadFile(j.privatePath()); script {
	case string(old):
		return false, nil
	case "":
		return true, os.Remove(j.privatePath())
	}
	return true, renameio.WriteFile(j.privatePath(), []byte(script), 0o600)
}

func exports(pairs []string) (script string) {
	for _, pair := range pairs {
		script += "export " + quote(pair) + "\n"
	}
	return script
}

// BareEnv is the whole environment that the job gets: as it was installed, or
// else as it would be.
func BareEnv(job Job) []string {
	user := cmp.Or(os.Getenv("LOGNAME"), os.Getenv("USER"))
	env := []string{"HOME=" + os.Getenv("HOME"), "LOGNAME=" + user, "SHELL=/bin/sh"}
	script, err := os.ReadFile(job.launcherPath())
	isInstalled := err == nil
	plists, _ := installedLaunchd(job)
	wouldBeLaunchd := !isInstalled && runtime.GOOS == "darwin"
	if len(plists) > 0 || wouldBeLaunchd {
		env = append(env, launchdEnv(user)...)
	}
	if !isInstalled {
		return append(env, job.allEnv()...)
	}
	private, _ := os.ReadFile(job.privatePath())
	for line := range strings.Lines(string(script) + string(private)) {
		if pair, ok := strings.CutPrefix(line, "export '"); ok {
			env = append(env, strings.ReplaceAll(strings.TrimSuffix(pair, "'\n"), `'\''`, "'"))
		}
	}
	return env
}

// launchdEnv is what launchd gives every job. Claude Code finds its login in the Keychain by USER.
func launchdEnv(user string) []string {
	socket := os.Getenv("SSH_AUTH_SOCK")
	if !strings.Contains(socket, "/com.apple.launchd.") { // the shell's profile has named another agent, or none
		socket, _ = run("", "launchctl", "getenv", "SSH_AUTH_SOCK")
	}
	return []string{"USER=" + user, "SSH_AUTH_SOCK=" + strings.TrimSpace(socket)}
}
