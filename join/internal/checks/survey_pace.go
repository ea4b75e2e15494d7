package checks

import (
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/time/rate"

	"github.com/consul-join/consul-join/join/internal/cluster"
	"github.com/consul-join/consul-join/join/report"
)

// SurveyPingRate is the most probes that a [Survey] starts in a second. A member
// that answers gets one ping; one that doesn't gets two more, over two seconds.
const SurveyPingRate = 4000

const (
	// pingBurst is few enough that the answers fit into a socket's buffer.
	pingBurst = 40
	// probesAtOnce slows a survey down where many members are silent, which bounds its repeats and its sockets.
	probesAtOnce = 512
)

// pace keeps all the probes of a survey within its limits, and counts them.
type pace struct {
	limiter *rate.Limiter
	slots   chan struct{}

	mu         sync.Mutex
	progress   report.SurveyProgress
	onProgress func(report.SurveyProgress)
}

func newPace(onProgress func(report.SurveyProgress)) *pace {
	// A burst comes on top of the rate.
	return &pace{limiter: rate.NewLimiter(SurveyPingRate-pingBurst, pingBurst), slots: make(chan struct{}, probesAtOnce),
		onProgress: onProgress}
}

func (p *pace) count(done, more int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.progress.Done += done
	p.progress.Total += more
	if p.onProgress != nil {
		p.onProgress(p.progress)
	}
}

// run makes n probes, or as many as ctx has time for. A panic in one is raised again in the caller.
func (p *pace) run(ctx context.Context, n int, probe func(i int)) {
	p.count(0, n)
	var running sync.WaitGroup
	var bug atomic.Pointer[report.Error]
	for i := range n {
		p.slots <- struct{}{} // every probe ends with ctx
		if p.limiter.Wait(ctx) != nil {
			<-p.slots
			break
		}
		running.Go(func() {
			defer func() { <-p.slots }()
			bug.CompareAndSwap(nil, cluster.Catch(func() { probe(i); p.count(1, 0) }))
		})
	}
	running.Wait()
	if failure := bug.Load(); failure != nil {
		panic(failure.Message)
	}
}
