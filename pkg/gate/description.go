package gate

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"bureau/pkg/markdown"
)

// Description is the text of a new pull request, around the code block that holds the builder's
// summary. "skip" keeps Linear's GitHub integration from moving the ticket.
func Description(summary, key, url string) string {
	return fmt.Sprintf("%s\n%s\n\n---\nOpened by bureau for [%s](%s).\n\nskip %[3]s\n\n%[5]s", Marker("pr"), summary, key, url, seal(summary))
}

const sealPrefix = MarkerPrefix + "summary: "

// seal is a marker with a digest of the summary, by which an edit to it shows.
func seal(summary string) string {
	return fmt.Sprintf("%s%.4x -->", sealPrefix, sha256.Sum256([]byte(strings.Join(strings.Fields(summary), " "))))
}

var footerLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(---|Opened by bureau for \[[\w-]+\]\(\S*\)\.|skip \w+-\d+)$`)
})

// addedToDescription is whatever shows in the description that bureau did not write,
// as one remark. While a mark there holds the merge, nothing need read it.
func (f Facts) addedToDescription() []Remark {
	body := f.PR.Body
	lines := markdown.Lines(htmlComment().ReplaceAllString(body, ""))
	summary := summaryFence(body, lines)
	var added []string
	for _, line := range lines {
		words := strings.TrimSpace(line.Text)
		inSummary := line.InCode() && line.Fence == summary
		if words != "" && !inSummary && !footerLine().MatchString(words) {
			added = append(added, words)
		}
	}
	if len(added) == 0 || slices.ContainsFunc(ownLines(body), marksHold) {
		return nil
	}
	return []Remark{{Author: "Whoever edited the description", Body: strings.Join(added, "\n")}}
}

// summaryFence is the number of the line that opens bureau's summary, or 0 if that was edited or is gone.
func summaryFence(body string, lines []markdown.Line) int {
	blocks := map[int]string{}
	for _, line := range lines {
		if line.InCode() {
			blocks[line.Fence] += line.Text
		}
	}
	isSealed := strings.Contains(body, sealPrefix) // an earlier release wrote no seal
	for _, line := range lines {
		opensText := line.Fence == line.Number && strings.HasSuffix(strings.TrimSpace(line.Text), "```text")
		if opensText && (!isSealed || strings.Contains(body, seal(blocks[line.Fence]))) {
			return line.Fence
		}
	}
	return 0
}
