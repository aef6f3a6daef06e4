package detect

import (
	"cmp"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"
)

type workflow struct {
	Name     string
	On       yaml.Node
	Defaults defaults
	Jobs     yaml.Node // a node keeps their order
}

type defaults struct {
	Run struct {
		Dir string `yaml:"working-directory"`
	}
}

type job struct {
	Name     string
	Defaults defaults
	Strategy struct{ Matrix yaml.Node }
	Steps    []struct {
		Name, Run string
		Dir       string `yaml:"working-directory"`
	}
}

// traceWorkflows follows what GitHub Actions runs to test a change.
func (p *Project) traceWorkflows() *trace {
	t := &trace{project: p}
	files, _ := fs.Glob(p.fsys, ".github/workflows/*.y*ml")
	for _, file := range files {
		var w workflow
		_ = yaml.Unmarshal([]byte(p.read(".", file)), &w) // what cannot be read is no evidence
		if !w.runsOnChanges() || isSideJob(path.Base(file)+" "+w.Name) {
			continue
		}
		for i := 1; i < len(w.Jobs.Content); i += 2 {
			var j job
			_ = w.Jobs.Content[i].Decode(&j)
			if id := w.Jobs.Content[i-1].Value; !isSideJob(id + " " + expression().ReplaceAllString(j.Name, "")) {
				t.job(j, cmp.Or(j.Defaults.Run.Dir, w.Defaults.Run.Dir))
			}
		}
	}
	return t
}

func (w workflow) runsOnChanges() bool {
	return slices.ContainsFunc(append([]*yaml.Node{&w.On}, w.On.Content...), func(event *yaml.Node) bool {
		return oneOf(event.Value, "push pull_request pull_request_target merge_group workflow_call")
	})
}

func (t *trace) job(j job, defaultDir string) {
	start := len(t.uses)
	for _, step := range j.Steps {
		if step.Run == "" || isSideJob(step.Name) {
			continue
		}
		// One text, so that a matrix value is the same in both parts.
		for _, text := range expandMatrix(cmp.Or(step.Dir, defaultDir, ".")+"\n"+step.Run, &j.Strategy.Matrix) {
			dir, script, _ := strings.Cut(text, "\n")
			t.shell(place{dir: path.Clean(dir), inStep: true}, script)
		}
	}
	built := map[string]bool{} // by directory
	for i := start; i < len(t.uses); i++ {
		u := &t.uses[i]
		u.afterBuild = built[u.dir]
		built[u.dir] = built[u.dir] || u.script == "build"
	}
}

var expression = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{\{\s*(.*?)\s*\}\}`) })

// maxVariants bounds the product of a large matrix.
const maxVariants = 16

// expandMatrix gives text once for each value of the matrix that it uses. Any other expression becomes unknown.
func expandMatrix(text string, matrix *yaml.Node) []string {
	variants := []string{text}
	for _, match := range expression().FindAllStringSubmatch(text, -1) {
		var values []string
		if key, ok := strings.CutPrefix(match[1], "matrix."); ok {
			values = matrixValues(matrix, key)
		} else if match[1] == "github.workspace" {
			values = []string{"."}
		}
		if len(values) == 0 {
			values = []string{unknown}
		}
		var next []string
		for _, variant := range variants {
			for _, value := range values {
				if expanded := strings.ReplaceAll(variant, match[0], value); !slices.Contains(next, expanded) && len(next) < maxVariants {
					next = append(next, expanded)
				}
			}
		}
		variants = next
	}
	return variants
}

func matrixValues(matrix *yaml.Node, key string) (values []string) {
	var axes map[string][]yaml.Node
	_ = matrix.Decode(&axes)
	for _, value := range axes[key] {
		values = append(values, value.Value)
	}
	for _, row := range axes["include"] {
		var cells map[string]string
		if _ = row.Decode(&cells); cells[key] != "" {
			values = append(values, cells[key])
		}
	}
	return values
}
