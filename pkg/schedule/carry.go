package schedule

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"bureau/pkg/home"
)

// Carry takes throttles and pauses from one Actions job to the next, in one
// file. Other workflows can read the cache, so no login is carried.
type Carry struct {
	Home string // $BUREAU_HOME
	Dir  string // the repository's folder there
}

// bundle holds each carried file's JSON, by name. Only the package that owns a file knows its type.
type bundle = map[string]any

func (c Carry) files() []string {
	return []string{
		filepath.Join(c.Home, "pauses.json"),
		filepath.Join(c.Dir, "alerts.json"), filepath.Join(c.Dir, "digest.json"), filepath.Join(c.Dir, "watchdog.json"),
		filepath.Join(c.Dir, "base-failure.json"), filepath.Join(c.Dir, "triggers.json"),
	}
}

// Pack writes the home's bundle.
func (c Carry) Pack(path string) error {
	return home.File[bundle](path).Update(func(packed *bundle) error {
		*packed = bundle{}
		for _, file := range c.files() {
			value, err := home.File[any](file).Read()
			if err != nil {
				return err
			}
			if value != nil {
				(*packed)[filepath.Base(file)] = value
			}
		}
		return nil
	})
}

// Unpack fills the home from a bundle, and from what each of the jobs that
// began with it changed. A missing file is an empty bundle.
func (c Carry) Unpack(path string, jobs ...string) error {
	base, err := home.File[bundle](path).Read()
	all := maps.Clone(base)
	for _, job := range jobs {
		left, readErr := home.File[bundle](job).Read()
		if err = cmp.Or(err, readErr); len(left) > 0 {
			all = mergeObjects(all, base, left)
		}
	}
	for _, file := range c.files() {
		if value := all[filepath.Base(file)]; value != nil && err == nil {
			err = home.File[any](file).Update(func(stored *any) error { *stored = value; return nil })
		}
	}
	return err
}

// Hold leaves this home's outage alerts undelivered, for the job that merges
// the bundles to send once. Package alert looks for the file.
func (c Carry) Hold() error {
	return errors.Join(os.MkdirAll(c.Home, 0o700), os.WriteFile(filepath.Join(c.Home, "hold-alerts"), nil, 0o600))
}

// merge is a three-way merge: it applies to all the changes that turned base into job.
// A value that one job changed and another removed is kept.
func merge(all, base, job any) any {
	switch job := job.(type) {
	case bundle:
		into, _ := all.(bundle)
		before, _ := base.(bundle)
		return mergeObjects(into, before, job)
	case []any:
		into, _ := all.([]any)
		before, _ := base.([]any)
		return append(without(into, without(before, job)), without(without(job, before), into)...)
	case nil: // an emptied list or object
		if _, wasList := base.([]any); wasList {
			return merge(all, base, []any{})
		}
		return merge(all, base, bundle{})
	}
	return job
}

func mergeObjects(all, base, job bundle) bundle {
	merged := bundle{}
	for key, value := range all {
		if _, kept := job[key]; kept || !reflect.DeepEqual(value, base[key]) {
			merged[key] = value
		}
	}
	for key, value := range job {
		if reflect.DeepEqual(value, base[key]) {
			continue // the job did not change it
		}
		if current, exists := all[key]; exists {
			value = merge(current, base[key], value)
		}
		merged[key] = value
	}
	return merged
}

func without(items, unwanted []any) []any {
	return slices.DeleteFunc(slices.Clone(items), func(item any) bool {
		return slices.ContainsFunc(unwanted, func(other any) bool { return reflect.DeepEqual(item, other) })
	})
}
