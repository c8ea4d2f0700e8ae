package drift

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	jv "github.com/sandpit-project/sandpit/internal/jsonvalue"
	"github.com/sandpit-project/sandpit/internal/rehearsal/recording"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim"
	"github.com/sandpit-project/sandpit/internal/rehearsal/sim/serve"
	"github.com/sandpit-project/sandpit/internal/textfile"
)

// A live service gets at most readsPerTool requests for each tool, one at a time.
const (
	readsPerTool = 3
	liveTimeout  = 30 * time.Second
)

// compareLive sends GET requests only, and follows no redirect, which could carry the header elsewhere.
func (r *Report) compareLive(ctx context.Context, simulator *sim.Simulator, address string, header http.Header) error {
	service, err := url.Parse(address)
	if err != nil {
		return err
	}
	r.Against = service.Scheme + "://" + service.Host
	root := r.Against + strings.TrimSuffix(strings.TrimSuffix(service.Path, "/"), simulator.Base)
	client := &http.Client{
		Timeout:       liveTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	state := freshState(simulator)
	server := serve.New(state)
	for _, tool := range simulator.AllTools() {
		for _, path := range reads(state, tool) {
			exchange, err := fetch(ctx, client, root+simulator.Base+path, header)
			if err != nil {
				return err
			}
			exchange.URL = r.Against + simulator.Base + path
			if err := r.compareExchange(ctx, simulator, server, exchange); err != nil {
				return err
			}
		}
	}
	return nil
}

// reads lists the paths to ask for: those whose required arguments the seed can supply.
func reads(state *sim.State, tool *sim.Tool) (paths []string) {
	if tool.HTTP.Method != http.MethodGet || tool.Writes() {
		return nil
	}
	needed := slices.Concat(tool.HTTP.Parameters(), tool.InputSchema().Required())
	if len(needed) == 0 {
		return []string{tool.HTTP.Path}
	}
	for _, id := range state.IDs(tool.Get) {
		path, record := tool.HTTP.Path, state.Record(tool.Get, id).With(tool.ID, jv.NewString(id))
		for _, name := range tool.HTTP.Parameters() {
			if value := record.Get(name).Text(); strings.Trim(value, ".") != "" {
				path = strings.Replace(path, "{"+name+"}", url.PathEscape(value), 1)
			}
		}
		if len(paths) == readsPerTool || strings.Contains(path, "{") || path == tool.HTTP.Path {
			break
		}
		paths = append(paths, path)
	}
	return paths
}

func fetch(ctx context.Context, client *http.Client, address string, header http.Header) (*recording.Exchange, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	if header != nil {
		request.Header = header
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("%w; check the address", err)
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusUnauthorized {
		return nil, fmt.Errorf("%s answered %s; send credentials with --header", address, response.Status)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, recording.MaxBodySize+1))
	if len(body) > recording.MaxBodySize {
		err = fmt.Errorf("%s answered with more than %s", address, textfile.Size(recording.MaxBodySize))
	}
	return &recording.Exchange{
		Method:   http.MethodGet,
		Status:   response.StatusCode,
		Response: recording.Payload{Header: response.Header, Binary: body},
	}, err
}
