// Package kubeconfig reads a kubeconfig that comes from a Secret.
package kubeconfig

import (
	"cmp"
	"errors"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// SelfContained returns the current context of a kubeconfig, if that needs
// nothing outside it. Anything else would run programs or read files as whoever
// uses it. The errors quote nothing, since any part may be a secret.
func SelfContained(data []byte) (*clientcmdapi.Config, error) {
	config, err := clientcmd.Load(data)
	if err != nil {
		return nil, errors.New("is not valid YAML of kind Config; check that it was not encoded twice")
	}
	if config.CurrentContext == "" && len(config.Contexts) == 1 {
		for config.CurrentContext = range config.Contexts {
			break
		}
	}
	if err := clientcmdapi.MinifyConfig(config); err != nil {
		return nil, errors.New("has no current context with a cluster and a user; make one with kubectl config view --minify --flatten")
	}
	context := config.Contexts[config.CurrentContext]
	cluster, user := config.Clusters[context.Cluster], config.AuthInfos[context.AuthInfo]
	switch {
	case cluster == nil || user == nil:
		return nil, errors.New("has a current context without a cluster or a user")
	case user.Exec != nil || user.AuthProvider != nil:
		return nil, errors.New("uses an exec plugin or auth provider, which Cluster API refuses; use a client certificate or the token of a ServiceAccount")
	case cmp.Or(cluster.CertificateAuthority, user.ClientCertificate, user.ClientKey, user.TokenFile) != "":
		return nil, errors.New("refers to files; embed them with kubectl config view --minify --flatten")
	}
	return config, nil
}
