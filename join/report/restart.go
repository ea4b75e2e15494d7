package report

// The reasons that only a restart ends with.
var (
	CodeRestarted = Define(CodeInfo{
		Code: "restarted", Kind: Success,
		Causes: "`restart` saw the agent start again, join, and catch up with the leader.",
	})
	CodeStartRefused = Define(CodeInfo{
		Code: "start_refused", Kind: Refused,
		Causes: "`restart` found that the agent's next start would fail, do harm, or leave it outside its cluster. " +
			"Nothing was stopped.",
		Fix: "correct the agent's configuration, and try again",
	})
	CodeProgramFailed = Define(CodeInfo{
		Code: "program_failed", Kind: NotJoined,
		Causes: "The program that `restart` ran has failed. `restart` exits with that program's code.",
		Fix:    "run `consul-join doctor`, which says whether the agent is running, and if not, why",
	})
)

// RestartStep is a step of a restart.
type RestartStep string

// The steps, in their order. A client, and the only voter of a cluster, go from StepCheck to StepProgram.
const (
	StepCheck    RestartStep = "check"    // the agent's next start
	StepLock     RestartStep = "lock"     // wait for this server's turn
	StepGate     RestartStep = "gate"     // wait until the cluster is whole, and can spare it
	StepTransfer RestartStep = "transfer" // hand leadership over
	StepProgram  RestartStep = "program"
	StepCatchUp  RestartStep = "catch_up" // wait until a new agent is joined, and level with the leader
)

// RestartResult is the result of Restart in package join, and what restart --json prints.
type RestartResult struct {
	// Restarted is set once a new agent runs, is joined and has caught up.
	Restarted bool `json:"restarted"`
	// Changed is set once the program has been run. Without it, nothing was stopped.
	Changed bool `json:"changed"`
	// Step is the last one that was begun.
	Step RestartStep `json:"step"`
	// Reason is empty while the restart is under way. Message then says what it waits for.
	Reason   Code     `json:"reason"`
	Message  string   `json:"message"`
	Hint     string   `json:"hint"`
	Warnings []string `json:"warnings"`
	// Findings say what is wrong with the next start, gravest first.
	Findings              []Finding `json:"findings"`
	LeadershipTransferred bool      `json:"leadership_transferred"`
	// ProgramExitCode is zero unless the program failed.
	ProgramExitCode int          `json:"program_exit_code"`
	ElapsedSeconds  float64      `json:"elapsed_seconds"`
	Agent           *AgentReport `json:"agent"` // nil when the agent did not say who it is
}

// Err returns nil for a success, and otherwise an [*Error].
func (r RestartResult) Err() error {
	if r.Restarted {
		return nil
	}
	return &Error{Reason: r.Reason, Message: r.Message, Hint: r.Hint}
}

// ExitCode returns the code that consul-join restart exits with: the reason's, or that of a program that failed.
func (r RestartResult) ExitCode() int {
	if r.Reason == CodeProgramFailed {
		return r.ProgramExitCode
	}
	return r.Reason.ExitCode()
}
