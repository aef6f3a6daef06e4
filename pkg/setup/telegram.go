package setup

import (
	"cmp"
	"strings"

	"bureau/pkg/alert"
	"bureau/pkg/fault"
	"bureau/pkg/text"
)

// findChat never fails: alerts can be set up later, and the closing checks say how.
func (in *interview) findChat() error {
	cfg := in.cfg
	if cfg.TelegramBotToken == "" && in.firstRun {
		cfg.TelegramBotToken = in.form.secret("Telegram bot token from @BotFather, for alerts (Enter skips)")
		if cfg.TelegramBotToken != "" {
			in.secrets["TELEGRAM_BOT_TOKEN"] = cfg.TelegramBotToken.Reveal()
		}
	}
	chat := strings.TrimSpace(in.Chat)
	bot := alert.New(alert.Options{Token: cfg.TelegramBotToken, APIURL: cfg.TelegramAPIURL})
	needsChat := cfg.TelegramBotToken != "" && cfg.TelegramAlertChatID == ""
	canConfirm := in.form != nil || in.Yes
	for chat == "" && needsChat && canConfirm {
		id, name, err := bot.FindChat(in.ctx)
		// Anyone can write to a bot, so the operator sees whose chat it is.
		if err == nil && in.form.confirm("Send alerts to the chat with "+name+"?") {
			chat, in.chatName = id, name
			break
		}
		in.form.say("  %v", cmp.Or(err, fault.BadConfig.Errorf("send the bot a message in the chat for alerts")))
		if in.form == nil || !in.form.confirm("Look again?") || in.form.stopped() != nil {
			break
		}
	}
	if chat != "" && chat != cfg.TelegramAlertChatID.Reveal() {
		in.secrets["TELEGRAM_ALERT_CHAT_ID"], cfg.TelegramAlertChatID = chat, text.Secret(chat)
	}
	return nil
}
