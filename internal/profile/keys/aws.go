package keys

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
)

// The variables of an AWS credential.
const (
	AWSKeyID  = "AWS_ACCESS_KEY_ID"
	AWSSecret = "AWS_SECRET_ACCESS_KEY"
	AWSToken  = "AWS_SESSION_TOKEN"
)

// renewalMargin is how long before its end a credential is replaced.
const renewalMargin = 2 * time.Minute

// AWS is a place in AWS's shared configuration. An empty Profile lets the environment's credentials come first.
type AWS struct{ Profile, ConfigFile, CredentialsFile string }

// AWSSettings are what a profile says besides its credentials.
type AWSSettings struct {
	Region string
	// BedrockEndpoint is the URL to use in the place of bedrock-runtime's own, if any.
	BedrockEndpoint string
	FIPS            bool
}

// Settings reads the files, and runs and reaches nothing.
func (a AWS) Settings() (AWSSettings, error) {
	ctx := context.Background()
	shared, err := config.LoadSharedConfigProfile(
		ctx,
		cmp.Or(a.Profile, "default"),
		func(o *config.LoadSharedConfigOptions) {
			o.ConfigFiles, o.CredentialsFiles = []string{a.ConfigFile}, []string{a.CredentialsFile}
		},
	)
	if _, absent := errors.AsType[config.SharedConfigProfileNotExistError](err); absent && a.Profile == "" {
		return AWSSettings{}, nil
	}
	endpoint, _, _ := shared.GetServiceBaseEndpoint(ctx, "Bedrock Runtime")
	fips := shared.UseFIPSEndpoint == aws.FIPSEndpointStateEnabled
	return AWSSettings{shared.Region, cmp.Or(endpoint, shared.BaseEndpoint), fips}, err
}

// Source follows AWS's chain: keys, single sign-on, roles, credential_process, and a container's or an instance's role.
func (a AWS) Source(region string) Source {
	options := []func(*config.LoadOptions) error{
		config.WithSharedConfigProfile(a.Profile), config.WithDefaultRegion(cmp.Or(region, "us-east-1")),
		config.WithSharedConfigFiles([]string{a.ConfigFile}),
		config.WithSharedCredentialsFiles([]string{a.CredentialsFile}),
	}
	return cached(func(ctx context.Context) (map[string]string, time.Time, error) {
		options := options
		if os.Getenv("AWS_EC2_METADATA_SERVICE_ENDPOINT") == "" && !madeBy("amazon") {
			options = append(options, config.WithEC2IMDSClientEnableState(imds.ClientDisabled))
		}
		loaded, err := config.LoadDefaultConfig(ctx, options...)
		if err != nil {
			return nil, time.Time{}, err
		}
		found, err := loaded.Credentials.Retrieve(ctx)
		if err != nil && isInstanceRole(loaded) { // the last of the chain
			err = errors.New("none were found; export AWS_PROFILE, or " + AWSKeyID + " and " + AWSSecret)
		}
		// Other programs rewrite the files when a session in them ends.
		expires := time.Now().Add(time.Minute)
		if found.CanExpire {
			expires = found.Expires.Add(-renewalMargin)
		} else if found.SessionToken == "" {
			expires = time.Time{}
		}
		return AWSValues(found.AccessKeyID, found.SecretAccessKey, found.SessionToken), expires, err
	})
}

func isInstanceRole(loaded aws.Config) bool {
	chain, ok := loaded.Credentials.(aws.CredentialProviderSource)
	return ok && len(chain.ProviderSources()) == 1 && chain.ProviderSources()[0] == aws.CredentialSourceIMDS
}

// AWSValues names the parts of a credential.
func AWSValues(keyID, secret, token string) map[string]string {
	return map[string]string{AWSKeyID: keyID, AWSSecret: secret, AWSToken: token}
}

// AWSCommand is a source that runs a program which prints credentials, as credential_process or as STS does.
func AWSCommand(command []string) Source {
	type fields struct {
		KeyID                         string `json:"AccessKeyId"`
		SecretAccessKey, SessionToken string
		Expiration                    time.Time
	}
	return cached(func(ctx context.Context) (map[string]string, time.Time, error) {
		output, err := Output(ctx, command)
		if err != nil {
			return nil, time.Time{}, err
		}
		var printed struct {
			fields
			Credentials fields
		}
		err = json.Unmarshal(output, &printed)
		found := cmp.Or(printed.Credentials, printed.fields)
		if err != nil || found.KeyID == "" || found.SecretAccessKey == "" {
			return nil, time.Time{}, errors.New("it printed no JSON with AccessKeyId and SecretAccessKey")
		}
		expires := cmp.Or(found.Expiration, time.Now().Add(15*time.Minute)).Add(-renewalMargin)
		return AWSValues(found.KeyID, found.SecretAccessKey, found.SessionToken), expires, nil
	})
}
