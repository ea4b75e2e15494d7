package consulapi

import (
	"encoding/json"
	"testing"
)

// Only Consul Enterprise has redundancy zones, so these replies are not from a real agent.
func TestAServerIsInAZoneIfItHasTheZonesTag(t *testing.T) {
	for text, want := range map[string]bool{
		`{"Meta": {"zone": "a"}, "DebugConfig": {"AutopilotRedundancyZoneTag": "zone"}}`: true,
		`{"Meta": {"rack": "a"}, "DebugConfig": {"AutopilotRedundancyZoneTag": "zone"}}`: false,
		`{"Meta": {"zone": "a"}, "DebugConfig": {}}`:                                     false,
	} {
		var reply selfReply
		if err := json.Unmarshal([]byte(text), &reply); err != nil || reply.runtime().InRedundancyZone != want {
			t.Errorf("%s: want %v (%v)", text, want, err)
		}
	}
}
