package sandbox

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

const tagVariable = "BUREAU_PROCESS_TAG="

// start stores the tag in the environment. A child that both clears that and
// leaves its process group is lost.
func start(cmd *exec.Cmd, t tag) error {
	cmd.Env = append(cmd.Environ(), fmt.Sprint(tagVariable, t))
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd.Start()
}

// tagged lists the living processes whose tag matches.
func tagged(match func(tag) bool) (pids []int) {
	processes, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	for _, process := range processes {
		pid := int(process.Proc.P_pid)
		arguments, _ := unix.SysctlRaw("kern.procargs2", pid)
		_, value, _ := bytes.Cut(arguments, []byte("\x00"+tagVariable))
		value, _, _ = bytes.Cut(value, []byte{0})
		if t, err := strconv.ParseUint(string(value), 10, 64); err == nil && match(tag(t)) {
			pids = append(pids, pid)
		}
	}
	return pids
}
