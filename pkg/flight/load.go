package flight

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"bureau/pkg/fault"
)

// Load reads the flights and personas under root. It always gives a usable
// set: a file that has gone bad is reported, and its last good text, kept
// under keepDir, stays in force. With keepDir "" nothing is kept or written.
func Load(root, keepDir string) (*Set, []error) {
	if _, err := os.Stat(filepath.Join(root, ".bureau")); errors.Is(err, fs.ErrNotExist) {
		return &Set{}, nil
	}
	l := &loader{root: root, keepDir: keepDir, personas: Builtin()}
	for _, file := range l.files("personas") {
		for _, v := range file.versions() {
			persona, err := parsePersona(file.path, v.data)
			if l.accept(file, v, err) {
				l.personas[persona.Name] = persona
				break
			}
		}
	}
	l.loadFlights(l.files("flights"))
	slices.SortStableFunc(l.Flights, func(a, b *Flight) int { return b.Priority - a.Priority })
	return &l.Set, l.errs
}

type loader struct {
	Set
	root, keepDir string
	errs          []error
}

// file is a flight or a persona as it is now, and as it was when last good.
type file struct {
	path, keptPath string
	now, kept      version
}

type version struct {
	data []byte
	err  error
	kept bool
}

func (f file) versions() []version { return []version{f.now, f.kept} }

func (f file) unchanged() bool { return f.kept.err == nil && bytes.Equal(f.now.data, f.kept.data) }

func (l *loader) files(kind string) (files []file) {
	dir := filepath.Join(".bureau", kind)
	entries, err := os.ReadDir(filepath.Join(l.root, dir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		l.errs = append(l.errs, fault.BadConfig.Errorf("%w; make it a readable directory", err))
	}
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() || name[0] == '.' || !strings.EqualFold(filepath.Ext(name), ".md") || nameOf(name) == "readme" {
			continue
		}
		f := file{path: filepath.Join(dir, name), kept: version{err: fs.ErrNotExist}}
		f.now = read(filepath.Join(l.root, f.path))
		if l.keepDir != "" {
			f.keptPath = filepath.Join(l.keepDir, kind, name)
			f.kept = read(f.keptPath)
		}
		f.kept.kept = true
		files = append(files, f)
	}
	return files
}

func read(path string) version {
	file, err := os.Open(path)
	if err != nil {
		return version{err: fault.BadConfig.Errorf("%w; make it readable or remove it", err)}
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	return version{data: data, err: err}
}

// accept reports whether a version may be in force. It records the fault in a
// file's present text, or keeps that text if there is none.
func (l *loader) accept(f file, v version, err error) bool {
	if v.err != nil {
		err = v.err
	}
	switch {
	case v.kept:
	case err != nil:
		l.errs = append(l.errs, err)
	case f.keptPath != "" && !f.unchanged():
		if err := errors.Join(os.MkdirAll(filepath.Dir(f.keptPath), 0o700), renameio.WriteFile(f.keptPath, v.data, 0o600)); err != nil {
			l.errs = append(l.errs, fmt.Errorf("keep a copy of %s: %w", f.path, err))
		}
	}
	return err == nil
}

// loadFlights starts from every file's present text, and rolls changed files
// back, to their kept text and then to nothing, until no two flights clash.
// So an edit never displaces a flight that was in force.
func (l *loader) loadFlights(files []file) {
	chosen := map[int]*Flight{}
	refused := make([]error, len(files))
	rollBack := func(i int, err error) {
		delete(chosen, i)
		if refused[i] != nil {
			return
		}
		refused[i] = err
		if f, err := Parse(files[i].path, files[i].kept.data, l.personas); err == nil && files[i].kept.err == nil {
			chosen[i] = f
		}
	}
	isLastGood := func(i int) bool { // the text in use is the one that was in force before
		return refused[i] != nil || files[i].unchanged()
	}
	for i, file := range files {
		f, err := Parse(file.path, file.now.data, l.personas)
		chosen[i] = f
		if err != nil || file.now.err != nil {
			rollBack(i, errors.Join(file.now.err, err))
		}
	}
	for a, b, found := clash(chosen); found; a, b, found = clash(chosen) {
		// The edited one is rolled back. If both or neither were edited, both are: picking one would be a guess.
		backA, backB := !isLastGood(a) || isLastGood(b), !isLastGood(b) || isLastGood(a)
		refuse := func(i, other int) {
			rollBack(i, fault.BadConfig.Errorf("%s:1: its trigger or name overlaps that of %s; give one a higher priority, or another team, project or name", files[i].path, files[other].path))
		}
		if backA {
			refuse(a, b)
		}
		if backB {
			refuse(b, a)
		}
	}
	for i, file := range files {
		l.accept(file, file.now, refused[i])
		if chosen[i] != nil {
			l.Flights = append(l.Flights, chosen[i])
		}
	}
}

func clash(flights map[int]*Flight) (a, b int, found bool) {
	order := slices.Sorted(maps.Keys(flights))
	for n, a := range order {
		for _, b := range order[:n] {
			if flights[a].overlaps(flights[b]) || flights[a].Name == flights[b].Name {
				return a, b, true
			}
		}
	}
	return 0, 0, false
}
