package consulconfig

import (
	"cmp"
	"regexp"
	"strings"
	"sync"
)

// Definition is a service, or a check that stands by itself.
type Definition struct {
	Check           bool
	ID, File, Token string
}

// Contents is what the files hold beside the agent's settings.
type Contents struct {
	Definitions []Definition
	// Secrets has the value of every setting whose name suggests one.
	Secrets []string
}

// tree is a whole file, decoded.
type tree = map[string]any

func contentsOf(file string, whole tree) (c Contents) {
	c.addDefinitions(file, whole)
	c.addSecrets(whole, false)
	return c
}

func (c *Contents) addDefinitions(file string, whole tree) {
	for name, value := range whole {
		kind := strings.TrimSuffix(strings.ToLower(name), "s")
		if kind != "service" && kind != "check" {
			continue
		}
		blocks := blocksIn(value)
		if strings.EqualFold(name, kind) && len(blocks) > 1 {
			continue // Consul's versions differ in what they make of it
		}
		for _, block := range blocks {
			fields := map[string]string{}
			for field, value := range block {
				fields[strings.ToLower(field)], _ = value.(string)
			}
			// The agent lists only Consul Enterprise's default namespace.
			if id := cmp.Or(fields["id"], fields["name"]); id != "" && cmp.Or(fields["namespace"], "default") == "default" {
				c.Definitions = append(c.Definitions, Definition{kind == "check", id, file, fields["token"]})
			}
		}
	}
}

func blocksIn(value any) (blocks []map[string]any) {
	switch value := value.(type) {
	case map[string]any:
		return append(blocks, value)
	case []map[string]any:
		return value
	case []any:
		for _, element := range value {
			blocks = append(blocks, blocksIn(element)...)
		}
	}
	return blocks
}

func (c *Contents) addSecrets(value any, secret bool) {
	if text, is := value.(string); is && secret {
		c.Secrets = append(c.Secrets, text)
	}
	for _, block := range blocksIn(value) {
		for name, inner := range block {
			c.addSecrets(inner, secret || secretName().MatchString(name))
		}
	}
}

var secretName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)(^|_)(tokens?|private_key)$|^encrypt$|secret|password`)
})
