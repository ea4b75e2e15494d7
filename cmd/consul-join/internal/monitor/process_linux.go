package monitor

import (
	"io"

	"github.com/VictoriaMetrics/metrics"
	"github.com/prometheus/procfs"
)

// The library has no such metrics on Linux. What a sandbox hides is left out.
func init() {
	metrics.RegisterMetricsWriter(func(w io.Writer) {
		self, err := procfs.Self()
		if err != nil {
			return
		}
		if limits, err := self.Limits(); err == nil {
			metrics.WriteGaugeUint64(w, "process_virtual_memory_max_bytes", limits.AddressSpace)
		}
		if ip, _ := self.Netstat(); ip.InOctets != nil && ip.OutOctets != nil {
			metrics.WriteCounterFloat64(w, "process_network_receive_bytes_total", *ip.InOctets)
			metrics.WriteCounterFloat64(w, "process_network_transmit_bytes_total", *ip.OutOctets)
		}
	})
}
