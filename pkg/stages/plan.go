package stages

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"bureau/pkg/markdown"
)

// todo is a line of tasks.md.
type todo struct {
	text        string
	line        int
	done, human bool
}

// checkbox is looser than Markdown's, so that a slip such as "[]" or a wrong
// indent cannot hide a task that is still open.
var checkbox = regexp.MustCompile(`^\s*(?:[-*+]|\d+[.)])\s+\[([ xX]?)\]\s*(.*)`)

func parseTasks(content string) (tasks []todo) {
	for _, line := range markdown.Lines(content) {
		if m := checkbox.FindStringSubmatch(line.Text); m != nil && !line.InCode() {
			lower := strings.ToLower(m[2])
			human := strings.Contains(lower, "[human]") || strings.Contains(lower, "[needs-human]")
			tasks = append(tasks, todo{strings.TrimSpace(m[2]), line.Number, strings.EqualFold(m[1], "x"), human})
		}
	}
	return tasks
}

const maxPlannedPath = 200 // characters

var (
	filesTitle = regexp.MustCompile(`(?i)^files\b`)
	notInPath  = regexp.MustCompile(`[^\pL\pN_@./+\[\]-]`)
)

// plannedFiles is the paths under the plan's "Files" heading or, if it has
// none, whatever looks like a path in the plan and the tasks.
func plannedFiles(plan, specDir string) (files []string) {
	listed := markdown.Sections(plan, func(line markdown.Line) bool { return filesTitle.MatchString(line.Title) })
	if listed != "" {
		plan = listed
	}
	for _, span := range markdown.CodeSpans(plan) {
		file := strings.TrimPrefix(span, "./")
		ext := path.Ext(file)
		hasExtension := len(ext) > 1 && ext == strings.ToLower(ext) && ext[1] > '9' // unlike v1.2 or http.Client
		isPath := file != "" && utf8.RuneCountInString(file) <= maxPlannedPath && !notInPath.MatchString(file)
		isFile := isPath && !strings.HasSuffix(file, "/") && (listed != "" || hasExtension)
		isSpec := strings.HasPrefix(file, specDir+"/") || slices.Contains(specFiles, file)
		if isFile && !isSpec {
			files = append(files, file)
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}
