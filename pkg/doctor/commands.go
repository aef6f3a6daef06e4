package doctor

import (
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"

	"bureau/pkg/repo"
	"bureau/pkg/sandbox"
	"bureau/pkg/suite"
	"bureau/pkg/text"
)

func (c *checker) hasSandbox() bool {
	return c.cfg.Agents.Sandbox == "off" || sandbox.Probe(c.ctx) == nil
}

func (c *checker) programs() Result {
	if !c.hasSandbox() {
		return skip("sandbox")
	}
	missing, err := suite.MissingPrograms(c.ctx, c.cfg)
	switch {
	case err != nil:
		return failed(err, sandbox.Remedy)
	case len(missing) == 0:
		return ok("the sandbox has the programs that setup and the tests name; `bureau doctor --run` runs them")
	}
	if path, err := exec.LookPath(missing[0]); err == nil {
		return fail("the sandbox hides "+path, "add it, and whatever it leads to, to sandbox.readable")
	}
	return fail("setup or the tests need "+list(missing)+", which cannot be found", "install it on PATH, or correct repo.setup_cmd, repo.check_cmd and repo.test_cmd")
}

func (c *checker) rehearsal() Result {
	switch {
	case c.dryRun:
		return Result{Status: Skip, Detail: "a dry run runs nothing"}
	case strings.Join(c.cfg.Commands(), "") == "":
		return ok("there is no command to run")
	case !c.hasSandbox():
		return skip("sandbox")
	}
	writing := *c.cfg
	writing.DryRun = false
	r, err := repo.Keyless(c.ctx, &writing)
	if err != nil || r.Connect() != nil {
		return skip("git and github")
	}
	defer r.Close()

	began := time.Now()
	err = suite.New(r, func(command string) io.Writer {
		fmt.Fprintln(c.progress, "rehearsing on the base:", text.Line(text.Redact(command), 200))
		return io.Discard
	}).Rehearse(c.ctx)
	if base, ok := errors.AsType[suite.BaseFailure](err); ok {
		base.Output = text.Tail(base.Output, 800)
		return fail(base.Error(), base.Remedy())
	}
	if err != nil {
		return failed(err, "fix what the other checks report")
	}
	return ok("setup and the tests pass on the base, in %s", time.Since(began).Round(100*time.Millisecond))
}
