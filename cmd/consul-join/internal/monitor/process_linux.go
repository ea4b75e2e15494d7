package monitor

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

var started = time.Now()

// process adds the go_ and process_ metrics of the Prometheus client, to which a
// test holds them. What a sandbox hides is left out.
func (p *page) process() {
	p.goRuntime()
	p.single(gauge, "process_start_time_seconds", "When the process started.", unixSeconds(started))
	var usage unix.Rusage
	if unix.Getrusage(unix.RUSAGE_SELF, &usage) == nil {
		p.single(counter, "process_cpu_seconds_total", "CPU time used.", time.Duration(usage.Utime.Nano()+usage.Stime.Nano()).Seconds())
	}
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) == nil {
		p.single(gauge, "process_max_fds", "The limit on open descriptors.", float64(limit.Cur))
	}
	if unix.Getrlimit(unix.RLIMIT_AS, &limit) == nil {
		p.single(gauge, "process_virtual_memory_max_bytes", "The limit on virtual memory.", float64(limit.Cur))
	}
	if descriptors, err := os.ReadDir("/proc/self/fd"); err == nil {
		p.single(gauge, "process_open_fds", "Open descriptors.", float64(len(descriptors)-1)) // less the one that read them
	}
	if pages := procTable("statm", ""); len(pages) > 0 && len(pages[0]) > 1 {
		size := float64(os.Getpagesize())
		p.single(gauge, "process_virtual_memory_bytes", "Virtual memory.", size*number(pages[0][0]))
		p.single(gauge, "process_resident_memory_bytes", "Resident memory.", size*number(pages[0][1]))
	}
	if ip := procTable("net/netstat", "IpExt:"); len(ip) == 2 && len(ip[0]) == len(ip[1]) {
		if in, out := slices.Index(ip[0], "InOctets"), slices.Index(ip[0], "OutOctets"); in >= 0 && out >= 0 {
			p.single(counter, "process_network_receive_bytes_total", "Bytes received in the network namespace.", number(ip[1][in]))
			p.single(counter, "process_network_transmit_bytes_total", "Bytes sent in the network namespace.", number(ip[1][out]))
		}
	}
}

// procTable gives the words of each line with a prefix, in one of this process's files under /proc.
func procTable(name, prefix string) (rows [][]string) {
	text, _ := os.ReadFile("/proc/self/" + name) //nolint:gosec // the names are constants
	for line := range strings.Lines(string(text)) {
		if strings.HasPrefix(line, prefix) {
			rows = append(rows, strings.Fields(line))
		}
	}
	return rows
}

func number(text string) float64 {
	value, _ := strconv.ParseFloat(text, 64) // the kernel wrote it
	return value
}
