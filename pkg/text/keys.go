package text

import "strings"

// Keys lists the known secrets that are too long to turn up by chance, as a
// test database's password would.
func Keys() (keys []string) {
	for _, secret := range knownSecrets() {
		if secret.reach == anywhere && len(secret.value) >= minKey {
			keys = append(keys, secret.value)
		}
	}
	return keys
}

// LearnKeys teaches Redact the keys in a settings file of any format: long runs
// of letters and digits that are random, or follow a secret's name.
func LearnKeys(file string) {
	for line := range strings.Lines(file) {
		role := unrelated
		if end := strings.IndexAny(line, "=:"); end >= 0 {
			role = roleOf(line[:end])
		}
		if role != publicKey {
			learnLongRuns(line, role >= holdsKey)
		}
	}
}

func learnLongRuns(s string, evenReadable bool) {
	for _, run := range alphanumericRuns(s) {
		couldBeKey := len(run) >= minKey && strings.ContainsAny(run, "123456789")
		if couldBeKey && (evenReadable || !isReadable(run)) {
			NewSecret(run)
		}
	}
}
