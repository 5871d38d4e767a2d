package v1alpha1

import "k8s.io/apimachinery/pkg/api/resource"

// HTTPDevice is what declared requests switch.
//
// +kubebuilder:validation:Enum=Plug;Machine
type HTTPDevice string

const (
	// DevicePlug switches the host's mains. It can be on while the host is off.
	DevicePlug HTTPDevice = "Plug"
	// DeviceMachine switches the host itself, as a hypervisor or a cloud does.
	DeviceMachine HTTPDevice = "Machine"
)

// HTTPAuthentication is how credentials are sent.
//
// +kubebuilder:validation:Enum=Basic;Digest;Bearer;Placeholders
type HTTPAuthentication string

const (
	// AuthenticationBasic sends the keys "username" and "password".
	AuthenticationBasic HTTPAuthentication = "Basic"
	// AuthenticationDigest proves the keys "username" and "password".
	AuthenticationDigest HTTPAuthentication = "Digest"
	// AuthenticationBearer sends the key "token".
	AuthenticationBearer HTTPAuthentication = "Bearer"
	// AuthenticationPlaceholders sends credentials only where a request names them.
	AuthenticationPlaceholders HTTPAuthentication = "Placeholders"
)

// HTTP switches a host by declared requests.
//
// +kubebuilder:validation:XValidation:rule="has(self.authentication) == has(self.credentialsRef)",message="authentication and credentialsRef go together"
// +kubebuilder:validation:XValidation:rule="self.device != 'Plug' || has(self.powerOff)",fieldPath=".powerOff",reason="FieldValueRequired",message="a Plug must be switched off before it can start its host"
// +kubebuilder:validation:XValidation:rule="!has(self.watts) || !has(self.watts.offBelow) || self.device == 'Plug'",fieldPath=".watts.offBelow",message="is only for a Plug"
type HTTP struct {
	// device is what the requests switch. Plug: the host's mains; the host must
	// start when power returns. Machine: the host itself, as a hypervisor or a
	// cloud does.
	// +required
	Device HTTPDevice `json:"device,omitempty"`

	// authentication is how the Secret is sent. Basic and Digest use its keys
	// "username" and "password", and Bearer its key "token". Placeholders puts
	// them only where a URL's query or a header has $(username), $(password) or
	// $(token).
	// +optional
	Authentication HTTPAuthentication `json:"authentication,omitempty"`

	// credentialsRef names the Secret.
	// +optional
	CredentialsRef SecretReference `json:"credentialsRef,omitempty,omitzero"`

	// tls says how the device's certificate is checked.
	// +optional
	TLS TLS `json:"tls,omitempty,omitzero"`

	// powerOn switches the device on. It is repeated, so it must not toggle.
	// +required
	PowerOn HTTPRequest `json:"powerOn,omitempty,omitzero"`

	// shutdown asks the host's operating system to shut down cleanly.
	// +optional
	Shutdown *HTTPRequest `json:"shutdown,omitempty"`

	// powerOff cuts the power at once. A Plug is sent it when its host is known
	// to be down. Otherwise it is sent only as forceOff allows.
	// +optional
	PowerOff *HTTPRequest `json:"powerOff,omitempty"`

	// state reads whether the device is on.
	// +optional
	State *HTTPState `json:"state,omitempty"`

	// watts reads what the host draws.
	// +optional
	Watts *HTTPWatts `json:"watts,omitempty"`
}

// HTTPRequest is one request. Any status from 200 to 299 is success.
type HTTPRequest struct {
	// url is the whole http:// or https:// URL.
	// +required
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self.matches('^(?i)https?://[^/?#@]+([/?]|$)')",message="must be an http:// or https:// URL without user:password@; put those in the Secret"
	URL string `json:"url,omitempty"`

	// method is GET, POST, PUT or PATCH. The default is POST with a body, and GET without.
	// +optional
	// +kubebuilder:validation:Enum=GET;POST;PUT;PATCH
	Method string `json:"method,omitempty"`

	// headers are added to the request.
	// +optional
	// +kubebuilder:validation:MaxProperties=16
	Headers map[string]string `json:"headers,omitempty"`

	// body is sent as it is. Its Content-Type is application/json unless headers name another.
	// +optional
	// +kubebuilder:validation:MaxLength=8192
	Body string `json:"body,omitempty"`
}

// HTTPReading is a request, and the place of one value in its answer.
type HTTPReading struct {
	HTTPRequest `json:",inline"`

	// jsonPath finds the value in a JSON answer, in kubectl's syntax: .data.status.
	// Without it, the value is the whole body.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	JSONPath string `json:"jsonPath,omitempty"`
}

// HTTPState reads whether a device is on. A value in none of its lists is unreadable.
type HTTPState struct {
	HTTPReading `json:",inline"`

	// onValues are the values that mean on, in any case. The default is true, on, 1 and running.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=64
	OnValues []string `json:"onValues,omitempty"`

	// offValues are the values that mean off. The default is false, off, 0 and stopped.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=64
	OffValues []string `json:"offValues,omitempty"`

	// changingValues are the values that mean starting or stopping. The default is changing.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=64
	ChangingValues []string `json:"changingValues,omitempty"`
}

// HTTPWatts reads what a host draws.
type HTTPWatts struct {
	HTTPReading `json:",inline"`

	// offBelow is a draw, in watts, between that of the host when it is off and
	// when it idles. With it, a Plug's meter tells whether the host runs, and the
	// Plug is cut as soon as the host is down.
	// +optional
	OffBelow *resource.Quantity `json:"offBelow,omitempty"`
}
