package v1alpha1

// Redfish switches a host through its BMC's Redfish service.
type Redfish struct {
	// address is the BMC's: a host, host:port, an IPv6 address, an https:// or
	// http:// URL with or without the path to the system, or one of Metal3's
	// redfish:// forms. Without a scheme it is HTTPS.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="!self.matches('^([^/]*//)?[^/]*@')",message="must not hold credentials; put them in the Secret"
	Address string `json:"address,omitempty"`

	// credentialsRef names a Secret with the keys "username" and "password".
	// +required
	CredentialsRef SecretReference `json:"credentialsRef,omitempty,omitzero"`

	// systemID is the last part of the system's path, /redfish/v1/Systems/<id>.
	// It is needed only if the BMC can switch several systems.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	SystemID string `json:"systemID,omitempty"`

	// tls says how the BMC's certificate is checked.
	// +optional
	TLS TLS `json:"tls,omitempty,omitzero"`
}

// IPMI switches a host through its BMC, by IPMI 2.0 over LAN.
type IPMI struct {
	// address is the BMC's: a host, host:port, an IPv6 address, or Metal3's
	// ipmi:// form. The default port is 623.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="!self.contains('@')",message="must not hold credentials; put them in the Secret"
	Address string `json:"address,omitempty"`

	// credentialsRef names a Secret with the keys "username" and "password".
	// +required
	CredentialsRef SecretReference `json:"credentialsRef,omitempty,omitzero"`
}

// HetznerRobot wakes a dedicated server through Hetzner's Robot web service.
type HetznerRobot struct {
	// serverNumber is the server's number in Robot.
	// +required
	// +kubebuilder:validation:Minimum=1
	ServerNumber int64 `json:"serverNumber,omitempty"`

	// credentialsRef names a Secret with the keys "username" and "password" of a
	// web service user.
	// +required
	CredentialsRef SecretReference `json:"credentialsRef,omitempty,omitzero"`

	// address is the URL of the web service, or of a proxy to it. The default is
	// https://robot-ws.your-server.de.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="self.matches('^https?://[^/@]+(/|$)')",message="must be an https:// or http:// URL without credentials"
	Address string `json:"address,omitempty"`

	// tls says how the service's certificate is checked.
	// +optional
	TLS TLS `json:"tls,omitempty,omitzero"`
}
