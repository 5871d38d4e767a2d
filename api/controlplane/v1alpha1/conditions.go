package v1alpha1

// Reasons of an AdoptedControlPlane whose Available condition is false.
const (
	// WaitingForOwnerReason is a control plane that no Cluster refers to yet.
	WaitingForOwnerReason = "WaitingForOwner"
	// NamespaceNotAllowedReason is source Local in a namespace without AdoptLocalClusterLabel.
	NamespaceNotAllowedReason = "NamespaceNotAllowed"
	// TokenRequestFailedReason is a token for the local cluster that could not be had.
	TokenRequestFailedReason = "TokenRequestFailed"
	// SecretNotFoundReason is a kubeconfigRef to a Secret that does not exist.
	SecretNotFoundReason = "SecretNotFound"
	// KubeconfigInvalidReason is a kubeconfig that is missing, unreadable or not self-contained.
	KubeconfigInvalidReason = "KubeconfigInvalid"
	// KubeconfigConflictReason is a kubeconfig Secret that belongs to someone else.
	KubeconfigConflictReason = "KubeconfigConflict"
	// ClusterUnreachableReason is an API server that does not answer or turns the credential down.
	ClusterUnreachableReason = "ClusterUnreachable"
	// WrongClusterReason is a source that leads to another cluster than the adopted one.
	WrongClusterReason = "WrongCluster"
)
