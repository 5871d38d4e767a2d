package v1alpha1

// TLSVerification says whether a device's certificate is checked.
//
// +kubebuilder:validation:Enum=Required;InsecureSkip
type TLSVerification string

const (
	// TLSVerificationRequired checks the certificate.
	TLSVerificationRequired TLSVerification = "Required"
	// TLSVerificationInsecureSkip hands the credentials to whoever answers.
	TLSVerificationInsecureSkip TLSVerification = "InsecureSkip"
)

// TLSProfile says which protocol versions and ciphers are offered.
//
// +kubebuilder:validation:Enum=Modern;Legacy
type TLSProfile string

const (
	// TLSProfileModern is TLS 1.2 or later, with forward secrecy.
	TLSProfileModern TLSProfile = "Modern"
	// TLSProfileLegacy adds TLS 1.0 and 1.1, and RSA key exchange.
	TLSProfileLegacy TLSProfile = "Legacy"
)

// TLS says how an HTTPS device is trusted. By default its certificate must be
// valid for its address and signed by a public authority.
//
// +kubebuilder:validation:XValidation:rule="(has(self.caBundle) ? 1 : 0) + (has(self.fingerprint) ? 1 : 0) + (has(self.verification) && self.verification == 'InsecureSkip' ? 1 : 0) <= 1",message="takes only one of caBundle, fingerprint and verification: InsecureSkip"
type TLS struct {
	// caBundle holds the certificates of the authorities to trust in place of
	// the public ones, as PEM text or as that text in base64.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=65536
	CABundle string `json:"caBundle,omitempty"`

	// fingerprint is the SHA-256 of the one certificate to trust, whatever its
	// names and dates: 64 hexadecimal digits, with or without colons. The error
	// for an unknown certificate shows it.
	// +optional
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:XValidation:rule="self.matches('^(?i)(sha-?256( fingerprint)?[:=] ?)?([0-9a-f]{2}[: ]?){32}$')",message="must be a SHA-256 fingerprint: 64 hexadecimal digits, with or without colons"
	Fingerprint string `json:"fingerprint,omitempty"`

	// verification is Required (the default), or InsecureSkip to hand the
	// credentials to whoever answers.
	// +optional
	Verification TLSVerification `json:"verification,omitempty"`

	// profile is Modern (the default), or Legacy for an old device that needs
	// TLS 1.0 or 1.1, or RSA key exchange.
	// +optional
	Profile TLSProfile `json:"profile,omitempty"`
}
