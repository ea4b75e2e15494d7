package consulconfig

import (
	"strconv"
	"strings"
)

// FlagsAsFile gives the ports, addresses and names that the agent's flags have set, as the JSON of one more file.
func (s *Settings) FlagsAsFile() map[string]any {
	file, ports := map[string]any{}, map[string]int{}
	for _, k := range flagKeys {
		setting := s.Get(k)
		if setting.File != commandLine {
			continue
		}
		port, isPort := strings.CutPrefix(string(k), "ports.")
		switch {
		case isPort:
			ports[port], _ = strconv.Atoi(setting.Value)
			file["ports"] = ports
		case k == BootstrapExpect:
			file[string(k)], _ = strconv.Atoi(setting.Value)
		case k == Bootstrap:
			file[string(k)] = setting.On()
		case k == ClientAddr, k == Datacenter, k == Domain, k == NodeName:
			file[string(k)] = setting.Value
		}
	}
	return file
}
