package sandbox

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"bureau/pkg/toolchain"
)

// movableDir is where a Movable worktree is shown.
const movableDir = "/bureau-worktree"

// bubblewrap confines a command on Linux. It starts from an empty root, in
// which whatever is written outside the worktree and the cache is forgotten.
func (l launch) bubblewrap() (argv, env []string, err error) {
	// Root would otherwise keep the right to unmount the masks.
	argv = strings.Fields(`bwrap --unshare-all --cap-drop ALL --die-with-parent --new-session
		--dev /dev --proc /proc --tmpfs /tmp --dir /var/tmp`)
	argv = append(argv, mounts(l.View())...)
	if l.Cache != "" {
		argv, env = append(argv, "--symlink", l.Cache, cacheAlias), toolchain.AliasEnv(cacheAlias)
	}
	if l.Movable {
		argv = append(argv, "--bind", l.Dir, movableDir, "--chdir", movableDir)
	} else {
		argv = append(argv, "--chdir", cmp.Or(l.Dir, "/"))
	}

	switch l.network {
	case Host:
		argv = append(argv, "--share-net")
	case Registries:
		socat, err := exec.LookPath("socat")
		if err != nil {
			return nil, nil, unavailable(err.Error())
		}
		socket := filepath.Join(l.scratch, "proxy")
		if _, err := l.proxy.listen("unix", socket); err != nil {
			return nil, nil, err
		}
		script, port := relays(l.proxy.onLoopback())
		argv = append(argv, "--ro-bind", socket, proxySocket, "--", "/bin/sh", "-c", script, socat, l.command)
		return argv, append(env, toolchain.ProxyEnv("127.0.0.1", port)...), nil
	}
	return append(argv, "--", "/bin/sh", "-c", l.command), env, nil
}

func mounts(view View) (args []string) {
	for _, rule := range view.Rules {
		switch info, err := os.Stat(rule.Path); {
		case err != nil: // gone since the rules were listed
		case rule.Access == Write:
			args = append(args, "--bind", rule.Path, rule.Path)
		case rule.Access == Read:
			args = append(args, "--ro-bind", rule.Path, rule.Path)
		case info.IsDir():
			args = append(args, "--tmpfs", rule.Path)
		default:
			args = append(args, "--dev-bind", os.DevNull, rule.Path)
		}
	}
	for _, link := range view.Links {
		args = append(args, "--symlink", link.Target, link.Path)
	}
	return args
}

// Inside the sandbox, the proxy has the first port from this one that no registry has.
const proxySocket, firstProxyPort = "/run/bureau-proxy", "3128"

// relays gives a script that puts the proxy on the sandbox's own loopback, and
// then runs the command $1. $0 is socat. Tools go to a registry on loopback
// without a proxy, so each of those is relayed from the same address.
func relays(registries []address) (script, proxyPort string) {
	port, _ := strconv.Atoi(firstProxyPort)
	for slices.ContainsFunc(registries, func(a address) bool { return a.port == strconv.Itoa(port) }) {
		port++
	}
	proxyPort = strconv.Itoa(port)
	relay := func(from address, to string) {
		listen, bind := "TCP4-LISTEN", from.host
		if strings.Contains(from.host, ":") {
			listen, bind = "TCP6-LISTEN", "["+from.host+"]"
		}
		script += fmt.Sprintf(`("$0" -b65536 '%s:%s,bind=%s,fork,nodelay,backlog=512' '%s' 2>/dev/null &)`+"\n", listen, from.port, bind, to)
		script += fmt.Sprintf(`"$0" -u /dev/null 'TCP:%s,retry=2000,interval=0.002' || exit`+"\n", from)
	}
	relay(address{"127.0.0.1", proxyPort}, "UNIX-CONNECT:"+proxySocket)
	for _, registry := range registries {
		target := strings.TrimSuffix(net.JoinHostPort(registry.host, ""), ":")
		relay(registry, "PROXY:127.0.0.1:"+target+":"+registry.port+",proxyport="+proxyPort)
	}
	return script + `exec /bin/sh -c "$1"`, proxyPort
}
