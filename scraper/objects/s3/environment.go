package s3

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// An environment looks up the AWS_ variables.
type environment func(name string) string

func (env environment) region() string { return cmp.Or(env("AWS_REGION"), env("AWS_DEFAULT_REGION")) }

func (env environment) client() (*minio.Client, error) {
	endpoint, err := url.Parse(cmp.Or(env("AWS_ENDPOINT_URL_S3"), env("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com"))
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || endpoint.Host == "" ||
		strings.Trim(endpoint.Path, "/") != "" {
		return nil, errors.New("AWS_ENDPOINT_URL must be a server's URL with no path, such as https://s3.example:9000")
	}
	provider, err := env.provider()
	if err != nil {
		return nil, err
	}
	secure := endpoint.Scheme == "https"
	transport, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, err
	}
	if bundle := env("AWS_CA_BUNDLE"); secure && bundle != "" {
		transport.TLSClientConfig.RootCAs = x509.NewCertPool()
		if pem, _ := os.ReadFile(bundle); !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("AWS_CA_BUNDLE: no certificate can be read from %s", bundle)
		}
	}
	return minio.New(endpoint.Host, &minio.Options{
		Creds: credentials.New(provider), Secure: secure, Region: env.region(), Transport: transport,
	})
}

// provider returns the first source of credentials that the environment names. It never falls back on a machine's
// metadata service: that would lend the machine's role to a crawl that was merely started without its keys.
func (env environment) provider() (credentials.Provider, error) {
	keys := credentials.Value{
		AccessKeyID: env("AWS_ACCESS_KEY_ID"), SecretAccessKey: env("AWS_SECRET_ACCESS_KEY"),
		SessionToken: env("AWS_SESSION_TOKEN"), SignerType: credentials.SignatureV4,
	}
	role := &credentials.IAM{Region: env.region()}
	file, profile := env.credentialsFile(), env("AWS_PROFILE")
	switch {
	case keys.AccessKeyID != "" && keys.SecretAccessKey != "":
		return &credentials.Static{Value: keys}, nil
	case keys.AccessKeyID != "" || keys.SecretAccessKey != "":
		return nil, errors.New("set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	case profile != "":
	case env("AWS_WEB_IDENTITY_TOKEN_FILE") != "":
		role.EKSIdentity.TokenFile, role.EKSIdentity.RoleARN = env("AWS_WEB_IDENTITY_TOKEN_FILE"), env("AWS_ROLE_ARN")
		role.Endpoint = env("AWS_ENDPOINT_URL_STS")
		return role, nil
	case env("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") != "":
		role.Container.CredentialsRelativeURI = env("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI")
		return role, nil
	case env("AWS_CONTAINER_CREDENTIALS_FULL_URI") != "":
		role.Container.CredentialsFullURI = env("AWS_CONTAINER_CREDENTIALS_FULL_URI")
		return role, nil
	case env("AWS_EC2_METADATA_SERVICE_ENDPOINT") != "":
		role.Endpoint = env("AWS_EC2_METADATA_SERVICE_ENDPOINT")
		return role, nil
	}
	if _, err := os.Stat(file); err != nil {
		return nil, errors.New("no credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, write ~/.aws/credentials, " +
			"or for an EC2 machine's role set AWS_EC2_METADATA_SERVICE_ENDPOINT")
	}
	return &credentials.FileAWSCredentials{Filename: file, Profile: cmp.Or(profile, "default")}, nil
}

func (env environment) credentialsFile() string {
	file := env("AWS_SHARED_CREDENTIALS_FILE")
	if home := cmp.Or(env("HOME"), env("USERPROFILE")); file == "" && home != "" {
		return filepath.Join(home, ".aws", "credentials")
	}
	return file
}
