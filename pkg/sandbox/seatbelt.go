package sandbox

import (
	"fmt"
	"net"
	"path/filepath"
	"strings"

	"bureau/pkg/toolchain"
)

// seatbelt confines a command on macOS, where it has never run.
func (l launch) seatbelt() (argv, env []string, err error) {
	temp, err := filepath.EvalSymlinks(l.scratch)
	if err != nil {
		return nil, nil, err
	}
	view := l.View()
	view.Rules, env = append(view.Rules, Rule{temp, Write}), []string{"TMPDIR=" + temp}

	// Seatbelt has no private loopback, and tests must reach the servers that they start.
	reach := []string{`(remote ip "localhost:*")`}
	switch l.network {
	case Host:
		reach = []string{`(remote ip "*:*")`, `(literal "/private/var/run/mDNSResponder")`}
	case Registries:
		listening, err := l.proxy.listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, nil, err
		}
		host, port, _ := net.SplitHostPort(listening.String())
		env, reach = append(env, toolchain.ProxyEnv(host, port)...), nil
		for _, allowed := range append(l.proxy.onLoopback(), address{host, port}) {
			reach = append(reach, `(remote ip "localhost:`+allowed.port+`")`)
		}
	}
	return []string{"/usr/bin/sandbox-exec", "-p", seatbeltProfile(view, reach), "/bin/sh", "-c", l.command}, env, nil
}

// seatbeltProfile writes rules of which the last that matches wins. The
// keychain's services are left out of the allowed ones.
func seatbeltProfile(view View, reach []string) string {
	var profile strings.Builder
	fmt.Fprintf(&profile, `(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-ioctl pseudo-tty ipc-posix* system-socket)
(allow signal process-info* (target same-sandbox))
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow mach-lookup (global-name-prefix "com.apple.system." "com.apple.SystemConfiguration.")
	(global-name "com.apple.bsd.dirhelper" "com.apple.logd" "com.apple.trustd.agent"))
(allow file-read* (literal "/"))
(allow file-read* file-write* (subpath "/dev"))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound %s)
`, strings.Join(reach, " "))
	verbs := map[Access]string{
		Deny: "deny file-read* file-write*", Read: "allow file-read* file-map-executable",
		Write: "allow file-read* file-map-executable file-write* network-bind network-outbound",
	}
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace
	for _, rule := range view.Rules {
		fmt.Fprintf(&profile, "(%s (subpath \"%s\"))\n", verbs[rule.Access], quote(rule.Path))
		if rule.Access != Deny {
			// Resolving a path looks at each directory above it.
			fmt.Fprintf(&profile, "(allow file-read-metadata (path-ancestors \"%s\"))\n", quote(rule.Path))
		}
	}
	for _, link := range view.Links {
		fmt.Fprintf(&profile, "(allow file-read-metadata (literal \"%[1]s\") (path-ancestors \"%[1]s\"))\n", quote(link.Path))
	}
	return profile.String()
}
