package agent

import (
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"bureau/pkg/standin/modelsim"
)

func TestRealCommandsHaveAShortTemporaryDirectory(t *testing.T) {
	withRealCLIs(t, func(m *machine) {
		long := filepath.Join(m.root, strings.Repeat("long", 20)) // macOS's own has about 50 bytes
		must(m.T, os.Mkdir(long, 0o700))
		m.Setenv("TMPDIR", long)
		_, out := m.run(modelsim.Turn{Bash: `f=$(mktemp) && echo kept-$BUREAU_TICKET >$f && cat $f; [ ${#TMPDIR} -le 44 ] && echo short-$?`})
		contains(m.T, out, "kept-EXP-1", "short-0")
	})
}

func TestRealCommandsHaveTheirOwnUnixSocketsOnly(t *testing.T) {
	withRealCLIs(t, func(m *machine) {
		hosts := []string{m.root + "/s", m.req.Box.Readable[1] + "/s"}
		if runtime.GOOS == "linux" {
			hosts = append(hosts, "@"+m.root)
		}
		script := `cd $TMPDIR; socat UNIX-LISTEN:own 'EXEC:echo own-socket' & socat -u UNIX-CONNECT:own,retry=100,interval=0.1 -`
		own := "own-socket\n"
		if m.req.Runner == "codex" && runtime.GOOS == "linux" { // where it has none at all
			script, own = "true", ""
		}
		for _, address := range hosts {
			listener, err := net.Listen("unix", address)
			must(m.T, err)
			defer listener.Close()
			script += "; socat -u /dev/null " + strings.Replace("UNIX-CONNECT:"+address, "UNIX-CONNECT:@", "ABSTRACT-CONNECT:", 1) + "; echo host-$?"
		}
		_, out := m.run(modelsim.Turn{Bash: script})
		if contains(m.T, out, own); strings.Count(out, "host-1") != len(hosts) {
			m.Errorf("a socket of the host was reached:\n%s", out)
		}
	})
}

// Under Ubuntu's stock AppArmor profile bubblewrap runs, and Claude Code's filter, which nests a namespace in it, fails.
func TestRealCommandsNeedNoNestedNamespace(t *testing.T) {
	withRealCLI(t, "claude", func(m *machine) {
		if runtime.GOOS != "linux" {
			m.Skip("only Linux has namespaces")
		}
		const filters = "grep ^Seccomp /proc/self/status"
		_, out := m.run(modelsim.Turn{Bash: filters})
		contains(m.T, out, strings.TrimSpace(m.sh(filters))) // no more than outside
	})
}

func TestRealCodexTakesItsSettingsForMacOS(t *testing.T) {
	withRealCLI(t, "codex", func(m *machine) {
		check := func(network string) string {
			return m.sh(`codex -c default_permissions=bureau -c 'permissions.bureau={network={enabled=true` + network + `}}' login status 2>&1 || true`)
		}
		contains(m.T, check(codexLocalServers("darwin", []string{m.root})), "Not logged in")
		contains(m.T, check(",allow_local_binding=1"), "invalid type") // so it does know these keys
		contains(m.T, check(",unix_sockets=1"), "invalid type")
	})
}
