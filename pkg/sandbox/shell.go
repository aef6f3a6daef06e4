package sandbox

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"bureau/pkg/fault"
	"bureau/pkg/text"
)

// Network is what a command may reach.
type Network int

// The networks.
const (
	Offline    Network = iota // a loopback of its own
	Registries                // and, through a proxy, the box's domains and the operator's registries
	Host                      // all that the host can
)

// Exit is how a command ended.
type Exit struct {
	Code    int
	Refused []string // the addresses that the proxy refused it
}

// launch is a command on its way into a sandbox.
type launch struct {
	Box
	command string
	network Network
	scratch string // a directory that lasts as long as the command
	proxy   *proxy // with the network Registries
}

// Shell runs command in the worktree and sends all that it prints to out. A
// command that fails gives its exit code and no error; see Run.
func (b Box) Shell(ctx context.Context, command string, network Network, out io.Writer) (Exit, error) {
	if err := b.Prepare(); err != nil {
		return Exit{}, err
	}
	l := launch{Box: b, command: command, network: network, proxy: newProxy(b.Reachable())}
	defer l.proxy.close()
	argv, env := []string{"/bin/sh", "-c", command}, b.Environ()
	if !b.Off {
		var err error
		l.scratch, err = ShortTempDir()
		if err != nil {
			return Exit{}, err
		}
		defer os.RemoveAll(l.scratch)
		if argv, env, err = l.confine(); err != nil {
			return Exit{}, err
		}
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	if cmd.Err != nil {
		return Exit{}, unavailable(cmd.Err.Error())
	}
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = b.Dir, env, out, out
	code, err := Run(ctx, b.Mark, cmd)
	return Exit{code, l.proxy.refusals()}, err
}

// ShortTempDir makes a private directory whose real name has at most 26 bytes. TMPDIR may be too long
// for a socket's name, and Claude Code gives up a directory that passes 44 bytes with the user's id added.
func ShortTempDir() (string, error) {
	root, err := filepath.EvalSymlinks("/tmp") // a link on macOS
	if err != nil {
		return "", err
	}
	return os.MkdirTemp(root, "bu-")
}

func (l launch) confine() (argv, env []string, err error) {
	confine := l.bubblewrap
	if runtime.GOOS == "darwin" {
		confine = l.seatbelt
	}
	argv, more, err := confine()
	env = l.offlineEnviron()
	if l.network == Host {
		env = l.Environ()
	}
	return argv, append(env, l.ConfinedEnv(more...)...), err
}

// Probe checks that a sandbox can run here. Where it cannot, an agent would see
// every command fail and still end as a success.
func Probe(ctx context.Context) error {
	var out text.End
	ended, err := Box{}.Shell(ctx, ":", Offline, &out)
	if err == nil && ended.Code != 0 {
		return unavailable(fmt.Sprintf("exit status %d %s", ended.Code, out))
	}
	return err
}

// Remedy tells an operator how to get a working sandbox.
const Remedy = `on Linux, install bubblewrap and socat and allow unprivileged user namespaces ` +
	`(Ubuntu 24.04 and later need an AppArmor profile: ` +
	`echo 'abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }' | sudo tee /etc/apparmor.d/bwrap && sudo apparmor_parser -r /etc/apparmor.d/bwrap); ` +
	`on a machine that holds nothing to protect, set agents.sandbox to "off"`

func unavailable(cause string) error {
	return fault.BadConfig.Errorf("no sandbox can run here (%s): %s", text.Line(cause, 300), Remedy)
}
