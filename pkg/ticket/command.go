package ticket

import "strings"

// Command is what a trusted person can ask for in so many words.
type Command string

// Deploying implies merging.
const (
	MergeIt  Command = "merge"
	DeployIt Command = "deploy"
)

// CommandWords lists every way to say a command.
var CommandWords = map[string]Command{"merge": MergeIt, "deploy": DeployIt, "ship it": DeployIt, "make it live": DeployIt}

// ParseCommand reads a reply that is a command and nothing else.
func ParseCommand(reply string) Command {
	if len(reply) > 100 {
		return ""
	}
	return CommandWords[strings.ToLower(strings.Join(strings.Fields(strings.TrimRight(strings.TrimSpace(reply), ".!")), " "))]
}

// DescribedCommand finds a command on a line of its own in a description,
// outside code blocks, quotations and HTML comments.
func DescribedCommand(description string) (command Command) {
	closer, quoted := "", false
	for line := range strings.Lines(description) {
		trimmed := strings.TrimSpace(line)
		switch {
		case closer != "":
			if strings.HasPrefix(trimmed, closer) || closer == "-->" && strings.Contains(line, closer) {
				closer = ""
			}
		case strings.HasPrefix(trimmed, "```"), strings.HasPrefix(trimmed, "~~~"):
			closer = trimmed[:len(trimmed)-len(strings.TrimLeft(trimmed, trimmed[:1]))]
		case strings.Contains(line, "<!--") && !strings.Contains(line, "-->"):
			closer = "-->"
		case trimmed == "" || trimmed[0] == '>':
			quoted = trimmed != "" // a quotation runs on to the next blank line
		case !quoted && !strings.HasPrefix(line, "    ") && line[0] != '\t':
			if found := ParseCommand(line); found != "" && command != DeployIt {
				command = found
			}
		}
	}
	return command
}
