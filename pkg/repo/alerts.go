package repo

import (
	"bureau/pkg/alert"
	"bureau/pkg/config"
)

// NewAlerts makes a client for every messenger that is set up. Its throttle is kept in dir.
func NewAlerts(cfg *config.Config, dir, name string) *alert.Client {
	return alert.New(alert.Options{
		Token: cfg.TelegramBotToken, Chat: cfg.TelegramAlertChatID.Reveal(), Senders: cfg.Telegram.Senders, APIURL: cfg.TelegramAPIURL,
		SlackURL: cfg.SlackWebhookURL, Home: cfg.Home, Dir: dir, Repo: name,
	})
}
