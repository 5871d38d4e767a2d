package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// requests counts what the API server has answered, to all programs, by verb and resource.
type requests map[string]float64

// requestsSince returns those that before does not hold.
func (w *world) requestsSince(ctx context.Context, before requests) (requests, error) {
	samples, err := w.apiServer.scrape(ctx, "apiserver_request_total")
	counts := requests{}
	for _, sample := range samples {
		labels := sample.Metric
		kind := string(labels["verb"]) + " " + path.Join(string(labels["resource"]), string(labels["subresource"]))
		if labels["code"] == "409" {
			kind += " (conflict)"
		}
		counts[kind] += float64(sample.Value)
	}
	for kind, count := range before {
		counts[kind] -= count
	}
	return counts, err
}

// per lists how many there are for each of some hosts, the most frequent first.
func (r requests) per(hosts int) string {
	var parts []string
	for _, kind := range slices.SortedFunc(maps.Keys(r), func(a, b string) int { return cmp.Or(cmp.Compare(r[b], r[a]), cmp.Compare(a, b)) }) {
		if each := r[kind] / float64(hosts); each >= 0.1 {
			parts = append(parts, fmt.Sprintf("%s %.1f", kind, each))
		}
	}
	return strings.Join(parts, ", ")
}
