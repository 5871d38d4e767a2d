package prometheus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	apiv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
)

// dashboard is what a Grafana dashboard asks of its data source.
type dashboard struct {
	Templating struct{ List []variable }
	Panels     []panel
}

type variable struct {
	Name, Type, Query, AllValue string
}

type panel struct {
	Title   string
	Targets []target
}

type target struct {
	Expr    string
	Instant bool
}

var labelValues = regexp.MustCompile(`^label_values\((.+), (\w+)\)$`)

// CheckDashboard runs every query of a dashboard's file, those of its variables
// too, as Grafana would over the time since the Server started: once with each
// variable at All, and once with all its values chosen. The error names each query
// that fails or gives no number.
//
// The provider's dashboard passes once a host of a pool, with watts measured or
// declared, has woken and gone to sleep after the first scrape.
func (s *Server) CheckDashboard(ctx context.Context, path string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var d dashboard
	if err := json.Unmarshal(content, &d); err != nil {
		return fmt.Errorf("reading %s: %w", path, err)
	}
	if len(d.Panels) == 0 {
		return fmt.Errorf("%s has no panels", path)
	}

	elapsed := time.Since(s.started).Truncate(time.Second) + time.Second
	span := apiv1.Range{Start: s.started, End: time.Now(), Step: max(Interval, (elapsed / 100).Truncate(time.Second))}
	all := []string{"$__range", model.Duration(elapsed).String(), "$__rate_interval", model.Duration(span.Step + time.Minute).String()}
	chosen := slices.Clone(all)
	for _, v := range d.Templating.List {
		if v.Type == "datasource" {
			continue
		}
		values, err := s.valuesOf(ctx, strings.NewReplacer(chosen...).Replace(v.Query), span)
		if err != nil {
			return fmt.Errorf("variable %s: %w", v.Name, err)
		}
		all, chosen = append(all, "$"+v.Name, v.AllValue), append(chosen, "$"+v.Name, values)
	}

	var errs []error
	for _, p := range d.Panels {
		if len(p.Targets) == 0 {
			errs = append(errs, fmt.Errorf("panel %q has no query", p.Title))
		}
		for _, t := range p.Targets {
			for _, variables := range [][]string{all, chosen} {
				if err := s.checkQuery(ctx, strings.NewReplacer(variables...).Replace(t.Expr), t.Instant, span); err != nil {
					errs = append(errs, fmt.Errorf("panel %q: %w", p.Title, err))
				}
			}
		}
	}
	return errors.Join(errs...)
}

// valuesOf returns the values of a variable as a regular expression, escaped for a string of PromQL.
func (s *Server) valuesOf(ctx context.Context, query string, span apiv1.Range) (string, error) {
	parts := labelValues.FindStringSubmatch(query)
	if parts == nil {
		return "", fmt.Errorf("%s is not label_values(SERIES, LABEL)", query)
	}
	values, _, err := s.api.LabelValues(ctx, parts[2], []string{parts[1]}, span.Start, span.End)
	if err != nil {
		return "", fmt.Errorf("%s: %w", query, err)
	}
	if len(values) == 0 {
		return "", fmt.Errorf("%s gives no data", query)
	}
	var patterns []string
	for _, value := range values {
		patterns = append(patterns, strings.ReplaceAll(regexp.QuoteMeta(string(value)), `\`, `\\`))
	}
	return "(" + strings.Join(patterns, "|") + ")", nil
}

func (s *Server) checkQuery(ctx context.Context, query string, instant bool, span apiv1.Range) error {
	if instant {
		span.Start = span.End
	}
	value, _, err := s.api.QueryRange(ctx, query, span)
	if err != nil {
		return fmt.Errorf("%s: %w", query, err)
	}
	// A query over a range always gives a matrix.
	matrix, _ := value.(model.Matrix)
	for _, series := range matrix {
		for _, point := range series.Values {
			if number := float64(point.Value); !math.IsNaN(number) && !math.IsInf(number, 0) {
				return nil
			}
		}
	}
	return fmt.Errorf("%s gives no data", query)
}
