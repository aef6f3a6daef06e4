package github_test

import (
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"

	"bureau/pkg/fault"
	"bureau/pkg/gate"
	"bureau/pkg/github"
	"bureau/pkg/standin/githubsim"
)

func TestALostAnswerDuplicatesNothing(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	old := w.open()
	w.sim.Close(old.Number)
	must(w.sim.OpenPR(githubsim.PR{Branch: old.Branch, Fork: true}))
	w.want("newest that is no fork", must(w.FindPR(ctx, old.Branch)).State, gate.StateClosed)
	w.want("none", must(w.FindPR(ctx, "other")) == nil, true)

	w.inject(&failure{match: "POST /repos", times: 1, lands: true, status: 502})
	n := must(w.CreatePR(ctx, old.Branch, "trunk", strings.Repeat("é", 300), strings.Repeat("é", 70_000))).Number
	w.want("adopted", []any{n, len(w.sim.PRs())}, []any{3, 3})

	root := w.sim.AddThread(n, "maintainer", "a.go", 1, "Why?")
	w.sim.Reply(n, root, "stranger", gate.Marker("reply"))
	pr := must(w.PR(ctx, n))
	w.want("a stranger's marker", pr.Answered() || pr.HasMarker("reply"), false)
	for _, lands := range []bool{false, true} {
		w.inject(&failure{match: "POST /repos", times: 1, lands: lands, status: 502})
		w.want("comment", w.Comment(ctx, n, "note", "Hello"), nil)
	}
	w.want("one comment a call", len(w.sim.PR(n).Comments), 2)
	w.inject(&failure{match: "POST /repos", times: 1, lands: true, status: 502})
	w.want("reply", w.Reply(ctx, n, root, "reply", "Because."), nil)
	pr = must(w.PR(ctx, n))
	w.want("answered once", []any{len(pr.Threads[0].Comments), pr.Answered()}, []any{3, true})

	_, err := w.CreatePR(ctx, "trunk", "trunk", "Nothing", "")
	w.want("no commits", errors.Is(err, fault.ErrRefused), true)
}

func TestMergeLandsTheTestedTree(t *testing.T) {
	w := newWorld(t)
	for i, method := range gate.Methods {
		pr := w.open()
		sha := must(w.Merge(t.Context(), pr, pr.Head, method, "Title", ""))
		w.want("GitHub's own message", strings.Contains(w.git("log", "-1", "--format=%b", "trunk"), "Title"), method != "rebase")
		w.want(method, []string{w.git("rev-parse", "trunk"), w.git("rev-parse", "trunk^{tree}")}, []string{sha, w.git("rev-parse", pr.Head+"^{tree}")})
		audit := w.sim.Merges()[i]
		w.want("audit", audit.Green && audit.Current && must(w.FindPR(t.Context(), pr.Branch)).MergeCommit == sha, true)
	}
}

func TestMergeIsNeverRepeated(t *testing.T) {
	w := newWorld(t)
	for name, tc := range map[string]struct {
		failure
		want error
	}{
		"lost answer":     {failure{status: 502, lands: true}, nil},
		"in progress":     {failure{status: 405, lands: true, body: `{"message":"Merge already in progress"}`}, nil},
		"merged by other": {failure{status: 405, lands: true}, nil},
		"lost request":    {failure{status: 502}, github.ErrTryAgain},
		"unconfirmed":     {failure{status: 200, body: `{"merged":false}`}, github.ErrTryAgain},
		"base moved":      {failure{status: 405, body: `{"message":"Base branch was modified"}`}, github.ErrTryAgain},
		"unmet rule":      {failure{status: 405}, fault.ErrRefused},
		"forbidden":       {failure{status: 403}, fault.ErrRefused},
		"hidden":          {failure{status: 404}, fault.ErrRefused},
		"invalid":         {failure{status: 422}, fault.ErrRefused},
	} {
		pr := w.open()
		tc.match, tc.times = "PUT", 1
		w.inject(&tc.failure)
		sha, err := w.Merge(t.Context(), pr, pr.Head, "squash", "Title", "Message")
		if !errors.Is(err, tc.want) || sha != w.sim.PR(pr.Number).MergeCommit || w.count("PUT") != 1 {
			t.Errorf("%s: got %q and %v after %d tries", name, sha, err, w.count("PUT"))
		}
	}
	pr := w.open()
	w.push(pr.Branch, "Late")
	_, err := w.Merge(t.Context(), pr, pr.Head, "squash", "Title", "Message")
	w.want("late push", []any{errors.Is(err, github.ErrTryAgain), w.sim.PR(pr.Number).State}, []any{true, "OPEN"})
	w.want("heads that nobody read", len(w.sim.PR(pr.Number).Heads), 3)
}

func TestConflictsAreReal(t *testing.T) {
	w := newWorld(t)
	first, second := w.open(), w.open()
	w.want("by hand", w.sim.MergeByHand(first.Number), nil)
	w.want("conflict", w.judge(second.Number).Has(gate.Conflict), true)
}

