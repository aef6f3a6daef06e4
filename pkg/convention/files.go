package convention

import (
	"io/fs"
	"path"
	"strings"

	"bureau/pkg/text"
)

// gitHubFolders are where GitHub looks for a template or for code owners, in its order.
var gitHubFolders = []string{".github", ".", "docs"}

// entriesIn lists the paths in each folder, whatever the letter case of its name, that are folders or that are not.
func entriesIn(files fs.FS, wantFolders bool, folders ...string) (paths []string) {
	for _, folder := range folders {
		entries, _ := fs.ReadDir(files, spelled(files, folder))
		for _, entry := range entries {
			if entry.IsDir() == wantFolders {
				paths = append(paths, path.Join(spelled(files, folder), entry.Name()))
			}
		}
	}
	return paths
}

func filesIn(files fs.FS, folders ...string) []string { return entriesIn(files, false, folders...) }

// spelled is a top folder's name as the repository writes it.
func spelled(files fs.FS, folder string) string {
	if _, err := fs.Stat(files, folder); err == nil {
		return folder
	}
	entries, _ := fs.ReadDir(files, ".")
	for _, entry := range entries {
		if strings.EqualFold(entry.Name(), folder) {
			return entry.Name()
		}
	}
	return folder
}

// read gives "" for a file that cannot be read. The file system keeps its own account of failures.
func read(files fs.FS, file string) string {
	data, _ := fs.ReadFile(files, file)
	return text.Plain(strings.TrimPrefix(string(data), "\uFEFF"))
}
