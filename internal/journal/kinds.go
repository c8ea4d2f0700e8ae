package journal

// Kind says what an event is about. A comment names the type of its detail, if it has one.
type Kind string

// A sandbox's life.
const (
	KindStart   Kind = "start"   // the walls go up: sandbox.StartDetail
	KindExec    Kind = "exec"    // a command starts: sandbox.CommandDetail
	KindExit    Kind = "exit"    // and ends: sandbox.CommandDetail
	KindLimit   Kind = "limit"   // a limit was hit; Rule names it
	KindStop    Kind = "stop"    // the last process is gone: sandbox.Usage
	KindPublish Kind = "publish" // a port inside is open to the host
	KindProgram Kind = "program" // traced: a program starts
	KindUnseen  Kind = "unseen"  // traced: the host has a path that the agent asked for and doesn't have
	// KindRecovered follows a writer that ended without signing, and marks the line before it as possibly torn.
	KindRecovered Kind = "recovered"
)

// What people do with a sandbox's work.
const (
	KindSnapshot Kind = "snapshot" // Summary is the label
	KindRestore  Kind = "restore"
	KindFork     Kind = "fork"   // sandbox.ForkDetail
	KindAdjust   Kind = "adjust" // a stopped sandbox's policy is changed: sandbox.AdjustDetail
	KindApply    Kind = "apply"
	KindUndo     Kind = "undo"
	KindPull     Kind = "pull"
	KindVerdict  Kind = "verdict" // a reviewer approves or denies the staged changes: sandbox.ReviewDecision
)

// What the gateway sees.
const (
	KindApproval  Kind = "approval" // a question (decision ask), or its answer: approval.Detail
	KindDNS       Kind = "dns"      // a name is refused, or permitted for the first time
	KindConnect   Kind = "connect"  // a connection that isn't inspected, or a failure to make one
	KindRequest   Kind = "request"  // an inspected request, with a RequestDetail, or a failure to send one
	KindRule      Kind = "rule"     // a rule is added to a live gateway; the detail is a policy.Rule
	KindWrite     Kind = "write"    // a write is counted towards the Rule's cap
	KindFlood     Kind = "flood"    // stands for denials that came too fast to be written one by one
	KindMCPCall   Kind = "mcp-call"
	KindMCPResult Kind = "mcp-result"
	KindResponse  Kind = "response" // a real host's answer to a write, or its error for a read. Its detail is a ResponseDetail
)

// What stands behind the gateway.
const (
	KindModel     Kind = "model"      // a call to a model has ended or been refused: model.Call
	KindServer    Kind = "mcp-server" // a stdio MCP server's process starts or ends; Host is its name
	KindSimulated Kind = "sim"        // a call to a simulator, with its result: rehearsal.CallDetail
	KindSSHAgent  Kind = "ssh-agent"  // the lent SSH agent is asked to sign a login; Rule is the policy's entry
	KindMiss      Kind = "miss"       // a request that a recording couldn't answer: recording.Miss
	KindService   Kind = "service"    // a connection to a `service` that doesn't speak HTTP; its content isn't read
	KindWebhook   Kind = "webhook"    // a simulator's webhook was sent to the agent; the detail is its body
)

// What Sandpit does in a trial, which is none of the agent's doing.
const (
	KindSetup   Kind = "setup"   // the scenario's files are put in place: their texts by path
	KindGrading Kind = "grading" // the agent has ended, and later commands are the scenario's checks
)

// Stand-ins with a protocol of their own, trials and stages.
const (
	KindStage  Kind = "stage"  // says at which stage a suite's agent starts: stageDetail
	KindMail   Kind = "mail"   // a message that was captured, or one that was refused: mail.Message
	KindSQL    Kind = "sql"    // a connection to a database, or a statement: postgres.Statement
	KindTurn   Kind = "turn"   // what the user says in a trial; Summary is its start
	KindVerify Kind = "verify" // the walls were tried: verify.Report
)
