package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Join says that a host has an operating system and Kubernetes packages but no
// membership, and that the provider may join and reset it.
type Join struct {
	// resetCommand takes the host out of its cluster. It is run by sh, as root.
	// The default undoes a join by kubeadm, k3s, RKE2 or k0s.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=16384
	ResetCommand string `json:"resetCommand,omitempty"`

	// timeoutSeconds is how long a join, or a reset, may take. The default is 900.
	// +optional
	// +kubebuilder:validation:Minimum=1
	TimeoutSeconds int32 `json:"timeoutSeconds,omitempty"`
}

// Bootstrap stands for what a Machine wants its host to have been joined with.
type Bootstrap struct {
	// configuration is a hash of the bootstrap data without its tokens.
	// +required
	// +kubebuilder:validation:MaxLength=128
	Configuration string `json:"configuration,omitempty"`

	// version is the Machine's Kubernetes version.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Version string `json:"version,omitempty"`

	// controlPlane is set for a Machine of the control plane.
	// +optional
	ControlPlane bool `json:"controlPlane,omitempty"`
}

// JoinStage is how far a membership has come.
//
// +kubebuilder:validation:Enum=Joining;Joined;Spoiled;Resetting;Reset
type JoinStage string

const (
	// JoinRunning has the bootstrap data running on the host.
	JoinRunning JoinStage = "Joining"
	// JoinDone is a member of its cluster.
	JoinDone JoinStage = "Joined"
	// JoinSpoiled must be reset: its join failed, or its etcd member is gone.
	JoinSpoiled JoinStage = "Spoiled"
	// JoinResetting has the reset command running on the host.
	JoinResetting JoinStage = "Resetting"
	// JoinReset has only its Node left.
	JoinReset JoinStage = "Reset"
)

// Membership is a join by the provider, from its start to the end of its reset.
type Membership struct {
	// clusterName is the Cluster that was joined.
	// +required
	// +kubebuilder:validation:MaxLength=63
	ClusterName string `json:"clusterName,omitempty"`

	// clusterUID is the UID of its kube-system namespace, which tells it from a
	// later Cluster of the same name.
	// +optional
	ClusterUID types.UID `json:"clusterUID,omitempty"`

	// clusterDeleted says that the Cluster was seen being deleted. One that is
	// merely missing may be on its way, by clusterctl move or from a backup.
	// +optional
	ClusterDeleted bool `json:"clusterDeleted,omitempty"`

	// machineName is the Machine whose bootstrap data was run.
	// +required
	// +kubebuilder:validation:MaxLength=253
	MachineName string `json:"machineName,omitempty"`

	// bootstrap is what the host was joined with.
	// +required
	Bootstrap Bootstrap `json:"bootstrap,omitempty,omitzero"`

	// stage is Joining, Joined, Spoiled, Resetting or Reset.
	// +required
	Stage JoinStage `json:"stage,omitempty"`

	// since is when it reached its stage. It also names the run of that stage on
	// the host, which is how that is never started twice.
	// +required
	Since metav1.MicroTime `json:"since,omitempty,omitzero"`

	// expired is set when the kubelet stays away and its certificate has run out.
	// +optional
	Expired bool `json:"expired,omitempty"`

	// registration is what the Node had from the bootstrap data. Unlike what
	// people put there, it does not outlive the membership.
	// +optional
	Registration *Registration `json:"registration,omitempty"`
}

// Registration is what a kubelet registered its Node with.
type Registration struct {
	// labels are those that the kubelet or its installer set.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// taints are those that the Node had when it was first seen.
	// +optional
	// +listType=atomic
	Taints []corev1.Taint `json:"taints,omitempty"`
}

// Vacancy says that a host is in no cluster, and runs only because the provider
// woke it or has just reset it. It may be put to sleep without a kubelet.
type Vacancy struct {
	// bootID is the boot of which that is known. Until it is, the host stays awake.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	BootID string `json:"bootID,omitempty"`
}

// KubeletStatus is what is remembered of a host's kubelet.
type KubeletStatus struct {
	// version is the version that it last reported.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	Version string `json:"version,omitempty"`

	// certificateExpiry is when its client certificate runs out, as last read
	// over SSH. It is absent where that cannot be read.
	// +optional
	CertificateExpiry metav1.Time `json:"certificateExpiry,omitempty,omitzero"`

	// hung says that the kubelet died on a host with power, which forceOff lets the provider switch off.
	// +optional
	Hung bool `json:"hung,omitempty"`
}
