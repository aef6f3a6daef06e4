// Package config reads .bureau.json, .env and the environment into a Config.
//
// Each key is described once, by the tags on its field in this file. Defaults,
// variables, the checks on input, Settings, Schema and the manual's tables all
// derive from them, so a new key is one new field:
//
//	json     its name in the file; none if it is only a variable
//	doc      what it means
//	default  its value when nothing sets it; lists are separated by commas
//	told     words that the manual shows in place of a long default
//	env      the variables that beat the file
//	under    a variable that beats only the default
//	enum, min, max, format
//	         what a value must be (formats are in value.go; RUNNERS stands for agent.Names)
//	short    the field that receives a plain value given in place of the object
//	secret   never show the value
//	ignored  a key of bash Bureau that loads and has no effect
//
// The process environment beats .env, which beats the file. An empty variable
// is unset. Loading starts no process and needs no credential.
package config

import (
	"bureau/pkg/detect"
	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

// Config is everything that the operator has chosen for one checkout.
type Config struct {
	Root     string   // the operator's checkout
	Path     string   `env:"BUREAU_CONFIG" default:".bureau.json" format:"place" doc:"The configuration file."`
	Home     string   `env:"BUREAU_HOME" default:"~/.bureau" format:"place" doc:"Clones, worktrees, caches and logins. If a part of its path begins with a dot, worktrees and caches go beside that part, as in ~/bureau-work."`
	DryRun   bool     `env:"BUREAU_DRY_RUN" doc:"Write nothing and start no agent."`
	Missing  bool     // there is no file at Path, which only LoadOrDefaults allows
	Warnings []string // settings that loaded but will not do what the operator may expect

	LinearAPIKey        text.Secret `env:"LINEAR_API_KEY" doc:"A personal Linear key."`
	LinearAccessToken   text.Secret `env:"LINEAR_ACCESS_TOKEN" doc:"A Linear app's token."`
	LinearWebhookSecret text.Secret `env:"LINEAR_WEBHOOK_SECRET" doc:"Signs Linear's webhooks."`
	LinearClientID      text.Secret `env:"LINEAR_CLIENT_ID" doc:"The Linear app's OAuth id."`
	LinearClientSecret  text.Secret `env:"LINEAR_CLIENT_SECRET" doc:"The Linear app's OAuth secret."`
	GitHubToken         text.Secret `env:"GH_TOKEN,GITHUB_TOKEN" doc:"Used in place of the gh login."`
	TelegramBotToken    text.Secret `env:"TELEGRAM_BOT_TOKEN" doc:"The bot that sends alerts."`
	TelegramAlertChatID text.Secret `env:"TELEGRAM_ALERT_CHAT_ID" doc:"The chat that receives alerts."`
	BoardToken          text.Secret `env:"BUREAU_BOARD_TOKEN" doc:"Needed to view or steer the board. Without it, the board is on loopback only and steering needs the link that serve prints."`

	LinearURL      string `env:"BUREAU_LINEAR_URL" format:"url" doc:"Replaces Linear's GraphQL URL."`
	GitHubAPIURL   string `env:"BUREAU_GITHUB_API_URL" format:"url" doc:"Replaces GitHub's REST root."`
	TelegramAPIURL string `env:"BUREAU_TELEGRAM_API_URL" format:"url" doc:"Replaces the part of Telegram's URL before /bot."`

	RetrySeconds float64 `env:"BUREAU_RETRY_SECONDS" default:"30" doc:"How long a failing request is retried before it counts as an outage."`
	ClaimSeconds int     `env:"BUREAU_CLAIM_SECONDS" default:"300" min:"1" doc:"How long another machine waits before it takes over a silent claim."`

	NoThrottle bool `env:"BUREAU_DISABLE_THROTTLE" doc:"Sets session.usage_threshold_pct to 0."`
	ForceAll   bool `env:"BUREAU_FORCE_ALL_AGENTS" ignored:"true"`

	SchemaURL       string                    `json:"$schema" doc:"A JSON Schema, for editors."`
	Linear          Linear                    `json:"linear"`
	Agents          Agents                    `json:"agents"`
	Repo            Repo                      `json:"repo"`
	Sandbox         Sandbox                   `json:"sandbox"`
	Session         Session                   `json:"session"`
	Telegram        Telegram                  `json:"telegram"`
	HeartbeatURL    string                    `json:"heartbeat_url" env:"BUREAU_HEARTBEAT_URL" format:"url" secret:"true" doc:"Requested after each tick, for a monitor that notices silence."`
	ServiceProfiles map[string]ServiceProfile `json:"service_profiles" doc:"Bot identities that a flight may name."`

	Version    int `json:"version" ignored:"true"`
	Supervisor struct {
		MaxCrashes      int `json:"max_crashes"`
		StabilityWindow int `json:"stability_window"`
	} `json:"supervisor" ignored:"true"`

	dotenv    dotenv
	project   *detect.Project
	inherited *Detected
	sources   map[string]string // by key; absent for a default
	values    func(key string) any
}

// Linear says which tickets are bureau's, and whom it trusts.
type Linear struct {
	Teams          []Team         `json:"teams" doc:"Only the first team is used."`
	Labels         map[string]Ref `json:"labels" doc:"Another label in place of the usual one: a name, an id, or {id, name}."`
	Projects       []string       `json:"projects" doc:"Limits picks to these projects."`
	RoutingLabels  []string       `json:"routing_labels" doc:"Labels that send a ticket to this repository, ahead of its project and team."`
	TrustedAuthors []string       `json:"trusted_authors" doc:"Emails or ids whose markers count, besides bureau's own."`
	Approvers      []string       `json:"approvers" doc:"Emails or ids that may reply merge or deploy. If empty, the personal key's owner."`
	Steerers       []string       `json:"steerers" doc:"Emails or ids that may delegate and steer. If empty, all full members."`
}

// Team is a Linear team and its states.
type Team struct {
	Key    string                  `json:"key" format:"team" doc:"The prefix of the team's tickets, such as EXP. Required."`
	ID     string                  `json:"id" doc:"The team's id."`
	Name   string                  `json:"name" doc:"The team's name, for display."`
	States map[ticket.State]string `json:"states" doc:"A state's name or id. One left out is found by its usual name."`
}

// Ref names a label by id, by name or by both.
type Ref struct {
	ID   string `json:"id"`
	Name string `json:"name" short:"true"`
}

// Agents holds the stage switches, and the limits on their work.
type Agents struct {
	//nolint:staticcheck // remain is an option of viper's decoder
	Stages map[string]Switch `json:",remain" doc:"true, false, or {enabled, runner, model}. An object is on unless it says otherwise; an absent stage is off."`

	Runner        string   `json:"runner" default:"claude" enum:"RUNNERS" doc:"The agent CLI for stages that name none."`
	Model         string   `json:"model" default:"sonnet" under:"BUREAU_MODEL_DEFAULT" doc:"The Claude model for stages that name none."`
	AllowedModels []string `json:"allowed_models" default:"opus,sonnet,haiku" doc:"Models that a ticket may ask for with [model=NAME]."`
	ReviewPanel   Panel    `json:"review_panel" doc:"true for three reviewers in parallel, or an object that gives correctness, security or performance a {runner, model}."`
	Sandbox       string   `json:"sandbox" default:"required" enum:"required,off" doc:"Confines the agent, setup and tests."`
	PassEnv       []string `json:"pass_env" format:"name" doc:"Further variables for the agent CLI, such as ANTHROPIC_API_KEY."`
	UseGoalLoop   bool     `json:"use_goal_loop" env:"BUREAU_USE_GOAL_LOOP" doc:"Build continues in one conversation until its goal is met."`
	GoalModel     string   `json:"goal_model" default:"haiku" doc:"The model that judges the goal."`
	HeadroomWrap  bool     `json:"headroom_wrap" env:"BUREAU_HEADROOM_WRAP" doc:"Runs the agent through Headroom."`
	CavemanLevel  string   `json:"caveman_level" env:"BUREAU_CAVEMAN_LEVEL" default:"off" enum:"off,lite,full,ultra,wenyan" doc:"How terse the agent's prose is."`

	PollIntervalMinutes int     `json:"poll_interval_minutes" env:"BUREAU_POLL_INTERVAL" default:"30" min:"1" doc:"Time between scheduled ticks."`
	Schedule            string  `json:"schedule" format:"cron" doc:"A cron expression, in place of the interval."`
	MaxParallel         int     `json:"max_parallel" env:"BUREAU_MAX_CONCURRENT" default:"3" min:"1" doc:"Stages at once on this machine."`
	MaxConcurrentIssues int     `json:"max_concurrent_issues" env:"BUREAU_MAX_CONCURRENT_ISSUES" doc:"Tickets in flight; 0 is no limit."`
	MaxTicketUSD        float64 `json:"max_ticket_usd" default:"25" doc:"Spend at which a ticket parks; 0 is no limit."`
	MaxDayUSD           float64 `json:"max_day_usd" default:"100" doc:"Spend in a day at which no more agents start; 0 is no limit."`
	MaxBuildPasses      int     `json:"max_build_passes" env:"BUREAU_IMPL_MAX_ITER" default:"3" min:"1" doc:"Passes that an unfinished build may take."`
	MaxReviewCycles     int     `json:"max_review_cycles" env:"BUREAU_MAX_REVIEW_CYCLES" default:"3" doc:"Requests for changes before a ticket parks."`
	MaxFixCycles        int     `json:"max_fix_cycles" default:"3" doc:"Rounds of fixing CI, conflicts or comments before a ticket parks."`
	RunTimeoutSeconds   int     `json:"run_timeout_seconds" env:"BUREAU_IMPL_ITER_TIMEOUT" default:"1800" min:"1" doc:"Deadline of one agent run."`
	StageTimeoutSeconds int     `json:"stage_timeout_seconds" env:"BUREAU_IMPL_TOTAL_TIMEOUT" default:"5400" min:"1" doc:"Deadline of one stage."`
	SilenceSeconds      int     `json:"silence_seconds" default:"900" min:"1" doc:"An agent that prints nothing for this long is stopped."`
	MinFreeDiskMB       int     `json:"min_free_disk_mb" default:"1024" doc:"No stage starts with less free space."`
	MaxAttachmentMB     int     `json:"max_attachment_mb" default:"25" doc:"Limit on the ticket's attachments that reach the agent."`

	CodeReviewSamplingThreshold int `json:"code_review_sampling_threshold" default:"500" doc:"Changed lines above which review starts with the critical paths."`

	FixCI                  bool     `json:"fix_ci" default:"true" doc:"Red CI goes back to Build."`
	FixConflicts           bool     `json:"fix_conflicts" default:"true" doc:"A conflict with the base goes back to Build."`
	FixComments            bool     `json:"fix_comments" default:"true" doc:"Review comments on the pull request go back to Build."`
	ReviewBots             []string `json:"review_bots" doc:"GitHub bots whose review comments count."`
	RequiredChecks         []string `json:"required_checks" doc:"Checks that must have passed, by name."`
	MergeStrategy          string   `json:"merge_strategy" env:"BUREAU_MERGE_STRATEGY" default:"squash" enum:"squash,merge,rebase" doc:"How a pull request is merged."`
	MergeRequireGreenCI    bool     `json:"merge_require_green_ci" default:"true" doc:"The gate needs green CI."`
	MergeRequireUpToDate   bool     `json:"merge_require_up_to_date" default:"true" doc:"The gate needs the branch to contain the base's tip."`
	MergeMinRequiredChecks int      `json:"merge_min_required_checks" default:"1" doc:"Fewest finished checks that the gate accepts."`
	MergeSettleSeconds     int      `json:"merge_settle_seconds" default:"30" doc:"Least age of a head before it may merge."`
	CIWaitSeconds          int      `json:"ci_wait_seconds" default:"1500" doc:"How long a tick waits when only CI is pending."`

	Rebase         Switch `json:"rebase" ignored:"true"`
	UpstreamPort   Switch `json:"upstream_port" ignored:"true"`
	WorkbenchPanes int    `json:"workbench_panes" ignored:"true"`
}

// Switch turns a stage on, and may choose its agent.
type Switch struct {
	Enabled bool   `json:"enabled" short:"true"`
	Runner  string `json:"runner" enum:"RUNNERS"`
	Model   string `json:"model"`
}

// Panel turns the review panel on, and may choose each reviewer's agent.
type Panel struct {
	Enabled     bool     `json:"enabled" short:"true"`
	Correctness Reviewer `json:"correctness"`
	Security    Reviewer `json:"security"`
	Performance Reviewer `json:"performance"`
}

// Reviewer is one member of the review panel.
type Reviewer struct {
	Focus  string
	Runner string `json:"runner" enum:"RUNNERS"`
	Model  string `json:"model"`
}

// Repo says how to build, test and ship the repository.
type Repo struct {
	GitHub         string    `json:"github" format:"repository" doc:"owner/name. If empty, from origin."`
	BaseBranch     string    `json:"base_branch" format:"branch" doc:"If empty, the remote's default."`
	BranchPrefix   string    `json:"branch_prefix" default:"feat" format:"prefix" doc:"New branches are PREFIX/NUMBER-SLUG."`
	SpecsDir       string    `json:"specs_dir" env:"BUREAU_SPECS_DIR" default:"specs" format:"path" doc:"Where specs are written."`
	CopyVoiceFile  string    `json:"copy_voice_file" format:"path" doc:"The voice guide for the copy stage."`
	SetupCmd       string    `json:"setup_cmd" doc:"Installs dependencies. Detected if absent; none or an empty string turns it off."`
	TestCmd        string    `json:"test_cmd" doc:"Runs the tests. Detected if absent; none or an empty string turns it off."`
	DeployCmd      string    `json:"deploy_cmd" doc:"Runs unconfined on the merged commit when an approver asks."`
	TestExclusive  bool      `json:"test_exclusive" doc:"One stage at a time may run tests."`
	TestNetwork    bool      `json:"test_network" doc:"Tests share the host's network."`
	Env            Variables `json:"env" format:"variable" secret:"true" doc:"Variables for setup, tests and the agent: {NAME: value}, or a list of names to take from the environment or .env."`
	CopyFiles      []string  `json:"copy_files" format:"path" doc:"Ignored files, such as .env.test, to copy into each worktree."`
	ProtectedPaths []string  `json:"protected_paths" format:"glob" doc:"Globs of files that an agent may not change without a person's approval."`

	CommitPrefix    string `json:"commit_prefix" ignored:"true"`
	PathPrefixStrip string `json:"path_prefix_strip" ignored:"true"`
	Upstream        string `json:"upstream" ignored:"true"`
	UpstreamPort    struct {
		BuildCmd string `json:"build_cmd"`
		TestCmd  string `json:"test_cmd"`
		WorkDir  string `json:"work_dir"`
	} `json:"upstream_port" ignored:"true"`
}

// Variables holds NAME=value, or a bare NAME whose value is looked up. It is
// a list because viper would lower-case the names in a map.
type Variables []string

// Sandbox says what confined commands may reach.
type Sandbox struct {
	Domains  []string `json:"domains" default:"proxy.golang.org,sum.golang.org,registry.npmjs.org,registry.yarnpkg.com,repo.yarnpkg.com,nodejs.org,static.rust-lang.org,crates.io,index.crates.io,static.crates.io,pypi.org,files.pythonhosted.org,repo.maven.apache.org,repo1.maven.org,rubygems.org,index.rubygems.org" told:"the usual package registries" format:"host" doc:"Hosts that setup and the agent's commands may reach, besides the registries that your tools are set to use: a name, *.name or name:port. Setting it replaces the default, which bureau status --config lists."`
	Readable []string `json:"readable" format:"place" doc:"Further files and directories that the branch's code may read. One may begin with ~."`
}

// Session holds the usage throttle.
type Session struct {
	UsageThresholdPct int  `json:"usage_threshold_pct" default:"80" max:"100" doc:"Share of the agent's usage window at which no more agents start; 0 is off."`
	PauseOnStaleData  bool `json:"pause_on_stale_data" ignored:"true"`
	CostTracking      bool `json:"cost_tracking" ignored:"true"`
}

// Telegram holds what goes beyond alerts.
type Telegram struct {
	Commands bool    `json:"commands" doc:"Obey commands sent to the bot."`
	Senders  []int64 `json:"senders" doc:"Ids of the users whose commands count."`
	DigestAt string  `json:"digest_at" format:"clock" doc:"Local time of a daily digest, as HH:MM. Off if absent."`
}

// ServiceProfile is a bot identity for commits and pull requests.
type ServiceProfile struct {
	GitName        string `json:"git_name" doc:"The author of its commits."`
	GitEmail       string `json:"git_email" doc:"That author's address."`
	GitHubTokenEnv string `json:"github_token_env" format:"name" doc:"The variable that holds its GitHub token."`
}
