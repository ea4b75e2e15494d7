package consulconfig

import (
	"cmp"
	"maps"
	"math"
	"net/netip"
	"strconv"
	"strings"
)

// Setting is one value, and where it was written. The zero value is not set.
type Setting struct {
	Value string
	Key   Key // as it was written, which may be an older name
	File  string
	line  int
}

// On is the value as a switch.
func (s Setting) On() bool {
	on, _ := strconv.ParseBool(s.Value)
	return on
}

// Port is the value as a port, or zero for one that is disabled.
func (s Setting) Port() uint16 {
	port, _ := parsePort(s.Value)
	return port
}

// Errorf names the setting's file and line. Never give it the value, which may be a secret.
func (s Setting) Errorf(format string, args ...any) error {
	return place{s.File, s.line}.errorf(format, args...)
}

// Settings holds one file, or several merged, under the keys' current names.
type Settings struct {
	Contents
	// Files are those that were read, in Consul's order.
	Files []string
	// Authors has, for each of them, the user who decides what it holds.
	Authors map[string]int
	// Unread says why files that were found, and not named, were left out.
	Unread []error
	// JoinFile names a [JoinFile] that was passed over, and Written has its addresses.
	JoinFile string
	Written  []netip.AddrPort
	// WorkDir is the agent's working directory, where it is known.
	WorkDir string

	scalars map[Key]Setting
	lists   map[Key][]Setting
}

func newSettings() *Settings {
	return &Settings{Authors: map[string]int{}, scalars: map[Key]Setting{}, lists: map[Key][]Setting{}}
}

// Lookup gives a setting even if it is blank.
func (s *Settings) Lookup(k Key) (setting Setting, isSet bool) {
	setting, isSet = s.scalars[k]
	return setting, isSet
}

// Get treats a blank value as not set, which is how a later file clears a setting.
func (s *Settings) Get(k Key) Setting {
	if s.scalars[k].Value == "" {
		return Setting{}
	}
	return s.scalars[k]
}

// Path is Get for a path, which starts at the agent's working directory if it is relative.
func (s *Settings) Path(k Key) Setting {
	setting := s.Get(k)
	setting.Value = Within(s.WorkDir, setting.Value)
	return setting
}

// List gives the elements that are not blank.
func (s *Settings) List(k Key) []Setting { return s.lists[k] }

// Override lays a value from one of the agent's own state files over the configuration.
func (s *Settings) Override(k Key, value, file string) {
	s.scalars[k] = Setting{Value: strings.TrimSpace(value), Key: k, File: file}
}

// merge lays a later file over s: lists append, and the last scalar wins.
func (s *Settings) merge(later *Settings) {
	maps.Copy(s.scalars, later.scalars)
	maps.Copy(s.Authors, later.Authors)
	for k, elements := range later.lists {
		s.lists[k] = append(s.lists[k], elements...)
	}
	s.Files = append(s.Files, later.Files...)
	s.Definitions = append(s.Definitions, later.Definitions...)
	s.Secrets = append(s.Secrets, later.Secrets...)
	s.JoinFile, s.Written = cmp.Or(later.JoinFile, s.JoinFile), append(s.Written, later.Written...)
}

// shape is the syntax that a value was written in.
type shape int

const (
	shapeString  shape = iota
	shapeBare          // a number, true or false
	shapeElement       // a string in a list
	shapeOther
)

// assignment is one value that a parser found. A list gives one for each element.
type assignment struct {
	place
	key   Key
	shape shape
	text  string
}

// settingsOf checks the assignments of one file.
func settingsOf(found []assignment) (*Settings, error) {
	byKey := map[Key][]assignment{}
	for _, a := range found {
		byKey[a.key] = append(byKey[a.key], a)
	}
	s := newSettings()
	for _, d := range definitions {
		for _, name := range d.names {
			_, outranked := s.scalars[d.key]
			for _, a := range byKey[name] {
				setting, err := a.check(d.kind)
				switch {
				case err != nil:
					return nil, err
				case d.kind != kindList && !outranked:
					s.scalars[d.key] = setting
				case d.kind == kindList && setting.Value != "":
					s.lists[d.key] = append(s.lists[d.key], setting)
				}
			}
		}
	}
	return s, nil
}

func (a assignment) check(k kind) (Setting, error) {
	setting := Setting{Value: strings.TrimSpace(a.text), Key: a.key, File: a.file, line: a.line}
	single := a.shape == shapeString || a.shape == shapeBare
	switch k {
	case kindList:
		if a.shape != shapeString && a.shape != shapeElement {
			return setting, a.errorf(`%s must be a list of quoted strings, such as ["192.0.2.1"]`, a.key)
		}
	case kindText:
		if a.shape != shapeString {
			return setting, a.errorf("%s must be one string, in double quotes", a.key)
		}
	case kindAny:
		if !single {
			setting.Value = ""
		}
	case kindBool:
		if _, err := strconv.ParseBool(a.text); err != nil || !single {
			return setting, a.errorf("%s must be true or false", a.key)
		}
	case kindPort:
		if _, valid := parsePort(setting.Value); !valid || !single {
			return setting, a.errorf("%s must be a whole number up to 65535, or -1 to disable it", a.key)
		}
	}
	return setting, nil
}

func parsePort(text string) (port uint16, valid bool) {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || n != math.Trunc(n) || n > math.MaxUint16 {
		return 0, false
	}
	return uint16(max(n, 0)), true
}
