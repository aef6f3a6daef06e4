package schedule

import (
	"cmp"
	_ "embed"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"bureau/pkg/fault"
)

// Actions is GitHub's scheduler. Its entry is a file for the operator to commit.
const Actions Kind = "github-actions"

// Workflow is a Job on GitHub Actions: one job plans, a matrix runs a ticket
// each, and a last one merges their throttles and pauses.
type Workflow struct {
	Job
	Parallel  int
	Packages  []string // the agent CLIs to install from npm
	Variables []string // the secrets that stages need, beyond bureau's own keys
}

//go:embed workflow.yml
var workflowText string

const beginJob = `      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Install bureau from this repository's bureau-binary release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release download bureau-binary --pattern bureau --dir "$RUNNER_TEMP"
          sudo install "$RUNNER_TEMP/bureau" /usr/local/bin/bureau
      - name: Write the configuration
        env:
          CONFIG: ${{ secrets.BUREAU_CONFIG_BASE64 }}
        run: |
          if [ -n "$CONFIG" ] || [ ! -e .bureau.json ]; then
            base64 --decode <<<"${CONFIG:?commit .bureau.json, or set the secret BUREAU_CONFIG_BASE64}" >.bureau.json
          fi
      - uses: actions/cache/restore@v5
        with:
          path: bureau-state/all.json
          key: bureau-state-${{ github.run_id }}-${{ github.run_attempt }}-plan
          restore-keys: bureau-state-`

const endJob = `      - uses: actions/cache/save@v5
        if: always()
        with:
          path: bureau-state/all.json
          key: bureau-state-${{ github.run_id }}-${{ github.run_attempt }}-${{ github.job }}`

// Path is the workflow's file.
func (w Workflow) Path() string { return filepath.Join(w.Root, ".github", "workflows", "bureau.yml") }

// Render gives the workflow's file.
func (w Workflow) Render() (Entry, error) {
	cron, err := w.cron()
	return Entry{Actions, w.Path(), strings.NewReplacer(
		"@BEGIN@", beginJob, "@END@", endJob, "@CRON@", cron, "@PARALLEL@", fmt.Sprint(w.Parallel), "@AGENTS@", strings.Join(w.Packages, " "),
		"@KEYS@\n", secrets("LINEAR_API_KEY", "GH_TOKEN", "TELEGRAM_BOT_TOKEN", "TELEGRAM_ALERT_CHAT_ID", "BUREAU_SLACK_WEBHOOK_URL",
			"BUREAU_GITHUB_APP_ID", "BUREAU_GITHUB_APP_KEY", "BUREAU_HEARTBEAT_URL"),
		"@AGENT_KEYS@\n", secrets(w.Variables...),
	).Replace(workflowText)}, err
}

func secrets(variables ...string) (lines string) {
	for _, name := range variables {
		lines += fmt.Sprintf("          %s: ${{ secrets.%s }}\n", name, SecretFor(name))
	}
	return lines
}

// SecretFor names the Actions secret that holds a variable. GitHub reserves
// some names, and other workflows may use GH_TOKEN.
func SecretFor(variable string) string {
	if variable = strings.ToUpper(variable); variable == "GH_TOKEN" || strings.HasPrefix(variable, "GITHUB_") {
		return "BUREAU_" + variable
	}
	return variable
}

func (w Workflow) cron() (string, error) {
	when, err := w.timing()
	c, minutes := when.calendar, int(when.every/time.Minute)
	tooOften := c.minutes == nil
	for i := 1; i < len(c.minutes); i++ {
		tooOften = tooOften || c.minutes[i]-c.minutes[i-1] < 5
	}
	// GitHub drops runs at the top of the hour, so intervals begin a little after it.
	switch {
	case err != nil:
		return "", err
	case minutes == 0 && !tooOften:
		return c.String(), nil
	case minutes >= 5 && minutes < 60 && 60%minutes == 0:
		return fmt.Sprintf("3-59/%d * * * *", minutes), nil
	case minutes >= 60 && minutes%60 == 0 && 24*60%minutes == 0:
		return strings.Replace(fmt.Sprintf("3 */%d * * *", minutes/60), "*/24", "0", 1), nil
	}
	return "", fault.BadConfig.Errorf("GitHub Actions needs runs at least 5 minutes apart, at an interval that divides the hour or the day: " +
		"change agents.poll_interval_minutes or agents.schedule")
}

// Installed gives the workflow's file, if there is one.
func (w Workflow) Installed() ([]Entry, error) { return readFiles(Actions, w.Path()) }

// Install writes the file. Operators add steps to it, so only force replaces one that differs.
func (w Workflow) Install(force bool) error {
	entry, err := w.Render()
	old, readErr := w.Installed()
	if err := cmp.Or(err, readErr); err != nil {
		return err
	}
	if len(old) > 0 && old[0] != entry && !force {
		return fault.BadConfig.Errorf("%s differs from what would be written: compare it with --dry-run, then replace it with --force", entry.Path)
	}
	_, err = writeFiles([]Entry{entry})
	return err
}

// Remove deletes the file, and gives it.
func (w Workflow) Remove() ([]Entry, error) {
	entries, err := w.Installed()
	return entries, cmp.Or(err, removeFiles(entries))
}
