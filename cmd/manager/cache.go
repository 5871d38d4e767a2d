package main

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/fields"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func cacheOptions(namespace string) cache.Options {
	options := cache.Options{
		DefaultTransform: cache.TransformStripManagedFields(),
		// Only the metadata of Secrets is cached, to learn when they change.
		ByObject: map[client.Object]cache.ByObject{&corev1.Secret{}: {Field: possibleCredentials(), Transform: slimSecret}},
	}
	if namespace != "" {
		options.DefaultNamespaces = map[string]cache.Config{namespace: {}}
	}
	return options
}

// possibleCredentials leaves out the types that most Secrets of a cluster have, and none that the provider reads.
func possibleCredentials() fields.Selector {
	var terms []fields.Selector
	for _, other := range []corev1.SecretType{
		corev1.SecretTypeDockercfg, corev1.SecretTypeDockerConfigJson, corev1.SecretTypeBootstrapToken, "helm.sh/release.v1",
	} {
		terms = append(terms, fields.OneTermNotEqualSelector("type", string(other)))
	}
	return fields.AndSelectors(terms...)
}

// slimSecret drops the annotations, since one of kubectl's can hold a copy of the data.
func slimSecret(object any) (any, error) {
	if secret, err := meta.Accessor(object); err == nil {
		secret.SetAnnotations(nil)
		secret.SetManagedFields(nil)
	}
	return object, nil
}
