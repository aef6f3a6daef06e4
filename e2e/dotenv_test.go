package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"bureau/pkg/exit"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

func TestTheApplicationsLinesInDotenvStopNothing(t *testing.T) {
	w := newWorld(t)
	w.Write(".env", `# The shop
SHOP_DISPLAY_NAME=Corner Shop
SHOP_LOGIN=Pass phrase$hush
SHOP_BUILD=$(touch ran)
source ./missing.env
SHOP_NOTE="two lines
BUREAU_DRY_RUN=1"
SHOP_MOTTO="never closed
LINEAR_API_KEY="`+linearsim.Key+`"
`)
	w.Env = append(w.Env, "LINEAR_API_KEY=")
	key := w.File("Show the opening hours")
	lacks(t, w.tick().stderr.String(), "hush")
	w.isIn(key, "Done")
	if _, err := os.Stat(filepath.Join(w.Checkout, "ran")); err == nil {
		t.Error("a command in .env was run")
	}
}

func TestACommandForBureausOwnVariableIsRefused(t *testing.T) {
	w := newWorld(t)
	w.Write(".env", "SHOP_PORT=8080\nBUREAU_DRY_RUN=$(cat hush)\n")
	key := w.File("Untouched")
	said := w.run(exit.BadConfig, "tick").stderr.String()
	contains(t, said, ".env:2: BUREAU_DRY_RUN is set by a command", "single quotes")
	lacks(t, said, "hush")
	equal(t, "story", w.story(key), "")
}

func TestAnOrdinaryWordIsNotRedacted(t *testing.T) {
	w := newWorld(t)
	w.Write(".env", "DB_PASSWORD=password\nKEYCLOAK_URL=https://auth.example.com\n")
	key := w.File("Add a password reset page")
	w.Script(key, ticket.Build, "usual; echo 'func reset(password string) {} // https://auth.example.com' >a.go")
	w.tick()
	w.isIn(key, "Done")
	contains(t, w.Runs(key, ticket.Build)[0].Prompt, "Add a password reset page")
	for _, run := range w.Runs(key, "") {
		lacks(t, run.Prompt, "[redacted]")
	}
}

func TestATermInDotenvReachesThePromptAndTheBranchName(t *testing.T) {
	w := newWorld(t)
	w.Write(".env", "POSTGRES_PASSWORD=corner_shop\nPG_PASSWORD=postgresql\nSESSION_COOKIE_KEY=session_id\nLOCAL_STORAGE_KEY=shopping-cart\n")
	const title = "Rename corner_shop in postgresql, session_id and shopping-cart"
	key := w.File(title)
	w.advance(key, ticket.Spec)
	contains(t, w.Runs(key, ticket.Spec)[0].Prompt, title)
	contains(t, w.history(key).Branch, "corner-shop")
}

func TestAWeakPasswordIsHiddenWhereItShowsAsOne(t *testing.T) {
	w := newWorld(t)
	w.Write(".env", "DB_PASSWORD=password\n")
	key := w.Linear.AddIssue(linearsim.Issue{Title: "Mend the login", Description: "The password fails: DB_PASSWORD=password, mysql://shop:password@db"})
	w.run(exit.OK, "shepherd", key)
	contains(t, w.Runs(key, ticket.Build)[0].Prompt, "The password fails: DB_PASSWORD=[redacted], mysql://shop:[redacted]@db")
}

func TestTheWorkflowShowsWhichToolchainIsTested(t *testing.T) {
	w := newWorld(t)
	w.Write("go.mod", "module shop\n")
	w.Write("package.json", `{"scripts": {"test": "node check-links.js"}, "devDependencies": {"prettier": "3"}}`)
	w.Write(".github/workflows/unit.yml", "{on: push, jobs: {unit: {steps: [{run: gotestsum ./...}]}}}")
	w.Sh("git add go.mod package.json .github")
	w.Configure(`{"repo": {"test_cmd": null}}`)
	p := w.start("doctor")
	p.code()
	contains(t, p.stdout.String(), "go test ./...", "go mod download")
	lacks(t, p.stdout.String(), "npm install")
}
