package doctor

import (
	"strings"

	"bureau/pkg/repo"
	"bureau/pkg/suite"
	"bureau/pkg/text"
)

// checkCommands shows the checks of lint, format and types, and what the last rehearsal left out.
func (c *checker) checkCommands() Result {
	commands := c.cfg.CheckCmds()
	if len(commands) == 0 {
		return ok("none, so only CI checks lint, format and types")
	}
	var left []string
	if r, err := repo.Keyless(c.ctx, c.cfg); err == nil { // another check reports a broken checkout
		defer r.Close()
		for _, failed := range suite.LeftOut(r) {
			left = append(left, failed.Command+"\n"+text.Tail(failed.Evidence(), 300))
		}
	}
	all := strings.Join(commands, "; ")
	if len(left) > 0 {
		return warn("detected: "+all+"\nThese fail on the base in bureau's sandbox, and are left out:\n"+strings.Join(left, "\n"),
			"mend the base or install the tool, and run `bureau doctor --run`; or set repo.check_cmd")
	}
	return ok("%s", all)
}
