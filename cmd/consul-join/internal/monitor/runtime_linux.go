package monitor

import (
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
	"time"
)

// gcPercent reads by setting, since runtime/metrics has start-up code of its own.
var gcPercent = sync.OnceValue(func() int {
	percent := debug.SetGCPercent(100)
	debug.SetGCPercent(percent)
	return percent
})

func (p *page) goRuntime() {
	threads, _ := runtime.ThreadCreateProfile(nil)
	p.family(gauge, "go_info", "The version of Go.", series{label("version", runtime.Version()): 1})
	p.single(gauge, "go_goroutines", "Goroutines.", float64(runtime.NumGoroutine()))
	p.single(gauge, "go_threads", "Threads created.", float64(threads))
	p.single(gauge, "go_sched_gomaxprocs_threads", "GOMAXPROCS.", float64(runtime.GOMAXPROCS(0)))
	p.single(gauge, "go_gc_gogc_percent", "GOGC.", float64(gcPercent()))
	p.single(gauge, "go_gc_gomemlimit_bytes", "GOMEMLIMIT.", float64(debug.SetMemoryLimit(-1)))

	gc := debug.GCStats{PauseQuantiles: make([]time.Duration, 5)}
	debug.ReadGCStats(&gc)
	pauses := series{"_sum": gc.PauseTotal.Seconds(), "_count": float64(gc.NumGC)}
	for i, pause := range gc.PauseQuantiles {
		pauses[label("quantile", strconv.FormatFloat(float64(i)/4, 'g', -1, 64))] = pause.Seconds()
	}
	p.family(summary, "go_gc_duration_seconds", "Pauses for garbage collection.", pauses)
	p.memStats()
}

func (p *page) memStats() {
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	p.single(gauge, "go_memstats_last_gc_time_seconds", "When garbage was last collected.", float64(m.LastGC)/1e9)
	for _, stat := range []struct {
		name  string
		value uint64
	}{
		{"alloc_bytes", m.Alloc}, {"alloc_bytes_total", m.TotalAlloc}, {"mallocs_total", m.Mallocs}, {"frees_total", m.Frees},
		{"heap_alloc_bytes", m.HeapAlloc}, {"heap_idle_bytes", m.HeapIdle}, {"heap_inuse_bytes", m.HeapInuse},
		{"heap_objects", m.HeapObjects}, {"heap_released_bytes", m.HeapReleased}, {"heap_sys_bytes", m.HeapSys},
		{"mcache_inuse_bytes", m.MCacheInuse}, {"mcache_sys_bytes", m.MCacheSys},
		{"mspan_inuse_bytes", m.MSpanInuse}, {"mspan_sys_bytes", m.MSpanSys},
		{"stack_inuse_bytes", m.StackInuse}, {"stack_sys_bytes", m.StackSys},
		{"buck_hash_sys_bytes", m.BuckHashSys}, {"gc_sys_bytes", m.GCSys}, {"other_sys_bytes", m.OtherSys},
		{"next_gc_bytes", m.NextGC}, {"sys_bytes", m.Sys},
	} {
		kind := gauge
		if strings.HasSuffix(stat.name, "_total") {
			kind = counter
		}
		p.single(kind, "go_memstats_"+stat.name, "See Go's runtime.MemStats.", float64(stat.value))
	}
}
