package main

import (
	"errors"
	"strings"
)

// format is a value of --format.
type format string

// formats gives the commands that have each format.
var formats = map[format]commandSet{
	"text": cmdSurvey | cmdDoctor, "dot": cmdSurvey, "mermaid": cmdSurvey,
	formatNagios: cmdDoctor, formatPrometheus: cmdDoctor,
}

const formatChoices = "give text, dot or mermaid to survey, and text, nagios or prometheus to doctor"

func parseFormat(text string) (format, error) {
	if f := format(strings.ToLower(text)); formats[f] != 0 {
		return f, nil
	}
	return "", errors.New(formatChoices)
}

func (in *invocation) checkFormat() error {
	origin := in.origins["format"]
	switch {
	case origin == "" || in.format == "text":
	case formats[in.format]&in.command.id == 0:
		if origin == "--format" {
			return usageError(formatChoices, "%s has no format %s", in.command.name, in.format)
		}
		in.format = "" // the variable is meant for the other command
	case in.json:
		return usageError("give only one of them", "%s and %s contradict each other", in.origins["json"], origin)
	case in.healthcheck: // each of doctor's formats has exit codes of its own
		in.healthcheck = false
		return usageError("give only one of them", "%s and %s contradict each other", in.origins["healthcheck"], origin)
	}
	return nil
}
