package sandbox

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"bureau/pkg/exit"
	"bureau/pkg/text"
)

// Shell runs command in the worktree and sends all that it prints to out.
// Without network it has only a loopback of its own. A command that fails gives
// its exit code and no error; see Run.
func (b Box) Shell(ctx context.Context, command string, network bool, out io.Writer) (exitCode int, err error) {
	if err := b.Prepare(); err != nil {
		return 0, err
	}
	argv := []string{"/bin/sh", "-c", command}
	if !b.Off {
		argv = append(confine(b.Rules(), network), argv...)
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	if cmd.Err != nil {
		return 0, unavailable(cmd.Err.Error())
	}
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = b.Dir, b.Environ(), out, out
	return Run(ctx, b.Mark, cmd)
}

// Probe checks that a sandbox can run here. Where it cannot, an agent would see
// every command fail and still end as a success.
func Probe(ctx context.Context) error {
	argv := append(confine(nil, false), "/bin/sh", "-c", ":")
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir = "/"
	if out, err := cmd.CombinedOutput(); err != nil && ctx.Err() == nil {
		return unavailable(fmt.Sprintf("%v %s", err, out))
	}
	return context.Cause(ctx)
}

// Remedy tells an operator how to get a working sandbox.
const Remedy = `on Linux, install bubblewrap and socat and allow unprivileged user namespaces ` +
	`(Ubuntu 24.04 and later need an AppArmor profile for bwrap); ` +
	`on a machine that holds nothing to protect, set agents.sandbox to "off"`

func unavailable(cause string) error {
	return exit.BadConfig.Errorf("no sandbox can run here (%s): %s", text.Line(cause, 300), Remedy)
}

// confine gives the words to put before a command.
func confine(rules []Rule, network bool) []string {
	if runtime.GOOS == "darwin" {
		return []string{"/usr/bin/sandbox-exec", "-p", seatbelt(rules, network)}
	}
	return bubblewrap(rules, network)
}

func bubblewrap(rules []Rule, network bool) []string {
	// Root would otherwise keep the right to unmount the masks.
	argv := strings.Fields(`bwrap --unshare-all --cap-drop ALL --die-with-parent --new-session
		--ro-bind / / --dev /dev --proc /proc --tmpfs /tmp`)
	if network {
		argv = append(argv, "--share-net")
	}
	for _, rule := range rules {
		switch info, err := os.Stat(rule.Path); {
		case err != nil: // gone since the rules were listed
		case rule.Access == Write:
			argv = append(argv, "--bind", rule.Path, rule.Path)
		case rule.Access == Read:
			argv = append(argv, "--ro-bind", rule.Path, rule.Path)
		case info.IsDir():
			argv = append(argv, "--tmpfs", rule.Path)
		default:
			argv = append(argv, "--dev-bind", os.DevNull, rule.Path)
		}
	}
	return append(argv, "--")
}

// seatbelt writes a macOS profile, in which the last matching rule wins. It has
// never run on macOS. Seatbelt has no private /tmp or loopback, so both are the
// host's. The keychain's services are left out of the allowed ones.
func seatbelt(rules []Rule, network bool) string {
	var profile strings.Builder
	profile.WriteString(`(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read* file-ioctl pseudo-tty ipc-posix* system-socket user-preference-read)
(allow signal process-info* (target same-sandbox))
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow mach-lookup (global-name-prefix "com.apple.system.") (global-name "com.apple.bsd.dirhelper") (global-name "com.apple.logd"))
(allow file-write* (subpath "/dev") (subpath "/private/tmp") (subpath "/private/var/folders"))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
`)
	if network {
		profile.WriteString(`(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name-prefix "com.apple.SystemConfiguration."))
`)
	}
	verbs := map[Access]string{Deny: "deny file-read* file-write*", Read: "allow file-read*", Write: "allow file-read* file-write*"}
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	for _, rule := range rules {
		path := quote.Replace(rule.Path)
		fmt.Fprintf(&profile, "(%s (subpath \"%s\"))\n", verbs[rule.Access], path)
		if rule.Access != Deny {
			// Resolving a path looks at each directory above it.
			fmt.Fprintf(&profile, "(allow file-read-metadata (path-ancestors \"%s\"))\n", path)
		}
	}
	return profile.String()
}
