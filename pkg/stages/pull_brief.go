package stages

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"bureau/pkg/github"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// mergersBrief is what follows the description, as of a record that may not be posted yet.
func mergersBrief(ctx context.Context, j *Job, latest ticket.Record) (string, error) {
	s, head := j.Ticket, cmp.Or(latest.Commit, j.Tips.Head)
	if known, err := j.Git.Has(ctx, head); err != nil {
		return "", err
	} else if !known {
		head = j.Tips.Head
	}
	changed, err := j.Git.Changed(ctx, j.Tips.BaseTip, head)
	if err != nil {
		return "", err
	}
	cost := s.Round.USD()
	if !s.Posted(latest.ID) {
		cost += latest.USD
	}
	proof := s.Proof()
	if latest.Proof.Exists() {
		proof = latest.Proof
	}

	brief := "---\n\n"
	add := func(label, words string) {
		if words != "" {
			brief += "- **" + label + ":** " + words + "\n"
		}
	}
	add("Ticket", fmt.Sprintf("[%s](%s), built by bureau", s.Key, ticketURL(j)))
	add("Filed for", filedFor(j))
	add("Spec", specLink(j, head, changed))
	add("Proof", inline(j, proof.Headline(), 400))
	add("No test notices", codeSpans(j, proof.Unnoticed))
	add("Existing tests changed as planned or asked", codeSpans(j, slices.Concat(proof.Planned, proof.Quoted)))
	add("Existing tests changed with no such reason", codeSpans(j, proof.Unexcused()))
	add("Review", reviewLine(j, latest))
	add("Outside the plan", unplannedFiles(j, changed))
	add("Cost", fmt.Sprintf("$%.2f", cost))
	// "skip" keeps Linear's GitHub integration from moving the ticket.
	return brief + "\nskip " + s.Key, nil
}

// inline is someone's words as part of a line.
func inline(j *Job, words string, limit int) string {
	const midLine = "a " // so that they open no block
	if words == "" {
		return ""
	}
	return strings.TrimPrefix(github.Markdown(midLine+text.Line(words, limit), j.Ticket.Key), midLine)
}

// ticketURL leaves out the slug, which repeats the title and any other ticket that it names.
func ticketURL(j *Job) string {
	if before, _, ok := strings.Cut(j.Ticket.URL, "/"+j.Ticket.Key); ok {
		return before + "/" + j.Ticket.Key
	}
	return j.Ticket.URL
}

func specLink(j *Job, head string, changed []string) string {
	switch {
	case slices.ContainsFunc(changed, j.Change.InSpecDir):
		folder := url.URL{Path: "/tree/" + head + "/" + j.Change.SpecDir}
		return fmt.Sprintf("[in the branch](<%s%s>)", j.GitHub.WebURL(), folder.EscapedPath())
	case j.Ticket.LastFinished(ticket.Spec).Exists():
		return "[on the ticket](" + ticketURL(j) + ")"
	}
	return "none; the ticket was built as written"
}

func reviewLine(j *Job, latest ticket.Record) string {
	review := j.Ticket.Approval()
	switch {
	case !j.Ticket.On(ticket.CodeReview):
		return "none by bureau"
	case ticket.By(ticket.CodeReview, ticket.Finished)(latest):
		review = latest
	case !review.Exists(), latest.Stage == ticket.Build && latest.To != ticket.InMerge:
		return "bureau's is still to come"
	}
	verdict := fmt.Sprintf("bureau approved %.7s", review.Commit)
	if count := len(review.Findings); count > 0 {
		verdict += fmt.Sprintf(" (minor findings: %d)", count)
	}
	return verdict + ". " + inline(j, review.Summary, 300)
}

func unplannedFiles(j *Job, changed []string) string {
	planned := j.Ticket.PlannedFiles()
	if len(planned) == 0 {
		return ""
	}
	unplanned := slices.DeleteFunc(slices.Clone(changed), func(file string) bool { return j.Change.InSpecDir(file) || slices.Contains(planned, file) })
	return cmp.Or(codeSpans(j, unplanned), "no file")
}

// codeSpans is the first few of a branch's paths or lines, as part of a line.
func codeSpans(j *Job, items []string) string {
	const maxShown = 10
	var spans []string
	for _, item := range items[:min(len(items), maxShown)] {
		spans = append(spans, "`"+strings.ReplaceAll(text.Line(item, 200), "`", "'")+"`")
	}
	if more := len(items) - maxShown; more > 0 {
		spans = append(spans, fmt.Sprintf("and %d more", more))
	}
	return inline(j, strings.Join(spans, ", "), 2500)
}
