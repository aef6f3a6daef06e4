package convention

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"bureau/pkg/markdown"
	"bureau/pkg/text"
)

var templateName = text.LazyRegexp(`(?i)^pull_request_template(\.(md|markdown|txt))?$`)

// Templates gives the pull request template or, if the repository has only a folder of them, each of those.
func Templates(files fs.FS) (templates []string) {
	for _, file := range filesIn(files, gitHubFolders...) {
		if templateName().MatchString(path.Base(file)) {
			return []string{read(files, file)}
		}
	}
	for _, folder := range entriesIn(files, true, gitHubFolders...) {
		if templateName().MatchString(path.Base(folder)) {
			for _, file := range filesIn(files, folder) {
				templates = append(templates, read(files, file))
			}
		}
	}
	return templates
}

// Fill puts a description that follows none of the templates under the first
// heading of the first. The rest stays unanswered, with its boxes as they are.
func Fill(templates []string, description string) string {
	if len(templates) == 0 {
		return description
	}
	own := headings(description)
	for _, template := range templates {
		asked := headings(template)
		if len(asked) == 0 || slices.ContainsFunc(asked, func(heading string) bool { return slices.Contains(own, heading) }) {
			return description
		}
	}
	var filled strings.Builder
	for _, line := range markdown.Lines(markdown.WithoutComments(templates[0])) {
		filled.WriteString(line.Text)
		if line.Level > 0 && description != "" {
			filled.WriteString("\n\n" + markdown.Closed(description) + "\n\n")
			description = ""
		}
	}
	return filled.String()
}

func headings(document string) (titles []string) {
	for _, line := range markdown.Lines(markdown.WithoutComments(document)) {
		if line.Level > 0 {
			titles = append(titles, strings.ToLower(strings.TrimSpace(line.Title)))
		}
	}
	return titles
}
