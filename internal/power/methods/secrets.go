package methods

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"

	infrav1 "github.com/powerhost-dev/cluster-api-provider-powerhost/api/infrastructure/v1alpha1"
	"github.com/powerhost-dev/cluster-api-provider-powerhost/internal/power"
)

const loginKeys = `the keys "username" and "password"`

var (
	// BMCs commonly block a client after three failures in a minute, and one
	// vendor's turns a good login down now and then.
	deviceLogins = power.LoginPolicy{Pauses: []time.Duration{15 * time.Second, 75 * time.Second}}
	// Robot blocks a client at its third failure.
	robotLogins = power.LoginPolicy{Pauses: []time.Duration{time.Minute}, Serial: true}
)

// secret returns the data of the Secret that a field under spec.power names.
func (s *Set) secret(ref infrav1.SecretReference, field, keys string) (map[string][]byte, error) {
	secret := s.secrets[ref.Name]
	if secret == nil {
		return nil, power.Faultf(infrav1.SecretNotFoundReason,
			"Secret %s, which spec.power.%s names, does not exist in this namespace. Create it with %s.", ref.Name, field, keys)
	}
	return secret.Data, nil
}

func (s *Set) login(ref infrav1.SecretReference, name infrav1.PowerMethod) (power.Login, error) {
	data, err := s.secret(ref, string(name)+".credentialsRef", loginKeys)
	if err != nil {
		return power.Login{}, err
	}
	return power.ParseLogin(ref.Name, data)
}

// lockout returns the one that all hosts share that send this Secret's content
// to this endpoint. The labels are left out, since the provider sets one.
func (s *Set) lockout(name infrav1.PowerMethod, endpoint string, ref infrav1.SecretReference, policy power.LoginPolicy) *power.Lockout {
	secret := s.secrets[ref.Name]
	if secret == nil {
		return nil
	}
	annotations := maps.Clone(secret.Annotations)
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	content := corev1.Secret{Data: secret.Data, StringData: annotations}
	encoded, _ := json.Marshal(content) //nolint:errchkjson // Maps of text always encode, and only the hash is kept.
	return s.around.Lockouts.Of(fmt.Sprintf("%s/%s/%x", name, endpoint, sha256.Sum256(encoded)), policy)
}
