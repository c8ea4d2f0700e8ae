package api

import (
	"fmt"
	"net/http"
	"time"

	"github.com/sandpit-project/sandpit/internal/promotion"
	"github.com/sandpit-project/sandpit/internal/server/agents"
)

func (a *API) listAgents(c *call) error {
	list, err := a.Agents.List(c.caller)
	return replyList(c, list, err)
}

func (a *API) getAgent(c *call) error {
	agent, err := a.Agents.Get(c.caller, c.r.PathValue("agent"))
	return replyWith(c, http.StatusOK, agent, err)
}

func (a *API) agentHistory(c *call) error {
	most, err := c.number("limit", defaultPage, agents.MaxPage)
	if err != nil {
		return err
	}
	points, err := a.Agents.History(c.caller, c.r.PathValue("agent"), int(most))
	return replyList(c, points, err)
}

func (a *API) pauseAgent(c *call) error {
	request, err := decode[struct {
		Reason string `json:"reason"`
	}](c)
	if err != nil {
		return err
	}
	return c.done(a.Agents.Pause(c.caller, c.r.PathValue("agent"), request.Reason))
}

func (a *API) resumeAgent(c *call) error {
	lift, err := decode[agents.Lift](c)
	if err != nil {
		return err
	}
	_, _, err = a.Agents.Resume(c.caller, c.r.PathValue("agent"), lift)
	return c.done(err)
}

func (a *API) signOff(c *call) error {
	step, err := decode[agents.Step](c)
	if err != nil {
		return err
	}
	entry, err := a.Agents.SignOff(c.caller, c.r.PathValue("agent"), step)
	return replyWith(c, http.StatusCreated, entry, err)
}

func (a *API) getLedger(c *call) error {
	text, err := a.Agents.Ledger(c.caller, c.r.PathValue("agent"))
	if err != nil {
		return err
	}
	c.download(promotion.FileName, "application/jsonl")
	_, err = c.w.Write(text)
	return err
}

// download starts a reply that a browser saves. The name needs no escaping.
func (c *call) download(name, contentType string) {
	c.w.Header().Set("Content-Disposition", fmt.Sprintf("attachment; filename=%q", name))
	c.begin(http.StatusOK, contentType)
}

func (a *API) getKey(c *call) error {
	key, err := a.Agents.Key(c.caller)
	return replyWith(c, http.StatusOK, map[string]promotion.PublicKey{"key": key}, err)
}

func (a *API) auditAgents(c *call) error {
	format, err := c.choice("format", "json", "csv")
	if err != nil {
		return err
	}
	audit, err := a.Agents.Audit(c.caller)
	if err != nil || format == "json" {
		return replyWith(c, http.StatusOK, audit, err)
	}
	c.download("agents-"+audit.Time.Format(time.DateOnly)+".csv", "text/csv; charset=utf-8")
	return audit.CSV(c.w)
}

func (a *API) getUsage(c *call) error {
	usage, err := a.Agents.Usage(c.caller, c.r.URL.Query().Get("month"))
	return replyWith(c, http.StatusOK, usage, err)
}

func (a *API) getUpkeep(c *call) error {
	upkeep, err := a.Agents.Upkeep(c.caller)
	return replyWith(c, http.StatusOK, upkeep, err)
}

func (a *API) listProblems(c *call) error {
	problems, err := a.Agents.Problems(c.caller)
	return replyList(c, problems, err)
}

func (a *API) reportProblem(c *call) error {
	request, err := decode[struct {
		agents.SimulatorRef
		Text string `json:"text"`
	}](c)
	if err != nil {
		return err
	}
	problem, err := a.Agents.ReportProblem(c.caller, request.SimulatorRef, request.Text)
	return replyWith(c, http.StatusCreated, problem, err)
}

func (a *API) resolveProblem(c *call) error {
	request, err := decode[struct {
		Note string `json:"note"`
	}](c)
	if err != nil {
		return err
	}
	return c.done(a.Agents.ResolveProblem(c.caller, c.r.PathValue("problem"), request.Note))
}
