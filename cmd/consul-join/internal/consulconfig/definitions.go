package consulconfig

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/hcl"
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
	// Files are those that were read, in Consul's order.
	Files []string
}

// LoadContents passes over each file that [Load] would report.
func LoadContents(ctx context.Context, paths []Path) Contents {
	var c Contents
	for _, path := range paths {
		files, _ := list(path, path.counts)
		for _, f := range files {
			// Only what has passed the limits of load is given to a decoder that has none.
			if _, err := f.load(ctx); err != nil {
				continue
			}
			if f.given == nil {
				c.Files = append(c.Files, f.name)
			}
			text, _ := f.read(ctx)
			tree := decode(bytes.TrimSpace(text))
			c.addDefinitions(f.name, tree)
			c.addSecrets(tree, false)
		}
	}
	slices.SortStableFunc(c.Definitions, func(a, b Definition) int { return cmp.Compare(a.ID, b.ID) })
	return c
}

func decode(text []byte) (tree map[string]any) {
	// The library panics on some literals, and quotes them when it does.
	defer func() { _ = recover() }()
	if bytes.HasPrefix(text, []byte("{")) {
		_ = json.Unmarshal(blankTrailingCommas(text), &tree)
	} else {
		_ = hcl.Decode(&tree, string(text))
	}
	return tree
}

func (c *Contents) addDefinitions(file string, tree map[string]any) {
	for name, value := range tree {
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
