package lab

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// Files in the state directory. The first two have the names that webhook servers expect.
const (
	servingCertFile       = "tls.crt"
	servingKeyFile        = "tls.key"
	serviceAccountKeyFile = "service-accounts.key"
	tokenFile             = "tokens.csv"
)

// Nothing renews the managers' tokens, so they must outlast a demo that is left running.
const tokenLifetime = 365 * 24 * time.Hour

// staticTokens authenticate those who have no ServiceAccount.
type staticTokens struct {
	admin, controllerManager, scheduler string
}

// writeCredentials makes the keys and tokens that the control plane starts with.
func (l *Lab) writeCredentials() (staticTokens, error) {
	servingCert, servingKey, err := cert.GenerateSelfSignedCertKey("localhost", []net.IP{net.ParseIP(loopback)}, nil)
	if err != nil {
		return staticTokens{}, err
	}
	l.servingCert = servingCert
	serviceAccountKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return staticTokens{}, err
	}
	tokens := staticTokens{admin: rand.Text(), controllerManager: rand.Text(), scheduler: rand.Text()}
	users := tokens.admin + ",admin,admin,system:masters\n" +
		tokens.controllerManager + ",system:kube-controller-manager,kube-controller-manager\n" +
		tokens.scheduler + ",system:kube-scheduler,kube-scheduler\n"

	return tokens, errors.Join(
		os.WriteFile(l.statePath(servingCertFile), servingCert, 0o600),
		os.WriteFile(l.statePath(servingKeyFile), servingKey, 0o600),
		os.WriteFile(l.statePath(serviceAccountKeyFile), serviceAccountKey, 0o600),
		os.WriteFile(l.statePath(tokenFile), []byte(users), 0o600),
	)
}

// writeKubeconfig returns the path of a new kubeconfig.
func (l *Lab) writeKubeconfig(user, token string) (string, error) {
	data, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"lab": {Server: l.Config.Host, CertificateAuthorityData: l.servingCert}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{user: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{"lab": {Cluster: "lab", AuthInfo: user}},
		CurrentContext: "lab",
	})
	if err != nil {
		return "", err
	}
	file, err := os.CreateTemp(l.statePath(), user+"-*.kubeconfig")
	if err != nil {
		return "", err
	}
	_, err = file.Write(data)
	return file.Name(), errors.Join(err, file.Close())
}

// serviceAccountKubeconfig returns the path of a kubeconfig with just a ServiceAccount's rights.
func (l *Lab) serviceAccountKubeconfig(ctx context.Context, namespace, name string) (string, error) {
	request := &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(tokenLifetime.Seconds()))},
	}
	response, err := l.client.CoreV1().ServiceAccounts(namespace).CreateToken(ctx, name, request, metav1.CreateOptions{})
	if err != nil {
		return "", fmt.Errorf("requesting a token of %s/%s: %w", namespace, name, err)
	}
	return l.writeKubeconfig(name, response.Status.Token)
}
