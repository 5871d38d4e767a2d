package prometheus

import "net/http"

// direct ignores the proxy of the environment, which knows nothing of a test's networks.
var direct = &http.Transport{}

// ScrapeConfig is a part of Prometheus's scrape_config.
type ScrapeConfig struct {
	JobName       string         `json:"job_name"`
	Scheme        string         `json:"scheme,omitempty"`
	MetricsPath   string         `json:"metrics_path,omitempty"`
	HonorLabels   bool           `json:"honor_labels,omitempty"`
	Authorization Authorization  `json:"authorization,omitzero"`
	TLSConfig     TLSConfig      `json:"tls_config,omitzero"`
	StaticConfigs []StaticConfig `json:"static_configs"`
}

// Authorization is a bearer token.
type Authorization struct {
	Credentials string `json:"credentials"`
}

// TLSConfig says how to take a target's certificate.
type TLSConfig struct {
	InsecureSkipVerify bool `json:"insecure_skip_verify"`
}

// StaticConfig lists targets as host:port, with the labels that their series get.
type StaticConfig struct {
	Targets []string          `json:"targets"`
	Labels  map[string]string `json:"labels,omitempty"`
}

type config struct {
	Global        globalConfig   `json:"global"`
	RuleFiles     []string       `json:"rule_files,omitempty"`
	ScrapeConfigs []ScrapeConfig `json:"scrape_configs,omitempty"`
}

type globalConfig struct {
	ScrapeInterval     string `json:"scrape_interval"`
	EvaluationInterval string `json:"evaluation_interval"`
}

func configOf(options Options) config {
	return config{
		Global:    globalConfig{ScrapeInterval: Interval.String(), EvaluationInterval: Interval.String()},
		RuleFiles: options.RuleFiles, ScrapeConfigs: options.Scrape,
	}
}
