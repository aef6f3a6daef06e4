package livecheck

import (
	"slices"

	"bureau/pkg/fault"
	"bureau/pkg/text"
)

// Report is what a live check found. Its JSON is fit for a public bug report:
// it holds numbers, the program's version, and words from the program's source.
type Report struct {
	Version   string   `json:"version"`
	System    string   `json:"system"`
	LinearApp bool     `json:"linear_app"`
	GitHubApp bool     `json:"github_app"`
	Teams     int      `json:"teams"`
	USD       float64  `json:"usd"`
	Seconds   float64  `json:"seconds"`
	Checks    []Result `json:"checks"`
}

// phrase is words from this package's source. A string that is made while the
// program runs does not compile as one, and a test forbids converting it.
type phrase string

// Status is how a check came out.
type Status phrase

// The statuses.
const (
	OK       Status = "ok"
	NotTried Status = "not-tried" // its Fix says how to check it
	Skip     Status = "skip"
	Warn     Status = "warn"
	Fail     Status = "fail"
)

// Result is one check's finding.
type Result struct {
	Check  phrase     `json:"check"`
	Status Status     `json:"status"`
	Detail phrase     `json:"detail"`
	Fix    phrase     `json:"fix,omitempty"`
	Class  fault.Kind `json:"class,omitempty"` // of the error behind it, as in docs/exit-codes.md

	// Private has the names and the servers' own words, for the operator's terminal alone.
	Private string `json:"-"`
}

const reportIt phrase = "report it with the output of `bureau doctor --live --json`, and keep real tickets from bureau until it is mended"

func ok(detail phrase) Result            { return Result{Status: OK, Detail: detail} }
func warn(detail, fix phrase) Result     { return Result{Status: Warn, Detail: detail, Fix: fix} }
func fail(detail, fix phrase) Result     { return Result{Status: Fail, Detail: detail, Fix: fix} }
func notTried(detail, how phrase) Result { return Result{Status: NotTried, Detail: detail, Fix: how} }
func skip(needs phrase) Result           { return Result{Status: Skip, Detail: "needs " + needs} }

// unanswered is for a request that failed, and so settled nothing.
func unanswered(err error) Result {
	if fault.Is(err, fault.Waiting) {
		return fail("Linear's reads do not show a move within seconds, so tickets would keep waiting", "try again; if it stays so, "+reportIt).because(err)
	}
	return fail("a request failed before this was settled", "mend what `bureau doctor` finds, and try again").because(err)
}

func (r Result) because(err error) Result {
	r.Class = fault.Of(err)
	return r.about(err.Error())
}

// about puts words in front of the private part.
func (r Result) about(words string) Result {
	if r.Private != "" {
		words += ": " + r.Private
	}
	r.Private = text.Line(text.Redact(words), 1500)
	return r
}

// worst is the first result with the worst status.
func worst(results []Result) Result {
	order := []Status{OK, NotTried, Skip, Warn, Fail}
	return slices.MaxFunc(results, func(a, b Result) int { return slices.Index(order, a.Status) - slices.Index(order, b.Status) })
}

// Failures counts the checks that failed.
func (r Report) Failures() (n int) {
	for _, result := range r.Checks {
		if result.Status == Fail {
			n++
		}
	}
	return n
}

// Cleanup is how the clean-up went.
func (r Report) Cleanup() Result {
	return r.Checks[slices.IndexFunc(r.Checks, func(result Result) bool { return result.Check == cleanupCheck })]
}
