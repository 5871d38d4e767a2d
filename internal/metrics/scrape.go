package metrics

import "github.com/prometheus/client_golang/prometheus"

// metric is one whose series are made anew at each scrape, so that none outlives its object.
type metric struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
}

func gauge(name, help string, labels ...string) metric {
	return metric{prometheus.NewDesc(name, help, labels, nil), prometheus.GaugeValue}
}

func counter(name, help string, labels ...string) metric {
	return metric{prometheus.NewDesc(name, help, labels, nil), prometheus.CounterValue}
}

// scrape takes the series of one scrape.
type scrape chan<- prometheus.Metric

func (s scrape) report(m metric, value float64, labels ...string) {
	series, err := prometheus.NewConstMetric(m.desc, m.kind, value, labels...)
	if err != nil {
		// A panic in a collector would end the manager.
		series = prometheus.NewInvalidMetric(m.desc, err)
	}
	s <- series
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
