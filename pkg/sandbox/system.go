package sandbox

import (
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// systemPatterns are the programs and libraries of Linux and macOS, with the
// settings that they cannot run without. /etc as a whole holds services' keys.
const systemPatterns = `
	/usr /bin /sbin /lib /lib32 /lib64 /sys /nix/store /gnu/store
	/etc/ld.so.* /etc/ld-musl-* /etc/alternatives /etc/passwd /etc/group /etc/nsswitch.conf /etc/hosts /etc/resolv.conf
	/etc/localtime /etc/timezone /etc/os-release /etc/debian_version /etc/protocols /etc/services /etc/mime.types /etc/fonts
	/etc/ssl/cert* /etc/ssl/openssl.cnf /etc/ca-certificates /etc/crypto-policies
	/etc/pki/ca-trust /etc/pki/java /etc/pki/tls/cert* /etc/pki/tls/openssl.cnf
	/etc/java* /etc/maven/m2.conf /etc/maven/logging /etc/python3.* /etc/php* /etc/R /etc/chromium* /etc/ImageMagick-*
	/System/Library /System/Cryptexes /Library/Apple /Library/Developer /Library/Frameworks /Library/Java /Applications/Xcode*.app
	/var/select /var/db/timezone /var/db/xcode_select_link`

// systemData is settings and data inside the directories above. It stays hidden.
var systemData = []string{"/usr/etc", "/usr/home", "/usr/src", "/usr/local/etc", "/usr/local/src", "/usr/local/var"}

func systemPaths() (paths []string) {
	for pattern := range strings.FieldsSeq(systemPatterns) {
		found, _ := filepath.Glob(pattern)
		paths = append(paths, found...)
	}
	return paths
}

// loginPlaces hold the logins that bureau itself works with. They matter only
// when the operator makes a directory above them readable.
func loginPlaces() []string {
	places := []string{os.Getenv("GH_CONFIG_DIR"), os.Getenv("CLAUDE_CONFIG_DIR"), os.Getenv("SSH_AUTH_SOCK"), os.Getenv("XDG_CONFIG_HOME") + "/gh", os.Getenv("CODEX_HOME") + "/auth.json"}
	for name := range strings.FieldsSeq(".config/gh .ssh .git-credentials .netrc .claude .claude.json .codex/auth.json") {
		places = append(places, filepath.Join(os.Getenv("HOME"), name))
	}
	return places
}

// hostSockets lists the Unix sockets that Linux has a path for. Seatbelt needs no list.
func hostSockets() (paths []string) {
	table, _ := os.ReadFile("/proc/net/unix")
	for line := range strings.Lines(string(table)) {
		if _, path, ok := strings.Cut(line, " /"); ok {
			paths = append(paths, "/"+strings.TrimSuffix(path, "\n"))
		}
	}
	return paths
}

// FreeDisk gives the bytes that can still be written on the disk that holds path.
func FreeDisk(path string) (uint64, error) {
	var disk unix.Statfs_t
	if err := unix.Statfs(path, &disk); err != nil {
		return 0, &os.PathError{Op: "read the free space of", Path: path, Err: err}
	}
	return disk.Bavail * uint64(disk.Bsize), nil
}
