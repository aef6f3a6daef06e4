package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"bureau/pkg/text"
)

// A sandbox hides things, and cannot see who looks for them. So most denials
// are read from what the command and its output mention.
var (
	pathMention    = regexp.MustCompile(`(?:~|\$HOME|\$\{HOME\})?(?:/[\w.@+-]+)+`)
	missingProgram = regexp.MustCompile(`([\w.+-]+)['’]?: (?:command )?not found|exec: "([\w.+-]+)": executable file not found|env: ['‘]?([\w.+-]+)['’]?: No such file`)
	loopbackPort   = regexp.MustCompile(`(?:localhost|127\.0\.0\.1)(?::|"?,? port )(\d{2,5})\b`)
	networkError   = regexp.MustCompile(`(?im)^.*(ENOTFOUND|EAI_AGAIN|ENETUNREACH|ECONNREFUSED|could not resolve|no such host|dial tcp|` +
		`name resolution|network is unreachable|connection refused|failed to connect|UnknownHost).*$`)
)

const maxDenials = 5

// DeniedHosts says which hosts a failed command could not reach, each with the key that allows it.
func (b Box) DeniedHosts(command, output string, network Network, ended Exit) (denied []string) {
	if b.Off || network == Host {
		return nil
	}
	if network == Offline {
		if symptom := networkError.FindString(output); symptom != "" {
			denied = append(denied, fmt.Sprintf("the network, if that is what %q means: set repo.test_network if the tests need it", text.Line(symptom, 200)))
		}
		return denied
	}
	// Tools go to loopback without asking the proxy.
	hosts, allowed := ended.Refused, parseAllowList(b.Reachable())
	for _, mention := range loopbackPort.FindAllStringSubmatch(command+"\n"+output, maxDenials) {
		if a := (address{"127.0.0.1", mention[1]}); !allowed.admits(a) && a.port != firstProxyPort {
			hosts = append(hosts, a.String())
		}
	}
	for _, host := range distinct(hosts) {
		denied = append(denied, "the host "+host+": add it to sandbox.domains if setup needs it")
	}
	return denied
}

// DeniedPaths says which of the places that a failed command mentions exist on
// this machine and are hidden. That reveals what the machine holds, so use it only on the base's output.
func (b Box) DeniedPaths(command, output string) (denied []string) {
	if b.Off {
		return nil
	}
	var paths []string
	for _, mention := range missingProgram.FindAllStringSubmatch(output, -1) {
		if program, err := exec.LookPath(strings.Join(mention[1:], "")); err == nil {
			paths = append(paths, program)
		}
	}
	home := os.Getenv("HOME")
	operators := strings.NewReplacer(b.home(), home, "~", home, "$HOME", home, "${HOME}", home)
	for _, path := range pathMention.FindAllString(command+"\n"+output, -1) {
		if _, err := os.Stat(path); err == nil && within(path, b.home()) {
			continue // the command's own file
		}
		paths = append(paths, filepath.Clean(operators.Replace(strings.TrimRight(path, "."))))
	}

	view := b.View()
	paths = slices.DeleteFunc(paths, func(path string) bool {
		real := resolve([]string{path})
		if len(real) == 0 || within(path, "/dev") || within(path, "/proc") || path == "/tmp" || path == home {
			return true
		}
		isAbove := func(rule Rule) bool { return rule.Access != Deny && within(rule.Path, real[0]) }
		return view.Access(real[0]) != Deny || slices.ContainsFunc(view.Rules, isAbove)
	})
	for _, path := range distinct(paths) {
		remedy := "add it to sandbox.readable if the command needs it"
		if slices.ContainsFunc(resolve([]string{path}), func(real string) bool { return slices.Contains(resolve(b.neverShown()), real) }) {
			remedy = "it holds keys, so pass what the command needs through repo.env"
		}
		denied = append(denied, "the path "+path+": "+remedy)
	}
	return denied
}

func distinct(items []string) (kept []string) {
	for _, item := range items {
		if len(kept) < maxDenials && !slices.Contains(kept, item) {
			kept = append(kept, item)
		}
	}
	return kept
}
