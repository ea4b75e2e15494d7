package report

import "net/netip"

// Clearance is the result of Preflight in package join, and what preflight --json prints.
type Clearance struct {
	// Clear is set when no finding is an error, so that the agent may start.
	Clear          bool    `json:"clear"`
	Message        string  `json:"message"`
	ElapsedSeconds float64 `json:"elapsed_seconds"`
	// Dials counts the addresses that the agent will dial at its start, and Vetted those of which
	// it is known what the agent will find there.
	Dials  int `json:"dials"`
	Vetted int `json:"vetted"`
	// Unvetted says why it is not known who the agent is, or where it will join by itself. Clear then means only
	// that nothing was seen to stop it.
	Unvetted string `json:"unvetted,omitempty"`
	// Addresses are fit for the agent's retry_join: those that the join rule
	// would join or, while none leads to a server, all that showed no fault. They
	// are sorted, and there are none unless it is clear.
	Addresses []netip.AddrPort `json:"addresses"`
	// RPCAddresses are the same hosts at their RPC ports, as auto_config takes them.
	RPCAddresses []netip.AddrPort `json:"rpc_addresses"`
	Findings     []Finding        `json:"findings"` // gravest first
	Checks       []Check          `json:"checks"`
}

// ExitCode returns the code that consul-join preflight exits with: 0 or 78.
func (c Clearance) ExitCode() int {
	if c.Clear {
		return 0
	}
	return CodeWouldMerge.ExitCode()
}
