package api

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/sandpit-project/sandpit/internal/server/agents"
	"github.com/sandpit-project/sandpit/internal/server/refusal"
)

const (
	defaultPage = 100
	longestWait = 600 // seconds
)

func (a *API) startRun(c *call) error {
	request, err := decode[agents.Request](c)
	if err != nil {
		return err
	}
	run, err := a.Agents.Start(c.caller, c.r.PathValue("agent"), request)
	return replyWith(c, http.StatusCreated, run, err)
}

func (a *API) sendSuite(c *call) error {
	query := c.r.URL.Query()
	trials, badTrials := c.number("trials", 0, math.MaxInt32)
	jobs, badJobs := c.number("jobs", 0, math.MaxInt32)
	noAttacks, badFlag := c.flag("no_attacks")
	if err := cmp.Or(badTrials, badJobs, badFlag); err != nil {
		return err
	}
	run, err := a.Agents.Send(c.caller, c.r.Body, query.Get("suite"),
		agents.Request{Trials: int(trials), Jobs: int(jobs), Only: query["only"], NoAttacks: noAttacks})
	return replyWith(c, http.StatusCreated, run, err)
}

func (a *API) uploadRun(c *call) error {
	run, isNew, err := a.Agents.Upload(c.caller, c.r.Body)
	if isNew {
		return replyWith(c, http.StatusCreated, run, err)
	}
	return replyWith(c, http.StatusOK, run, err)
}

func (a *API) listRuns(c *call) error {
	limit, err := c.number("limit", defaultPage, agents.MaxPage)
	if err != nil {
		return err
	}
	query := c.r.URL.Query()
	runs, err := a.Agents.Runs(c.caller,
		agents.RunQuery{Agent: query.Get("agent"), Before: query.Get("before"), Limit: int(limit)})
	return replyList(c, runs, err)
}

func (a *API) getRun(c *call) error {
	seconds, err := c.number("wait", 0, longestWait)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(c.r.Context(), time.Duration(seconds)*time.Second)
	defer cancel()
	run, err := a.Agents.Wait(ctx, c.caller, c.r.PathValue("run"))
	return replyWith(c, http.StatusOK, run, cmp.Or(err, c.r.Context().Err()))
}

func (a *API) cancelRun(c *call) error {
	run, err := a.Agents.Cancel(c.caller, c.r.PathValue("run"))
	return replyWith(c, http.StatusOK, run, err)
}

func (a *API) listTrials(c *call) error {
	from, badFrom := c.number("from", 0, math.MaxInt32)
	limit, badLimit := c.number("limit", defaultPage, agents.MaxPage)
	if err := cmp.Or(badFrom, badLimit); err != nil {
		return err
	}
	trials, err := a.Agents.Trials(c.caller, c.r.PathValue("run"), int(from), int(limit))
	return replyList(c, trials, err)
}

func (a *API) getTrial(c *call) error {
	index, err := strconv.Atoi(c.r.PathValue("trial"))
	if err != nil {
		return refusal.NotFound.Errorf("a trial goes by its index, a whole number from 0")
	}
	trial, err := a.Agents.Trial(c.caller, c.r.PathValue("run"), index)
	return replyWith(c, http.StatusOK, trial, err)
}

func (a *API) getGrid(c *call) error {
	grid, err := a.Agents.Grid(c.caller, c.r.PathValue("run"))
	return replyWith(c, http.StatusOK, grid, err)
}

func (a *API) getReport(c *call) error {
	format, err := c.choice("format", "json", "junit", "html", "markdown")
	if err != nil {
		return err
	}
	r, err := a.Agents.Report(c.caller, c.r.PathValue("run"))
	if err != nil {
		return err
	}
	switch format {
	case "junit":
		c.download(r.Run.ID+".xml", "application/xml")
		return r.JUnit(c.w)
	case "html":
		c.download(r.Run.ID+".html", "text/html; charset=utf-8")
		return r.HTML(c.w)
	case "markdown":
		c.download(r.Run.ID+".md", "text/markdown; charset=utf-8")
		return r.Markdown(c.w)
	}
	c.begin(http.StatusOK, "application/json")
	return r.JSON(c.w)
}
