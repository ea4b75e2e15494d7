// Package flagnames puts the command's flags into the library's messages. A Go program has no flags, so the
// library names an option as Go does: "the TokenFile option". The command's user reads --token-file there.
package flagnames

import "strings"

// Flags gives the flag for each phrase by which the library names an option.
var Flags = map[string]string{
	"the context's timeout": "--timeout",

	// join.ClientConfig
	"the Address option":    "--http-addr",
	"the TokenFile option":  "--token-file",
	"the CAFile option":     "--ca-file",
	"the CAPath option":     "--ca-path",
	"the CertFile option":   "--client-cert",
	"the KeyFile option":    "--client-key",
	"the ServerName option": "--tls-server-name",

	// join.Config and its Policy
	"the GossipKeyFile option": "--gossip-key-file",
	"the Ready option":         "--ready",
	"the Gone option":          "--gone",
	"the BackoffMin option":    "--backoff-min",
	"the BackoffMax option":    "--backoff-max",
	"the WAN option":           "--wan",
	"the Require option":       "--require",
	"the RequireAll option":    "--require all",
	"the RequireServer option": "--require server",
	"the AllowAlone option":    "--allow-alone",
	"the AllowMerge option":    "--allow-merge",
	"the FollowAny option":     "--follow any",

	"the ConfigDirs option": "--config-dir", // agent.Options
	"the Allow option":      "--allow-cidr", // discover.Resolver
	"the Reach option":      "--reach",      // join.SurveyConfig
	"the Leader option":     "--leader",     // join.Condition
}

var replacer = func() *strings.Replacer {
	var pairs []string
	for phrase, flag := range Flags {
		pairs = append(pairs, phrase, flag)
	}
	return strings.NewReplacer(pairs...)
}()

// In replaces each such phrase in text by its flag.
func In(text string) string { return replacer.Replace(text) }
