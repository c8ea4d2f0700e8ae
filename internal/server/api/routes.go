package api

import (
	"github.com/sandpit-project/sandpit/internal/server/agents/upload"
	"github.com/sandpit-project/sandpit/internal/server/team"
)

// anyone is the role of a route that needs no token.
const anyone team.Role = "anyone"

// Limits on a request's body.
const (
	noBody   = 0
	jsonBody = 2 << 20
	fileBody = 1 << 30
)

type route struct {
	pattern string
	role    team.Role // the lowest that may call it
	maxBody int64
	handle  func(*call) error
}

func (a *API) routes() []route {
	const one = "/v1/sandboxes/{sandbox}"
	return []route{
		{"GET /v1/health", anyone, noBody, a.health},
		{"GET /v1/openapi.yaml", anyone, noBody, describe},
		{"GET /v1/metrics", team.Reviewer, noBody, a.metrics},
		{"GET /v1/me", team.Reviewer, noBody, whoAmI},

		{"POST /v1/sandboxes", team.Developer, fileBody, createSandbox},
		{"GET /v1/sandboxes", team.Reviewer, noBody, listSandboxes},
		{"GET " + one, team.Reviewer, noBody, inSandbox(getSandbox)},
		{"DELETE " + one, team.Developer, noBody, inSandbox(discardSandbox)},
		{"POST " + one + "/stop", team.Developer, jsonBody, inSandbox(stopSandbox)},
		{"POST " + one + "/timeout", team.Developer, jsonBody, inSandbox(setTimeout)},
		{"POST " + one + "/fork", team.Developer, jsonBody, inSandbox(forkSandbox)},
		{"GET " + one + "/snapshots", team.Reviewer, noBody, inSandbox(listSnapshots)},
		{"POST " + one + "/snapshots", team.Developer, jsonBody, inSandbox(takeSnapshot)},
		{"POST " + one + "/restore", team.Developer, jsonBody, inSandbox(restoreSnapshot)},
		{"GET " + one + "/diff", team.Reviewer, noBody, inSandbox(getDiff)},
		{"GET " + one + "/journal", team.Reviewer, noBody, readJournal},
		{"GET " + one + "/journal/verify", team.Reviewer, noBody, verifyJournal},

		{"POST " + one + "/commands", team.Developer, jsonBody, inSandbox(startCommand)},
		{"GET " + one + "/commands", team.Developer, noBody, inSandbox(listCommands)},
		{"GET " + one + "/commands/{command}", team.Developer, noBody, ofCommand(getCommand)},
		{"GET " + one + "/commands/{command}/output", team.Developer, noBody, ofCommand(followCommand)},
		{"GET " + one + "/commands/{command}/socket", team.Developer, noBody, ofCommand(attachCommand)},
		{"POST " + one + "/commands/{command}/stdin", team.Developer, fileBody, ofCommand(feedCommand)},
		{"POST " + one + "/commands/{command}/signal", team.Developer, jsonBody, ofCommand(signalCommand)},
		{"POST " + one + "/code", team.Developer, jsonBody, inSandbox(a.runCode)},

		{"GET " + one + "/file", team.Developer, noBody, atPath(readFile)},
		{"PUT " + one + "/file", team.Developer, fileBody, atPath(writeFile)},
		{"DELETE " + one + "/file", team.Developer, noBody, atPath(removeFile)},
		{"GET " + one + "/folder", team.Developer, noBody, atPath(listFolder)},
		{"PUT " + one + "/folder", team.Developer, noBody, atPath(makeFolder)},
		{"POST " + one + "/move", team.Developer, noBody, atPath(moveFile)},
		{"GET " + one + "/archive", team.Developer, noBody, atPath(packFolder)},
		{"PUT " + one + "/archive", team.Developer, fileBody, atPath(unpackArchive)},

		{"GET /v1/approvals", team.Reviewer, noBody, listApprovals},
		{"GET /v1/approvals/{approval}", team.Reviewer, noBody, getApproval},
		{"POST /v1/approvals/{approval}", team.Reviewer, jsonBody, decideApproval},

		{"GET /v1/agents", team.Reviewer, noBody, a.listAgents},
		{"GET /v1/agents/{agent}", team.Reviewer, noBody, a.getAgent},
		{"GET /v1/agents/{agent}/history", team.Reviewer, noBody, a.agentHistory},
		{"POST /v1/agents/{agent}/runs", team.Developer, jsonBody, a.startRun},
		{"POST /v1/agents/{agent}/pause", team.Reviewer, jsonBody, a.pauseAgent},
		{"POST /v1/agents/{agent}/resume", team.Reviewer, jsonBody, a.resumeAgent},
		{"POST /v1/agents/{agent}/sign-offs", team.Reviewer, jsonBody, a.signOff},
		{"GET /v1/agents/{agent}/ledger", team.Reviewer, noBody, a.getLedger},

		{"POST /v1/runs", team.Developer, fileBody, a.sendSuite},
		{"GET /v1/runs", team.Reviewer, noBody, a.listRuns},
		{"POST /v1/uploads", team.Developer, upload.MaxSize, a.uploadRun},
		{"GET /v1/runs/{run}", team.Reviewer, noBody, a.getRun},
		{"POST /v1/runs/{run}/cancel", team.Developer, jsonBody, a.cancelRun},
		{"GET /v1/runs/{run}/trials", team.Reviewer, noBody, a.listTrials},
		{"GET /v1/runs/{run}/trials/{trial}", team.Reviewer, noBody, a.getTrial},
		{"GET /v1/runs/{run}/grid", team.Reviewer, noBody, a.getGrid},
		{"GET /v1/runs/{run}/report", team.Reviewer, noBody, a.getReport},

		{"GET /v1/team/key", team.Reviewer, noBody, a.getKey},
		{"GET /v1/team/report", team.Reviewer, noBody, a.auditAgents},
		{"GET /v1/team/usage", team.Reviewer, noBody, a.getUsage},
		{"GET /v1/team/upkeep", team.Reviewer, noBody, a.getUpkeep},
		{"GET /v1/problems", team.Reviewer, noBody, a.listProblems},
		{"POST /v1/problems", team.Reviewer, jsonBody, a.reportProblem},
		{"POST /v1/problems/{problem}/resolve", team.Developer, jsonBody, a.resolveProblem},

		{"GET /v1/team", team.Reviewer, noBody, getTeam},
		{"PUT /v1/team/policy", team.Admin, jsonBody, a.setPolicy},
		{"GET /v1/team/secrets", team.Admin, noBody, a.listSecrets},
		{"PUT /v1/team/secrets/{secret}", team.Admin, jsonBody, a.setSecret},
		{"DELETE /v1/team/secrets/{secret}", team.Admin, noBody, a.removeSecret},
		{"GET /v1/team/tokens", team.Admin, noBody, a.listTokens},
		{"POST /v1/team/tokens", team.Admin, jsonBody, a.createToken},
		{"DELETE /v1/team/tokens/{token}", team.Admin, noBody, a.revokeToken},
		{"GET /v1/team/members", team.Admin, noBody, a.listMembers},
		{"DELETE /v1/team/members/{member}", team.Admin, noBody, a.removeMember},
		{"GET /v1/team/audit", team.Admin, noBody, a.listActs},
	}
}
