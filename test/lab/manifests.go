package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// render builds a kustomization, less what the lab stands in for: it runs the managers itself,
// and issues the certificates that cert-manager would.
func (l *Lab) render(ctx context.Context, dir string) ([]*unstructured.Unstructured, error) {
	rendered, err := l.Kubectl(ctx, "", "kustomize", dir)
	if err != nil {
		return nil, err
	}
	var objects []*unstructured.Unstructured
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(rendered))
	for {
		object := &unstructured.Unstructured{}
		err := decoder.Decode(object)
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err != nil {
			return nil, fmt.Errorf("reading the manifests of %s: %w", dir, err)
		}
		if kind := object.GroupVersionKind(); kind.Kind != "Deployment" && kind.Group != "cert-manager.io" {
			objects = append(objects, object)
		}
	}
}

// install creates objects and waits until the CRDs among them are served.
func (l *Lab) install(ctx context.Context, objects []*unstructured.Unstructured) error {
	var manifests strings.Builder
	encoder := json.NewEncoder(&manifests)
	for _, object := range objects {
		if err := encoder.Encode(object); err != nil {
			return err
		}
	}
	// Not apply, whose annotation is too small for Cluster API's largest CRDs.
	if _, err := l.Kubectl(ctx, manifests.String(), "create", "--filename=-"); err != nil {
		return err
	}
	for _, object := range objects {
		if object.GetKind() == "CustomResourceDefinition" {
			if err := await(ctx, l.serves(object.GetName())); err != nil {
				return err
			}
		}
	}
	return nil
}

// serves probes discovery, which clients go by and which lags behind a CRD's Established condition.
func (l *Lab) serves(crd string) probe {
	resource, group, _ := strings.Cut(crd, ".")
	return func(context.Context) error {
		_, lists, err := l.client.Discovery().ServerGroupsAndResources()
		if err != nil {
			return err
		}
		for _, list := range lists {
			for _, served := range list.APIResources {
				if served.Name == resource && strings.HasPrefix(list.GroupVersion, group+"/") {
					return nil
				}
			}
		}
		return fmt.Errorf("%s is not served", crd)
	}
}
