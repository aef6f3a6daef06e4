package sandbox

import (
	"bytes"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// start stores the tag as the limit on file locks, which Linux passes on and
// does not enforce. Unlike a variable, it survives env -i and a daemon that
// overwrites its environment with a title, as PostgreSQL does.
func start(cmd *exec.Cmd, t tag) error {
	gate, open, err := os.Pipe()
	if err != nil {
		return err
	}
	defer gate.Close()
	defer open.Close()

	// A shell holds the program back until it has its tag.
	cmd.Args = append([]string{"sh", "-c", `read -r _ <&3 && exec "$0" "$@" 3<&-`, cmd.Path}, cmd.Args[1:]...)
	cmd.Path, cmd.ExtraFiles = "/bin/sh", []*os.File{gate}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGTERM}
	if err := cmd.Start(); err != nil {
		return err
	}
	// Where the kernel refuses, Run still ends the process group.
	_ = unix.Prlimit(cmd.Process.Pid, unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: uint64(t), Max: unix.RLIM_INFINITY}, nil)
	_, err = open.WriteString("\n")
	return err
}

// tagged lists the living processes whose tag matches.
func tagged(match func(tag) bool) (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		var limit unix.Rlimit
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit) != nil || !match(tag(limit.Cur)) {
			continue
		}
		if status, err := os.ReadFile("/proc/" + entry.Name() + "/status"); err == nil && !bytes.Contains(status, []byte("\nState:\tZ")) {
			pids = append(pids, pid)
		}
	}
	return pids
}