func TestDraftThenQueue(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	old := w.open()
	w.sim.Close(old.Number)
	pr := must(w.PR(ctx, must(w.sim.OpenPR(githubsim.PR{Branch: old.Branch, Draft: true}))))
	w.sim.Protect(githubsim.Protection{Queue: true})
	w.want("has a queue", must(w.PR(ctx, pr.Number)).Queue.Required, true)
	w.want("draft", errors.Is(w.Enqueue(ctx, pr, pr.Head), fault.ErrRefused), true)
	w.want("ready", w.MarkReady(ctx, pr), nil)
	w.want("other head", errors.Is(w.Enqueue(ctx, pr, "abc"), github.ErrTryAgain), true)
	w.inject(&failure{match: "graphql", times: 1, lands: true, status: 502})
	w.want("enqueue", w.Enqueue(ctx, pr, pr.Head), nil)
	w.want("queued", must(w.PR(ctx, pr.Number)).Queue.Queued, true)
	w.inject(&failure{match: "graphql", times: 1, lands: true, status: 502})
	w.want("dequeue", w.Dequeue(ctx, pr), nil)
	w.want("removal", must(w.PR(ctx, pr.Number)).Queue.LastRemoval.Reason, "manual")
	w.want("enqueue again", w.Enqueue(ctx, pr, pr.Head), nil)
	w.sim.DrainQueue()
	w.want("too late", errors.Is(w.Dequeue(ctx, pr), github.ErrTryAgain), true)
	w.want("drained", w.judge(pr.Number).Only(gate.Merged), true)
}

func TestMarkdownClosesAndMovesNothing(t *testing.T) {
	verbs := []string{"Fixes", "closes", "_Resolves_", "**part of**", "implements:", "fix<!-- a -->es", "`closes`"}
	gaps := []string{" ", "\n", " <!-- b -->", " `", " [", " *", "\n```\n"}
	targets := []string{"#7", "org/repo#7", "GH-7", "EXP-7", "abc-7", "EXP-12", "https://linear.app/a/issue/ABC-7/b", "https://github.com/a/b/issues/7"}
	moves := regexp.MustCompile(`(?i)(es|of|ts)[\W_]*(https://linear.app/\S*)?[a-z]+-\d`)
	closes := regexp.MustCompile(`(?i)(fixes|closes|resolves)[*_:\s]*((\w+/\w+)?#|https://github\S+/)\d`)
	for _, verb := range verbs {
		for _, gap := range gaps {
			for _, target := range targets {
				if got := github.Markdown(verb+gap+target, "EXP-12"); moves.MatchString(got) || closes.MatchString(got) {
					t.Errorf("%q still acts", got)
				}
			}
		}
	}
	if got := github.Markdown("Co-authored\u2060-by: Ada", "EXP-12"); got != "Co-authored by: Ada" {
		t.Errorf("%q gives credit", got)
	}
	if kept := "EXP-12 reads `@scope/a` as utf-8."; github.Markdown(kept, "EXP-12") != kept {
		t.Errorf("%q became %q", kept, github.Markdown(kept, "EXP-12"))
	}
}

func TestNeutral(t *testing.T) {
	for in, want := range map[string]string{
		"Fixes #12, closes: acme/shop#3":             "Fixes issue #12, closes: issue acme/shop#3",
		"**Resolved** https://x.test/a/b/issues/4":   "**Resolved** issue https://x.test/a/b/issues/4",
		"prefix #1 and a@example.com":                "prefix #1 and a@example.com",
		"fix(@shop/cart): ask @ada":                  "fix(@shop/cart): ask @\u2060ada",
		"ask @maintainer":                            "ask @\u2060maintainer",
		"[Skip CI]\nskip-checks: true":               "(Skip CI)\nskip checks: true",
		"EXP-12 follows EXP-123, exp-1 and _OPS-12_": "EXP-12 follows EXP\u2011123, exp\u20111 and _OPS\u201112_",
		"<!-- bureau-pr -->":                         "<! -- bureau-pr -->",
	} {
		if got := github.Neutral(in, "EXP-12"); got != want || github.Neutral(got, "EXP-12") != got {
			t.Errorf("%q: got %q, want %q", in, got, want)
		}
	}
}

func TestLocateAndToken(t *testing.T) {
	bin := t.TempDir()
	if err := os.WriteFile(bin+"/ssh", []byte("#!/bin/sh\necho hostname github.com\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin)
	for _, tc := range [][3]string{
		{"alias:acme/shop.git", "", "github.com acme/shop"},
		{"git@github.com:acme/shop.git", "", "github.com acme/shop"},
		{"https://user:password@git.example/acme/shop\r\n", "", "git.example acme/shop"},
		{"ssh://git@ssh.github.com:443/acme/shop.git", "", "github.com acme/shop"},
		{"https://git.example/fork/shop", " acme/shop ", "git.example acme/shop"},
		{"/srv/shop.git", "acme/shop", "github.com acme/shop"},
		{"srv/shop.git", "", " /"}, {"file:///srv/shop.git", "", " /"}, {"", "shop", " /"}, {"", "acme/a b", " /"},
	} {
		repo, err := github.Locate(tc[0], tc[1])
		if got := repo.Host + " " + repo.String(); got != tc[2] || (fault.Is(err, fault.BadConfig)) != (got == " /") {
			t.Errorf("%q: got %q, %v", tc, got, err)
		}
	}
	if token, err := github.Token("github.com", " given\n"); token.Reveal() != "given" || err != nil {
		t.Errorf("got %q, %v", token.Reveal(), err)
	}
}
