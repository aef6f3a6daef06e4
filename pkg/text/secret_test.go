package text

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func forget() { known.secrets = nil }

func TestWhichNamesHoldSecrets(t *testing.T) {
	const value = "a-value-that-is-long-enough"
	for want, names := range map[string]string{
		placeholder: `API_KEY APIKEY apiKey PGPASSWORD SECRET_KEY_BASE MYSQL_PWD SMTP_PASS GITHUB_PAT API_KEY_2 TOKEN_PROD npm_config__authToken
			spring.datasource.password AWS_SECRET_ACCESS_KEY GPG_PASSPHRASE API_KEYS CREDENTIALS_JSON PUBLIC_DB_PASSWORD NEXT_PUBLIC_API_KEY`,
		value: `KEYCLOAK_URL KEYBOARD_LAYOUT MONKEY TOKENIZER_MODEL TOKEN_URL PASSWORD_MIN_LENGTH SECRET_NAME CACHE_KEY_PREFIX CACHE_KEY
			PUBLIC_KEY JWT_PUBKEY KEY_FILE PWD BYPASS PASS_THROUGH SECRETARY PASSWORDLESS`,
	} {
		for name := range strings.FieldsSeq(names) {
			forget()
			if LearnVariable(name, value); Redact(value) != want || (len(Keys()) > 0) != (want == placeholder) {
				t.Errorf("%s: got %q and keys %q", name, Redact(value), Keys())
			}
		}
	}
}

func TestWhichValuesAreHiddenInOrdinaryText(t *testing.T) {
	for hide, values := range map[bool][]string{
		true: {
			"from-the-file", "planted-model-key", "hunter2-hunter2", "xkqjzmwpvb", "correcthorsebatterystaple", "abcd efgh ijkl mnop",
			"8374659201837465", "/k7Tq9zLw2Xb/4RmP0sVd8", "https://hooks.example.com/T024BE7LD/x9Qw3Er7Ty1Ui5Op", "your-9f8a7b6c5d4e", "pässwört-geheim",
		},
		false: {
			"password", "Development", "postgres", "changeme", "CHANGE_ME", "please-change-me-in-production", "your-api-key-here", "my-super-secret-key",
			"<API key from the dashboard>", "sk-xxxxxxxxxxxxxxxxxxxxxxxx", "12345678", "/run/secrets/database_password", "./certs/development.key",
			"service-account-credentials.json", "https://auth.example.com/realms/shop", "false",
		},
	} {
		for _, value := range values {
			forget()
			LearnVariable("APP_PASSWORD", value)
			if got := Redact("see " + value + "."); (got == "see [redacted].") != hide || (!hide && len(Keys()) > 0) {
				t.Errorf("%s: got %q and keys %q", value, got, Keys())
			}
		}
	}
}

func TestATermIsHiddenOnlyAsAPassword(t *testing.T) {
	for ordinary, variables := range map[bool]string{
		true: `POSTGRES_PASSWORD=corner_shop PG_PASSWORD=postgresql DB_PASSWORD=wordpress SA_PASSWORD=sqlserver SESSION_COOKIE_KEY=session_id
			LOCAL_STORAGE_KEY=shopping-cart STORAGE_KEY=shoppingCart TOKEN_STORAGE_KEY=auth_token REDIS_KEY=shop:orders`,
		false: `SHOP_API_KEY=corner_shop NPM_TOKEN_2=corner_shop JWT_SECRET=corner_shop STRIPE_KEY=dummy-other-project DB_PASSWORD=corner_shop7
			DB_PASSWORD=corner!shop DB_PASSWORD=qzxv-kwpt DB_PASSWORD=qzxvKwpt DB_PASSWORD=пароль-магазина`,
	} {
		for variable := range strings.FieldsSeq(variables) {
			name, value, _ := strings.Cut(variable, "=")
			forget()
			LearnVariable(name, value)
			want := "[redacted] " + name + "=[redacted] u:[redacted]@h"
			if ordinary {
				want = strings.Replace(want, placeholder, value, 1)
			}
			if got := Redact(value + " " + variable + " u:" + value + "@h"); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}
}

func TestWhereASecretIsHidden(t *testing.T) {
	forget()
	LearnVariable("DB_PASSWORD", "password")
	LearnVariable("MAX_TOKENS", "4096")
	LearnVariable("SHOP_TOKEN", "shop-owner")
	LearnVariable("API_KEY", "k7Tq9zLw2X")
	LearnVariable("QUEUE", "amqp://guest:guest@h,redis://:rainbows@h,mysql://u:p#ss%w0rd@h")
	LearnVariable("TOKEN_URL", "https://example.com/oauth?key=x9Qw3Er7Ty1Ui5Op2As6")
	// «These» must be hidden, and nothing else.
	for _, marked := range []string{
		"a password reset page; login(password=password); passwords: DB_PASSWORD=passwordless",
		`DB_PASSWORD=«password» "DB_PASSWORD": "«password»" DB_PASSWORD: '«password»' {\"DB_PASSWORD\":\"«password»\"}`,
		"user:«password»@host mailto:guest@example.com MAX_TOKENS=4096",
		`workshop-owner shop-owners «shop-owner» a\n«shop-owner» %3d«shop-owner» SHOP_TOKEN=«shop-owner»PATH=/bin`,
		"a«k7Tq9zLw2X»b",
		"a guest under rainbows: amqp://guest:«guest»@h redis://:«rainbows»@h «p#ss%w0rd»",
		"https://example.com/oauth?key=«x9Qw3Er7Ty1Ui5Op2As6»",
	} {
		want := ""
		for part := range strings.SplitSeq(marked, "»") {
			before, _, hides := strings.Cut(part, "«")
			if want += before; hides {
				want += placeholder
			}
		}
		if got := Redact(strings.NewReplacer("«", "", "»", "").Replace(marked)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestKeysInASettingsFile(t *testing.T) {
	forget()
	LearnKeys("class: OAuth2AuthenticationProvider\nPUBLIC_KEY=x9Qw3Er7Ty1Ui5Op2As6\n\"password\": \"MyFavouritePassword2024\"\nk7Tq9zLw2Xb4RmP0sVd8\n")
	if got := strings.Join(Keys(), " "); got != "MyFavouritePassword2024 k7Tq9zLw2Xb4RmP0sVd8" {
		t.Errorf("got %q", got)
	}
}

func TestGeneratedSecretsAreNeverTakenForText(t *testing.T) {
	const lower, upper, digits = "abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "0123456789"
	random := rand.New(rand.NewPCG(1, 2))
	for _, alphabet := range []string{digits + "abcdef", upper + "234567", lower, lower + digits, lower + upper + digits, lower + upper + digits + "+/", lower + upper + digits + "-_"} {
		for range 2000 {
			secret := make([]byte, 16+random.IntN(30))
			for i := range secret {
				secret[i] = alphabet[random.IntN(len(alphabet))]
			}
			forget()
			if LearnVariable("API_KEY", string(secret)); Redact(string(secret)) != placeholder {
				t.Errorf("%s shows", secret)
			}
		}
	}
}
