package rehearsal

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/sandpit-project/sandpit/internal/journal"
	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/rehearsal/recording"
	"github.com/sandpit-project/sandpit/internal/state"
)

// maxReplayHosts bounds the hosts that one recording answers for, as under a wildcard the agent names them.
const maxReplayHosts = 256

// ReplayUse is how a recording served one host.
type ReplayUse struct {
	Host string
	recording.Position
	// Misses are the first of them.
	Misses []recording.Miss
}

// replays plays one recording, with a position for each host.
type replays struct {
	index  *recording.Index
	onMiss func(recording.Miss)

	mu     sync.Mutex
	byHost map[string]*recording.Replay
}

func (r *Rehearsal) openReplays(path policy.Path) (_ *replays, err error) {
	played := &replays{index: r.Recordings[path], byHost: map[string]*recording.Replay{}}
	if played.index == nil {
		if played.index, err = recording.IndexCacheIn(state.Dir(r.live.Plan.State)).Open(string(path)); err != nil {
			return nil, fmt.Errorf("replay: %w", err)
		}
	}
	played.onMiss = func(miss recording.Miss) {
		// The request is answered with an error, whatever becomes of the event.
		_ = r.live.GatewayJournal().Append(journal.WithDetail(journal.Event{
			Kind: journal.KindMiss, Host: miss.Host, Summary: miss.Request, Reason: miss.Reason,
		}, miss))
	}
	r.replays = append(r.replays, played)
	return played, nil
}

func (r *replays) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if replay := r.of(request.URL.Hostname()); replay != nil {
		replay.ServeHTTP(w, request)
		return
	}
	http.Error(w, "sandpit: the recording has been asked about too many hosts", http.StatusNotImplemented)
}

func (r *replays) of(host string) *recording.Replay {
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byHost[host] == nil && len(r.byHost) < maxReplayHosts {
		r.byHost[host] = recording.NewReplay(r.index, host, r.onMiss)
	}
	return r.byHost[host]
}

func (r *replays) uses() (uses []ReplayUse) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for host, replay := range r.byHost {
		uses = append(uses, ReplayUse{host, replay.Position(), replay.Misses()})
	}
	slices.SortFunc(uses, func(a, b ReplayUse) int { return cmp.Compare(a.Host, b.Host) })
	return uses
}
