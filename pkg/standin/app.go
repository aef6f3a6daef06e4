package standin

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"sync"

	"bureau/pkg/standin/githubsim"
)

var appKey = sync.OnceValue(func() *rsa.PrivateKey {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	must(err)
	return key
})

// UseGitHubApp installs an App, and gives bureau its key. It has all that bureau needs, unless app has Permissions.
func (w *World) UseGitHubApp(app githubsim.App) {
	app.Key = &appKey().PublicKey
	if app.Permissions == nil {
		app.Permissions = map[string]string{
			"metadata": "read", "contents": "write", "pull_requests": "write", "checks": "read", "statuses": "read", "actions": "write", "workflows": "write",
		}
	}
	w.GitHub.InstallApp(app)
	key := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(appKey())})
	w.Env = append(w.Env, "BUREAU_GITHUB_APP_ID="+githubsim.AppID, "BUREAU_GITHUB_APP_KEY="+base64.StdEncoding.EncodeToString(key))
}
