package v1alpha1

// PowerMethod names a field of PowerMethods.
//
// +kubebuilder:validation:Enum=redfish;ipmi;hetznerRobot;http;wakeOnLAN;ssh;nodePod;job
type PowerMethod string

// The power methods.
const (
	MethodRedfish      PowerMethod = "redfish"
	MethodIPMI         PowerMethod = "ipmi"
	MethodHetznerRobot PowerMethod = "hetznerRobot"
	MethodHTTP         PowerMethod = "http"
	MethodWakeOnLAN    PowerMethod = "wakeOnLAN"
	MethodSSH          PowerMethod = "ssh"
	MethodNodePod      PowerMethod = "nodePod"
	MethodJob          PowerMethod = "job"
)

// ForceOffPolicy says whether power may be cut without a clean shutdown.
//
// +kubebuilder:validation:Enum=Never;AfterTimeout
type ForceOffPolicy string

const (
	// ForceOffNever leaves a host on that does not shut down.
	ForceOffNever ForceOffPolicy = "Never"
	// ForceOffAfterTimeout cuts the power of a drained host that is still on after shutdownSeconds.
	ForceOffAfterTimeout ForceOffPolicy = "AfterTimeout"
)

// PowerMethods lists the ways to switch a host.
//
// +kubebuilder:validation:XValidation:rule="has(self.wakeOnLAN) || has(self.redfish) || has(self.ipmi) || has(self.hetznerRobot) || has(self.http) || (has(self.job) && (!has(self.job.actions) || 'Wake' in self.job.actions))",message="the host needs a way to wake: wakeOnLAN, redfish, ipmi, hetznerRobot, http or job"
// +kubebuilder:validation:XValidation:rule="has(self.ssh) || has(self.nodePod) || has(self.redfish) || has(self.ipmi) || (has(self.http) && has(self.http.shutdown)) || (has(self.job) && (!has(self.job.actions) || 'Sleep' in self.job.actions))",message="the host needs a way to sleep: ssh, nodePod, redfish, ipmi, http.shutdown or job"
// +kubebuilder:validation:XValidation:rule="!has(self.forceOff) || self.forceOff == 'Never' || has(self.redfish) || has(self.ipmi) || (has(self.http) && has(self.http.powerOff))",fieldPath=".forceOff",message="needs a method that can cut power: redfish, ipmi or http.powerOff"
type PowerMethods struct {
	// redfish switches and observes the host through its BMC's Redfish service.
	// +optional
	Redfish *Redfish `json:"redfish,omitempty"`

	// ipmi switches and observes the host through its BMC, by IPMI 2.0 over LAN.
	// +optional
	IPMI *IPMI `json:"ipmi,omitempty"`

	// hetznerRobot wakes and observes a dedicated server at Hetzner.
	// +optional
	HetznerRobot *HetznerRobot `json:"hetznerRobot,omitempty"`

	// http switches the host by the requests that you declare: to a smart plug,
	// a hypervisor or a cloud.
	// +optional
	HTTP *HTTP `json:"http,omitempty"`

	// wakeOnLAN wakes the host with a magic packet.
	// +optional
	WakeOnLAN *WakeOnLAN `json:"wakeOnLAN,omitempty"`

	// ssh logs in to the host, arms Wake-on-LAN and puts the host to sleep.
	// +optional
	SSH *SSH `json:"ssh,omitempty"`

	// nodePod does what ssh does, through a privileged pod on the host's Node.
	// It has no settings: write "nodePod: {}".
	// +optional
	NodePod *NodePod `json:"nodePod,omitempty"`

	// job switches the host by running a pod of your own.
	// +optional
	Job *Job `json:"job,omitempty"`

	// forceOff says whether power may be cut without a clean shutdown.
	// Never (the default): a host that does not shut down stays on.
	// AfterTimeout: it is cut when a drained host is still on after
	// shutdownSeconds, also one whose kubelet died while it had a Machine.
	// +optional
	ForceOff ForceOffPolicy `json:"forceOff,omitempty"`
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

	// relay has a Node on the host's LAN send the packet, in place of the manager.
	// broadcastAddress and interface are then that Node's.
	// +optional
	Relay *WakeOnLANRelay `json:"relay,omitempty"`
}

// WakeOnLANRelay says which Nodes can reach a host with a broadcast.
type WakeOnLANRelay struct {
	// nodeSelector holds labels of the Nodes on the host's LAN. The last of them
	// that is awake is never put to sleep.
	// +required
	// +kubebuilder:validation:MinProperties=1
	// +kubebuilder:validation:MaxProperties=32
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`
}

// SSH puts a host to sleep over SSH.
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

// NodePod puts a host to sleep through a pod on its Node.
type NodePod struct{}

// JobAction is something that a job does to a host.
//
// +kubebuilder:validation:Enum=Wake;Sleep
type JobAction string

const (
	// JobWake starts the host. It must do nothing to one that runs.
	JobWake JobAction = "Wake"
	// JobSleep puts the host to sleep cleanly.
	JobSleep JobAction = "Sleep"
)

// Job switches a host by running a pod in the host's namespace.
type Job struct {
	// podTemplateRef names a PodTemplate in the host's namespace. Its containers
	// find the host and the action in POWERHOST_* environment variables.
	// +required
	PodTemplateRef PodTemplateReference `json:"podTemplateRef,omitempty,omitzero"`

	// actions are what the pod can do: Wake, Sleep or, by default, both.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=2
	Actions []JobAction `json:"actions,omitempty"`

	// timeoutSeconds is how long the pod may take, from its creation to its end.
	// The default is 120.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=3600
	TimeoutSeconds int32 `json:"timeoutSeconds,omitempty"`
}

// PodTemplateReference names a PodTemplate in the same namespace.
type PodTemplateReference struct {
	// name is the name of the PodTemplate.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name,omitempty"`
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
