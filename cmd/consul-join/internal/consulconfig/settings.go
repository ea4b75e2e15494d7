package consulconfig

import (
	"maps"
	"math"
	"strconv"
	"strings"
)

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
	key   key
	shape shape
	text  string
}

// scalar is an assignment that has passed the check for its kind.
type scalar struct {
	assignment
	port uint16 // 0 is disabled
	on   bool
}

// settings holds one file, or several merged, under the keys' current names.
type settings struct {
	scalars map[key]scalar
	lists   map[key][]Value[string]
	authors map[string]int

	workDir string
	unread  []error
}

func newSettings() settings {
	return settings{scalars: map[key]scalar{}, lists: map[key][]Value[string]{}, authors: map[string]int{}}
}

// settingsOf checks the assignments of one file.
func settingsOf(found []assignment) (settings, error) {
	byKey := map[key][]assignment{}
	for _, a := range found {
		byKey[a.key] = append(byKey[a.key], a)
	}
	s := newSettings()
	for _, d := range definitions {
		for _, name := range append([]key{d.key}, d.oldNames...) {
			_, outranked := s.scalars[d.key]
			for _, a := range byKey[name] {
				v, err := a.check(d.kind)
				switch {
				case err != nil:
					return settings{}, err
				case d.kind == kindList:
					if strings.TrimSpace(a.text) != "" {
						s.lists[d.key] = append(s.lists[d.key], Value[string]{a.text, a.file})
					}
				case !outranked:
					s.scalars[d.key] = v
				}
			}
		}
	}
	return s, nil
}

func (a assignment) check(k kind) (scalar, error) {
	v := scalar{assignment: a}
	single := a.shape == shapeString || a.shape == shapeBare
	switch k {
	case kindList:
		if a.shape != shapeString && a.shape != shapeElement {
			return v, a.errorf(`%s must be a list of quoted strings, such as ["192.0.2.1"]`, a.key)
		}
	case kindText:
		if a.shape != shapeString {
			return v, a.errorf("%s must be one string, in double quotes", a.key)
		}
	case kindAny:
		if !single {
			v.text = ""
		}
	case kindBool:
		var err error
		if v.on, err = strconv.ParseBool(a.text); err != nil || !single {
			return v, a.errorf("%s must be true or false", a.key)
		}
	case kindPort:
		n, err := strconv.ParseFloat(strings.TrimSpace(a.text), 64)
		if err != nil || !single || n != math.Trunc(n) || n > math.MaxUint16 {
			return v, a.errorf("%s must be a whole number up to 65535, or -1 to disable it", a.key)
		}
		v.port = uint16(max(n, 0))
	}
	return v, nil
}

// merge lays a later file over s: lists append, and the last scalar wins.
func (s settings) merge(later settings) {
	maps.Copy(s.scalars, later.scalars)
	maps.Copy(s.authors, later.authors)
	for k, elements := range later.lists {
		s.lists[k] = append(s.lists[k], elements...)
	}
}

// text treats a blank string as not set, which is how a later file clears a setting.
func (s settings) text(k key) Value[string] {
	v := s.scalars[k]
	if text := strings.TrimSpace(v.text); text != "" {
		return Value[string]{text, v.file}
	}
	return Value[string]{}
}

func (s settings) dataDir() Value[string] {
	v := s.text(keyDataDir)
	v.Value = within(s.workDir, v.Value)
	return v
}

func (s settings) isOn(k key) bool {
	on, _ := strconv.ParseBool(s.text(k).Value)
	return on
}

func (s settings) port(k key) Value[uint16] {
	if v := s.scalars[k]; v.port != 0 {
		return Value[uint16]{v.port, v.file}
	}
	return Value[uint16]{}
}
