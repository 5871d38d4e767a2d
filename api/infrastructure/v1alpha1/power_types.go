package v1alpha1

// PowerMethods lists the ways to switch a host.
//
// +kubebuilder:validation:XValidation:rule="has(self.wakeOnLAN)",fieldPath=".wakeOnLAN",reason="FieldValueRequired",message="the host needs a way to wake"
// +kubebuilder:validation:XValidation:rule="has(self.ssh)",fieldPath=".ssh",reason="FieldValueRequired",message="the host needs a way to sleep"
type PowerMethods struct {
	// wakeOnLAN wakes the host with a magic packet.
	// +optional
	WakeOnLAN *WakeOnLAN `json:"wakeOnLAN,omitempty"`

	// ssh logs in to the host, arms Wake-on-LAN and shuts the host down.
	// +optional
	SSH *SSH `json:"ssh,omitempty"`
}

// WakeOnLAN wakes a host with a magic packet.
type WakeOnLAN struct {
	// macAddress is the address of the network card that listens while the host
	// is off, in either case: 00:11:22:aa:bb:cc, 00-11-22-aa-bb-cc,
	// 0011.22aa.bbcc or 001122aabbcc. Quote it in YAML.
	// +required
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule="self.matches('^(?i)([0-9a-f]{2}(:[0-9a-f]{2}){5}|[0-9a-f]{2}(-[0-9a-f]{2}){5}|[0-9a-f]{4}([.][0-9a-f]{4}){2}|[0-9a-f]{12})$')",message="must be a MAC address of six bytes, such as 00:11:22:aa:bb:cc, 00-11-22-AA-BB-CC, 0011.22aa.bbcc or 001122aabbcc"
	MACAddress string `json:"macAddress,omitempty"`

	// broadcastAddress is the IP address that the packet is sent to. It defaults
	// to the broadcast address of the manager's own subnet that holds the host's
	// address.
	// +optional
	// +kubebuilder:validation:MaxLength=45
	// +kubebuilder:validation:XValidation:rule="isIP(self)",message="must be an IP address, without a port or prefix length"
	BroadcastAddress string `json:"broadcastAddress,omitempty"`

	// port is the UDP port that the packet is sent to. The default is 9.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port,omitempty"`

	// interface is the manager's network interface that the packet leaves from.
	// It defaults to the one on the host's subnet.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=15
	// +kubebuilder:validation:Pattern=`^[^/\s]+$`
	Interface string `json:"interface,omitempty"`

	// secureOnRef names a Secret whose key "password" holds the card's SecureOn
	// password: 4 or 6 bytes in hexadecimal.
	// +optional
	SecureOnRef SecretReference `json:"secureOnRef,omitempty,omitzero"`
}

// SSH shuts a host down over SSH.
type SSH struct {
	// port is the TCP port of the host's SSH server. The default is 22.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	Port int32 `json:"port,omitempty"`

	// credentialsRef names a Secret with the keys "username", and
	// "ssh-privatekey" or "password". A user other than root needs sudo without
	// a password.
	// +required
	CredentialsRef SecretReference `json:"credentialsRef,omitempty,omitzero"`

	// hostKey is the host's public key, as in /etc/ssh/ssh_host_ed25519_key.pub
	// or the output of ssh-keyscan. Without it, the key that the host shows at
	// the first login is remembered and required from then on.
	// +optional
	// +kubebuilder:validation:MaxLength=8192
	// +kubebuilder:validation:XValidation:rule="self.matches('(ssh|ecdsa)-[-a-z0-9@.]+[ \\t]+AAAA')",message="must be a public key such as 'ssh-ed25519 AAAA...', not a fingerprint"
	HostKey string `json:"hostKey,omitempty"`
}

// SecretReference names a Secret in the same namespace.
type SecretReference struct {
	// name is the name of the Secret.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name,omitempty"`
}
