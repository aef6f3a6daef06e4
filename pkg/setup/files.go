package setup

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"bureau/pkg/config"
	"bureau/pkg/fault"
	"bureau/pkg/workspace"
)

// schemaFile lies beside the configuration, so that editors need no URL.
const schemaFile = ".bureau.schema.json"

// files gives the writes in the checkout. The file of keys is ignored before it holds a key.
func (in *interview) files() (steps []Step, err error) {
	cfg := in.cfg
	var ignore, example []string
	keyFiles := []string{".env"}
	if name := cfg.EnvName(); name != ".env" && filepath.IsLocal(name) {
		keyFiles = append(keyFiles, name)
	}
	for _, name := range append(keyFiles, schemaFile, "logs/") {
		ignored, err := workspace.Ignores(in.ctx, cfg.Root, name)
		if err != nil {
			return nil, err
		}
		// A file that the team has chosen to commit stays so.
		tracked, err := workspace.Git(in.ctx, cfg.Root, "ls-files", "--", name)
		switch {
		case err != nil:
			return nil, err
		case tracked != "" && name == cfg.EnvName() && len(in.secrets) > 0:
			return nil, fault.BadConfig.Errorf("git tracks %s, so a key saved there could be committed; run `git rm --cached %[1]s` first", name)
		case tracked == "" && !ignored:
			ignore = append(ignore, "/"+name)
		}
	}
	known, _ := os.ReadFile(filepath.Join(cfg.Root, ".env.example"))
	for _, name := range []string{"LINEAR_API_KEY", "GH_TOKEN", "TELEGRAM_BOT_TOKEN", "TELEGRAM_ALERT_CHAT_ID", "BUREAU_SLACK_WEBHOOK_URL"} {
		if !bytes.Contains(known, []byte(name)) {
			example = append(example, name+"=")
		}
	}
	steps = slices.Concat(in.appendLines(".gitignore", "# bureau", ignore), in.appendLines(".env.example", "# bureau. Only the Linear key is needed if gh is logged in.", example))

	if len(in.secrets) > 0 {
		what := "save " + strings.Join(slices.Sorted(maps.Keys(in.secrets)), ", ") + " in " + cfg.EnvName()
		if in.chatName != "" {
			what += " (alerts go to " + in.chatName + ")"
		}
		steps = append(steps, Step{what, func() error { return cfg.SaveEnv(in.secrets) }})
	}
	if _, changed, err := config.Edited(cfg.Path, in.changes...); err != nil {
		return nil, err
	} else if changed {
		steps = append(steps, Step{"write " + filepath.Base(cfg.Path), func() error { return config.Edit(cfg.Path, in.changes...) }})
	}
	schema := filepath.Join(filepath.Dir(cfg.Path), schemaFile)
	if old, _ := os.ReadFile(schema); filepath.Clean(cfg.SchemaURL) == schemaFile && !bytes.Equal(old, config.Schema()) {
		steps = append(steps, Step{"write " + schemaFile, func() error { return renameio.WriteFile(schema, config.Schema(), 0o644) }})
	}
	for i, step := range steps {
		steps[i].Do = func() error {
			if err := step.Do(); err != nil {
				return fault.BadConfig.Errorf("%w; check that you may write there", err)
			}
			return nil
		}
	}
	return steps, nil
}

// appendLines adds lines under a heading to the end of a file, if there are any.
func (in *interview) appendLines(name, heading string, lines []string) []Step {
	if len(lines) == 0 {
		return nil
	}
	return []Step{{"add " + strings.ReplaceAll(strings.Join(lines, ", "), "=", "") + " to " + name, func() error {
		path := filepath.Join(in.cfg.Root, name)
		data, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if len(data) > 0 {
			data = append(data, '\n')
		}
		return renameio.WriteFile(path, append(data, heading+"\n"+strings.Join(lines, "\n")+"\n"...), 0o644)
	}}}
}
