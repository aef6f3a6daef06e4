// Package config reads .bureau.json, .env and the environment into a Config.
//
// Each setting is one tagged field in this file. jsonschema-go infers a JSON
// Schema from the structs, and defaults, validation, Settings, the published
// schema and the manual's tables all come from that schema. A stage's keys come
// from its row in ticket.Stages.
//
// A jsonschema tag holds the field's description, and after a | its keywords:
//
//	default, enum, minimum, maximum
//	              as in JSON Schema, with commas between the items of a list
//	format        one of the formats in value.go, runner for an agent CLI's name, or effort
//	keys          states or labels: the only keys that this map may have
//	env           a variable that overrides the file, or a variable's second name
//	fallback_env  a variable that overrides only the default
//	shorthand     this field takes a scalar given in place of the object, as in "qa": true
//	secret        the value is never shown
//	unquoted      only false, and not "false", turns it off
//	ignored       it loads and has no effect
//
// The keys that only bash Bureau has are in bash_keys.go.
//
// The process environment overrides .env, which overrides the file. An empty
// variable is unset. Loading starts no process and needs no credential.
package config

import (
	"bureau/pkg/detect"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// Config is everything that the operator has chosen for one checkout.
type Config struct {
	Environment
	File

	Root     string   // the operator's checkout
	Missing  bool     // there is no file at Path, which only LoadOrDefaults allows
	Warnings []string // settings that loaded but will not do what the operator may expect

	FromBash FromBash

	dotenv, checkoutEnv dotenv // the same, unless a file is named
	namedEnvFile        string
	implied             map[string]string // variables that keys of bash Bureau stand for
	bashValues          map[string]any

	project   *detect.Project
	inherited *Detected
	sources   map[string]string    // where each key was set; absent for a default
	values    func(key string) any // the value in force of a key of File
}

// Environment holds the settings that only a variable can set. The json tag is the variable's name.
type Environment struct {
	Path    string `json:"BUREAU_CONFIG" jsonschema:"The configuration file. | default=.bureau.json format=place"`
	Home    string `json:"BUREAU_HOME" jsonschema:"Clones, worktrees, caches and logins. If a part of its path begins with a dot, worktrees and caches go beside that part, as in ~/bureau-work. | default=~/.bureau format=place"`
	EnvFile string `json:"BUREAU_ENV_FILE" jsonschema:"Read in place of .env, and of repo.env_file. | format=place"`
	DryRun  bool   `json:"BUREAU_DRY_RUN" jsonschema:"Write nothing and start no agent."`

	LinearAPIKey        text.Secret `json:"LINEAR_API_KEY" jsonschema:"A personal Linear key."`
	LinearAccessToken   text.Secret `json:"LINEAR_ACCESS_TOKEN" jsonschema:"A Linear app's token."`
	LinearWebhookSecret text.Secret `json:"LINEAR_WEBHOOK_SECRET" jsonschema:"Signs Linear's webhooks."`
	LinearClientID      text.Secret `json:"LINEAR_CLIENT_ID" jsonschema:"The Linear app's OAuth id."`
	LinearClientSecret  text.Secret `json:"LINEAR_CLIENT_SECRET" jsonschema:"The Linear app's OAuth secret."`
	GitHubToken         text.Secret `json:"GH_TOKEN" jsonschema:"Used in place of the gh login. | env=GITHUB_TOKEN"`
	GitHubAppID         text.Secret `json:"BUREAU_GITHUB_APP_ID" jsonschema:"The App ID of a GitHub App to act as, in place of GH_TOKEN."`
	GitHubAppKey        text.Secret `json:"BUREAU_GITHUB_APP_KEY" jsonschema:"That App's private key, as PEM or that in base64."`
	TelegramBotToken    text.Secret `json:"TELEGRAM_BOT_TOKEN" jsonschema:"The bot that sends alerts."`
	TelegramAlertChatID text.Secret `json:"TELEGRAM_ALERT_CHAT_ID" jsonschema:"The chat that receives alerts."`
	SlackWebhookURL     text.Secret `json:"BUREAU_SLACK_WEBHOOK_URL" jsonschema:"A Slack incoming webhook that receives alerts."`
	BoardToken          text.Secret `json:"BUREAU_BOARD_TOKEN" jsonschema:"Needed to view or steer the board. Without it, the board is on loopback only and steering needs the link that serve prints."`

	LinearURL      string `json:"BUREAU_LINEAR_URL" jsonschema:"Replaces Linear's GraphQL URL. | format=url"`
	GitHubAPIURL   string `json:"BUREAU_GITHUB_API_URL" jsonschema:"Replaces GitHub's REST root. | format=url"`
	TelegramAPIURL string `json:"BUREAU_TELEGRAM_API_URL" jsonschema:"Replaces the part of Telegram's URL before /bot. | format=url"`

	RetrySeconds float64 `json:"BUREAU_RETRY_SECONDS" jsonschema:"How long a failing request is retried before it counts as an outage. | default=30"`
	ClaimSeconds int     `json:"BUREAU_CLAIM_SECONDS" jsonschema:"How long another machine waits before it takes over a silent claim. | default=300 minimum=1"`

	NoThrottle bool `json:"BUREAU_DISABLE_THROTTLE" jsonschema:"Sets session.usage_threshold_pct to 0."`
	ForceAll   bool `json:"BUREAU_FORCE_ALL_AGENTS" jsonschema:"| ignored"`
}

// File holds the keys of .bureau.json, with variables and defaults applied.
type File struct {
	SchemaURL       string                    `json:"$schema" jsonschema:"A JSON Schema, for editors."`
	Linear          Linear                    `json:"linear"`
	Agents          Agents                    `json:"agents"`
	Repo            Repo                      `json:"repo"`
	Sandbox         Sandbox                   `json:"sandbox"`
	Session         Session                   `json:"session"`
	Telegram        Telegram                  `json:"telegram"`
	BoardURL        string                    `json:"board_url" jsonschema:"The address at which people reach the board, with no token. Agent sessions link to their ticket's page there. | format=site env=BUREAU_BOARD_URL"`
	HeartbeatURL    string                    `json:"heartbeat_url" jsonschema:"Requested after each tick, for a monitor that notices silence. | format=url env=BUREAU_HEARTBEAT_URL secret"`
	ServiceProfiles map[string]ServiceProfile `json:"service_profiles" jsonschema:"Bot identities that a flight may name."`
}

// Linear says which tickets are bureau's, and whom it trusts.
type Linear struct {
	Teams          []Team         `json:"teams" jsonschema:"The teams whose tickets bureau takes."`
	Labels         map[string]Ref `json:"labels" jsonschema:"Another label in place of the usual one: a name, an id, or {id, name}. | keys=labels"`
	Projects       []string       `json:"projects" jsonschema:"Limits picks to these projects."`
	RoutingLabels  []string       `json:"routing_labels" jsonschema:"Labels that send a ticket to this repository, ahead of its project and team."`
	TrustedAuthors []string       `json:"trusted_authors" jsonschema:"Emails or ids whose markers count, besides bureau's own."`
	Approvers      []string       `json:"approvers" jsonschema:"Emails or ids that may reply merge or deploy. If empty, the personal key's owner."`
	Steerers       []string       `json:"steerers" jsonschema:"Emails or ids that may delegate and steer. If empty, all full members."`
}

// Team is a Linear team and its states.
type Team struct {
	Key    string                  `json:"key" jsonschema:"The prefix of the team's tickets, such as EXP. Required. | format=team"`
	ID     string                  `json:"id" jsonschema:"The team's id."`
	Name   string                  `json:"name" jsonschema:"The team's name, for display."`
	States map[ticket.State]string `json:"states" jsonschema:"A state's name or id. One left out is found by its usual name. | keys=states"`
}

// Ref names a label by id, by name or by both.
type Ref struct {
	ID   string `json:"id"`
	Name string `json:"name" jsonschema:"| shorthand"`
}

// Agents holds the stage switches, and the limits on their work.
type Agents struct {
	// Each row of ticket.Stages that has a Key gets a switch here.
	//nolint:staticcheck // remain is an option of viper's decoder
	Stages map[string]Switch `json:",remain" jsonschema:"true, false, or {enabled, runner, model, reasoning_effort, timeout_seconds}. An object is on unless it says otherwise; an absent stage is off."`

	Runner        string   `json:"runner" jsonschema:"The agent CLI for stages that name none. | default=claude format=runner"`
	Model         string   `json:"model" jsonschema:"The Claude model for stages that name none. | default=sonnet fallback_env=BUREAU_MODEL_DEFAULT"`
	AllowedModels []string `json:"allowed_models" jsonschema:"Models that a ticket may ask for with [model=NAME]. | default=opus,sonnet,haiku"`
	ReviewPanel   Panel    `json:"review_panel" jsonschema:"true for three reviewers in parallel, or an object that gives correctness, security or performance a {runner, model}."`
	Sandbox       string   `json:"sandbox" jsonschema:"Confines the agent, setup and tests. | default=required enum=required,off"`
	PassEnv       []string `json:"pass_env" jsonschema:"Further variables for the agent CLI, such as ANTHROPIC_API_KEY. | format=name"`
	ApprovePlan   bool     `json:"approve_plan" jsonschema:"Every build waits until a person has replied approve to its plan."`
	Split         bool     `json:"split" jsonschema:"A spec may split its ticket into sub-issues. | default=true"`
	FileFindings  bool     `json:"file_findings" jsonschema:"After a merge, up to three findings that QA or the reviewer marked for later become tickets in the backlog."`
	UseGoalLoop   bool     `json:"use_goal_loop" jsonschema:"Build continues in one conversation until its goal is met. | env=BUREAU_USE_GOAL_LOOP"`
	GoalModel     string   `json:"goal_model" jsonschema:"The small model that judges the goal, and reads comments made after approval. | default=haiku"`
	HeadroomWrap  bool     `json:"headroom_wrap" jsonschema:"Runs the agent through Headroom. | env=BUREAU_HEADROOM_WRAP"`
	CavemanLevel  string   `json:"caveman_level" jsonschema:"How terse the agent's prose is. | default=off enum=off,lite,full,ultra,wenyan env=BUREAU_CAVEMAN_LEVEL"`

	MCPServers map[string]MCPServer `json:"mcp_servers" jsonschema:"MCP servers for the agent, by name. | secret"`

	PollIntervalMinutes int     `json:"poll_interval_minutes" jsonschema:"Time between scheduled ticks. | default=30 minimum=1 env=BUREAU_POLL_INTERVAL"`
	Schedule            string  `json:"schedule" jsonschema:"A cron expression, in place of the interval. | format=cron"`
	MaxParallel         int     `json:"max_parallel" jsonschema:"Stages at once on this machine. | default=3 minimum=1 env=BUREAU_MAX_CONCURRENT"`
	MaxConcurrentIssues int     `json:"max_concurrent_issues" jsonschema:"Tickets in flight; 0 is no limit. | env=BUREAU_MAX_CONCURRENT_ISSUES"`
	MaxTicketUSD        float64 `json:"max_ticket_usd" jsonschema:"Spend at which a ticket parks; 0 is no limit. | default=25"`
	MaxDayUSD           float64 `json:"max_day_usd" jsonschema:"Spend in a day at which no more agents start; 0 is no limit. | default=100"`
	MaxBuildPasses      int     `json:"max_build_passes" jsonschema:"Passes that an unfinished build may take. One that ticks more tasks starts the count again. | default=3 minimum=1 env=BUREAU_IMPL_MAX_ITER"`
	MaxReviewCycles     int     `json:"max_review_cycles" jsonschema:"Requests for changes before a ticket parks. | default=3 env=BUREAU_MAX_REVIEW_CYCLES"`
	MaxFixCycles        int     `json:"max_fix_cycles" jsonschema:"Rounds of fixing CI, conflicts or comments before a ticket parks. | default=3"`
	RunTimeoutSeconds   int     `json:"run_timeout_seconds" jsonschema:"Deadline of one agent run. | default=3600 minimum=1 env=BUREAU_IMPL_ITER_TIMEOUT,BUREAU_STAGE_TIMEOUT"`
	StageTimeoutSeconds int     `json:"stage_timeout_seconds" jsonschema:"Deadline of one stage. | default=10800 minimum=1 env=BUREAU_IMPL_TOTAL_TIMEOUT"`
	ProofSeconds        int     `json:"proof_seconds" jsonschema:"Time for trying mutants of one change; 0 tries none. | default=300"`
	SilenceSeconds      int     `json:"silence_seconds" jsonschema:"An agent that prints nothing for this long is stopped. | default=900 minimum=1"`
	MinFreeDiskMB       int     `json:"min_free_disk_mb" jsonschema:"No stage starts with less free space. | default=1024"`
	MaxAttachmentMB     int     `json:"max_attachment_mb" jsonschema:"Limit on the ticket's attachments that reach the agent. | default=25"`

	CodeReviewSamplingThreshold int `json:"code_review_sampling_threshold" jsonschema:"Changed lines above which review starts with the critical paths. | default=500"`

	FixCI                  bool     `json:"fix_ci" jsonschema:"Red CI goes back to Build. | default=true"`
	FixConflicts           bool     `json:"fix_conflicts" jsonschema:"A conflict with the base goes back to Build. | default=true"`
	FixComments            bool     `json:"fix_comments" jsonschema:"Review comments on the pull request go back to Build. | default=true"`
	ReviewBots             []string `json:"review_bots" jsonschema:"GitHub bots whose review comments count."`
	RequiredChecks         []string `json:"required_checks" jsonschema:"Checks that must have passed, by name."`
	MergeStrategy          string   `json:"merge_strategy" jsonschema:"How a pull request is merged. | default=squash enum=squash,merge,rebase env=BUREAU_MERGE_STRATEGY"`
	MergeRequireGreenCI    bool     `json:"merge_require_green_ci" jsonschema:"The gate needs green CI. | default=true unquoted"`
	MergeRequireUpToDate   bool     `json:"merge_require_up_to_date" jsonschema:"The gate needs the branch to contain the base's tip. | default=true unquoted"`
	MergeMinRequiredChecks int      `json:"merge_min_required_checks" jsonschema:"Fewest finished checks that the gate accepts. | default=1"`
	MergeSettleSeconds     int      `json:"merge_settle_seconds" jsonschema:"Least age of a head before it may merge. | default=30"`
	CIWaitSeconds          int      `json:"ci_wait_seconds" jsonschema:"How long a tick waits when only CI is pending. | default=1500"`
}

// MCPServer is a program that speaks MCP on its standard input, or an address.
type MCPServer struct {
	Command     string    `json:"command" jsonschema:"The program, which runs outside the sandbox. A path that begins with ./ is in your checkout."`
	Args        []string  `json:"args" jsonschema:"Its arguments, in which ./ means the same."`
	Env         Variables `json:"env" jsonschema:"Its variables, as in repo.env. It gets no others but PATH and HOME. | format=variable"`
	URL         string    `json:"url" jsonschema:"The address of an HTTP server, in place of a command. | format=url"`
	TokenEnv    string    `json:"token_env" jsonschema:"The variable that holds that server's bearer token. | format=name"`
	TokenHeader string    `json:"token_header" jsonschema:"A header that takes the bare token, in place of Authorization."`
	ReadOnly    bool      `json:"read_only" jsonschema:"Its tools change nothing, so stages that only read get it too."`
}

// Switch turns a stage on, and may choose its agent.
type Switch struct {
	Enabled bool   `json:"enabled" jsonschema:"| shorthand"`
	Runner  string `json:"runner" jsonschema:"| format=runner"`
	Model   string `json:"model"`

	ReasoningEffort string `json:"reasoning_effort" jsonschema:"| format=effort"`
	TimeoutSeconds  int    `json:"timeout_seconds" jsonschema:"| minimum=1"`
}

// Panel turns the review panel on, and may choose each reviewer's agent.
type Panel struct {
	Enabled     bool     `json:"enabled" jsonschema:"| shorthand"`
	Correctness Reviewer `json:"correctness"`
	Security    Reviewer `json:"security"`
	Performance Reviewer `json:"performance"`
}

// Reviewer is one member of the review panel.
type Reviewer struct {
	Focus  string `json:"-"`
	Runner string `json:"runner" jsonschema:"| format=runner"`
	Model  string `json:"model"`
}

// Repo says how to build, test and ship the repository.
type Repo struct {
	GitHub         string    `json:"github" jsonschema:"owner/name. If empty, from origin. | format=repository"`
	BaseBranch     string    `json:"base_branch" jsonschema:"If empty, the remote's default. | format=branch"`
	BranchPrefix   string    `json:"branch_prefix" jsonschema:"New branches are PREFIX/NUMBER-SLUG. | default=feat format=prefix"`
	EnvFile        string    `json:"env_file" jsonschema:"Read in place of .env, so that keys can live outside the checkout. It may begin with ~."`
	SpecsDir       string    `json:"specs_dir" jsonschema:"Where specs are written. | default=specs format=path env=BUREAU_SPECS_DIR"`
	KeepSpecs      bool      `json:"keep_specs" jsonschema:"Specs are committed to the branch, and merge with it. If false, they are shown on the ticket. | default=true"`
	CopyVoiceFile  string    `json:"copy_voice_file" jsonschema:"The voice guide for the copy stage. | format=path"`
	SetupCmd       string    `json:"setup_cmd" jsonschema:"Installs dependencies. Detected if absent; none or an empty string turns it off."`
	TestCmd        string    `json:"test_cmd" jsonschema:"Runs the tests. Detected if absent; none or an empty string turns it off."`
	CheckCmd       string    `json:"check_cmd" jsonschema:"Checks lint, format and types, and must pass like the tests. Detected if absent; none or an empty string turns it off."`
	DeployCmd      string    `json:"deploy_cmd" jsonschema:"Runs unconfined on the merged commit when an approver asks."`
	VerifyCmd      string    `json:"verify_cmd" jsonschema:"Checks what is live after a deploy, and runs as deploy_cmd does. Its failure alerts."`
	VerifySeconds  int       `json:"verify_seconds" jsonschema:"Deadline of verify_cmd. | default=300 minimum=1"`
	TestExclusive  bool      `json:"test_exclusive" jsonschema:"One stage at a time may run tests."`
	TestNetwork    bool      `json:"test_network" jsonschema:"Tests share the host's network."`
	Env            Variables `json:"env" jsonschema:"Variables for setup, tests and the agent: {NAME: value}, or a list of names to take from the environment or .env. | format=variable secret"`
	CopyFiles      []string  `json:"copy_files" jsonschema:"Ignored files, such as .env.test, to copy into each worktree. | format=path"`
	ProtectedPaths []string  `json:"protected_paths" jsonschema:"Globs of files that an agent may not change without a person's approval. | format=glob"`
}

// Variables holds NAME=value, or a bare NAME whose value is looked up. It is
// a list because viper would lower-case the names in a map.
type Variables []string

// Sandbox says what confined commands may reach.
type Sandbox struct {
	Domains  []string `json:"domains" jsonschema:"Hosts that setup and the agent's commands may reach, besides the registries that your tools are set to use: a name, *.name or name:port. Setting it replaces the default, which bureau status --config lists. | default=proxy.golang.org,sum.golang.org,registry.npmjs.org,registry.yarnpkg.com,repo.yarnpkg.com,nodejs.org,static.rust-lang.org,crates.io,index.crates.io,static.crates.io,pypi.org,files.pythonhosted.org,repo.maven.apache.org,repo1.maven.org,rubygems.org,index.rubygems.org format=host"`
	Readable []string `json:"readable" jsonschema:"Further files and directories that the branch's code may read. One may begin with ~. | format=place"`
}

// Session holds the usage throttle.
type Session struct {
	UsageThresholdPct int `json:"usage_threshold_pct" jsonschema:"Share of the agent's usage window at which no more agents start; 0 is off. | default=80 maximum=100"`
}

// Telegram holds what goes beyond alerts.
type Telegram struct {
	Commands bool    `json:"commands" jsonschema:"Obey commands sent to the bot."`
	Senders  []int64 `json:"senders" jsonschema:"Ids of the users whose commands count."`
	DigestAt string  `json:"digest_at" jsonschema:"Local time of a daily digest, which goes to Slack too, as HH:MM. Off if absent. | format=clock"`
}

// ServiceProfile is a bot identity for commits and pull requests.
type ServiceProfile struct {
	GitName        string `json:"git_name" jsonschema:"The author of its commits."`
	GitEmail       string `json:"git_email" jsonschema:"That author's address."`
	GitHubTokenEnv string `json:"github_token_env" jsonschema:"The variable that holds its GitHub token. | format=name"`
}
