package main

import "strings"

// readVariables fills in what no flag has set: from CONSUL_JOIN_*, and then
// from the consul command's variables.
func (in *invocation) readVariables() error {
	if in.command.id&takeSettings == 0 {
		return nil
	}
	for _, variableOf := range []func(*flagSpec) string{(*flagSpec).variable, func(f *flagSpec) string { return f.consulVariable }} {
		// A token file beats a token, but not a token from a higher rank.
		tokenGiven := in.origins["token"] != ""
		for _, spec := range flagsOf(in.command.id) {
			variable := variableOf(spec)
			if spec.hidden || variable == "" || in.origins[spec.name] != "" || spec.name == "token-file" && tokenGiven {
				continue
			}
			if err := in.setFromVariable(spec, variable); err != nil {
				return err
			}
		}
	}
	return nil
}

func (in *invocation) setFromVariable(spec *flagSpec, variable string) error {
	values := []string{in.getenv(variable)}
	if spec.repeatable {
		values = strings.Split(values[0], ",")
	}
	for _, value := range values {
		value = strings.TrimSpace(value)
		if value == "" {
			continue
		}
		if err := in.set(spec, variable, value); err != nil {
			return err
		}
	}
	return nil
}
