package profile

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/sandpit-project/sandpit/internal/policy"
	"github.com/sandpit-project/sandpit/internal/profile/keys"
)

const (
	awsSecret    = keys.AWSSecret
	bedrockToken = "AWS_BEARER_TOKEN_BEDROCK"
	// googleFile is where Google's libraries look for credentials, under the home.
	googleFile = ".config/gcloud/application_default_credentials.json"
)

// awsAccount is the user's set-up for AWS, as one agent reads it.
type awsAccount struct {
	keys.AWS
	keys.AWSSettings
	profile, region setting
	// source, if set, takes the place of AWS's chain.
	source keys.Source
}

func (r *resolver) awsAccount(profile, region setting) awsAccount {
	file := func(variable, usual string) string {
		s := r.get(variable)
		path := r.path(cmp.Or(s.value, usual))
		if s.isSet() && (s.suspect || r.isSuspect(path)) {
			r.refuse("%s can make AWS's libraries run a command on the host, and a clone or an agent may have "+
				"written it; keep that file outside the project, and name it in your shell", s)
		}
		return path
	}
	a := awsAccount{profile: profile.or(r.get("AWS_PROFILE"))}
	a.AWS = keys.AWS{
		Profile:         a.profile.value,
		ConfigFile:      file("AWS_CONFIG_FILE", "~/.aws/config"),
		CredentialsFile: file("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"),
	}
	if r.Home != "" {
		var err error
		if a.AWSSettings, err = a.Settings(); err != nil && !r.get(keys.AWSKeyID).isSet() && !r.has(bedrockToken) {
			r.refuse("read AWS's configuration: %w", err)
		}
	}
	shared := setting{name: "the region of your AWS profile", value: a.Region}
	a.region = region.or(r.get("AWS_REGION")).or(r.get("AWS_DEFAULT_REGION")).or(shared)
	a.FIPS = a.FIPS || r.get("AWS_USE_FIPS_ENDPOINT").isOn()
	return a
}

// inRegion returns the region, or AWS's usual one, and tells the agent, which can't see AWS's files.
func (r *resolver) inRegion(a awsAccount, why setting) setting {
	region := a.region.or(why.as("us-east-1"))
	r.set("AWS_REGION", region.value)
	r.set("AWS_EC2_METADATA_DISABLED", "true")
	if a.FIPS {
		r.set("AWS_USE_FIPS_ENDPOINT", "true")
	}
	return region
}

func (a awsAccount) host(service string) string {
	if a.FIPS {
		service += "-fips"
	}
	return service + ".*.amazonaws.com"
}

// addAWSKeys has the gateway sign for the agent. SDKs differ in whether a profile beats keys in variables.
func (r *resolver) addAWSKeys(a awsAccount, profileWins bool, to ...endpoint) {
	names := []string{keys.AWSKeyID, keys.AWSSecret, keys.AWSToken}
	declared := r.Policy.Secrets[awsSecret]
	inVariables := r.get(keys.AWSSecret).isSet() && (!profileWins || !a.profile.isSet()) ||
		r.get(keys.AWSSecret).inPolicy
	switch {
	case a.source == nil && inVariables, declared.File != "", declared.Command != nil:
		r.addVariables(to, names...)
	case len(to) > 0 && to[0].isRehearsed(r.Policy):
		r.addKey(key{variable: keys.AWSKeyID, to: to})
		r.addKey(key{variable: keys.AWSSecret, to: to})
	case r.Home == "":
		r.refuse("AWS credentials are needed; give %s and %s", keys.AWSKeyID, keys.AWSSecret)
	default:
		if a.source == nil {
			a.source = a.Source(a.region.value)
		}
		for _, name := range names {
			from := setting{name: "AWS credentials", file: a.profile.file, suspect: a.profile.suspect}
			r.addKey(key{setting: from, variable: policy.EnvName(name), source: a.source, to: to})
		}
	}
}

// resolveAWSSecret completes a policy's own AWS_SECRET_ACCESS_KEY with the rest of the credential. If the
// shell doesn't have it, it comes from AWS's chain.
func resolveAWSSecret(r *resolver) func(*home) {
	declared := r.Policy.Secrets[awsSecret]
	var source keys.Source
	if declared.File == "" && declared.Command == nil && !r.get(awsSecret).isSet() {
		a := r.awsAccount(setting{}, setting{})
		source = a.Source(a.region.value)
		r.variables["AWS_REGION"] = a.region
	}
	r.carry("AWS_REGION", "AWS_DEFAULT_REGION")
	if region := r.get("AWS_REGION").or(r.get("AWS_DEFAULT_REGION")); region.isSet() {
		r.set("AWS_REGION", region.value) // some SDKs read one, and some the other
		r.set("AWS_DEFAULT_REGION", region.value)
	}
	r.set("AWS_EC2_METADATA_DISABLED", "true")
	for _, name := range []string{keys.AWSKeyID, keys.AWSSecret, keys.AWSToken} {
		if s := r.get(name); !s.inPolicy {
			if source != nil {
				s = setting{name: "AWS credentials"}
			}
			r.keys = append(r.keys, key{setting: s, variable: policy.EnvName(name), source: source,
				hosts: declared.Hosts, spare: declared.Optional})
		}
	}
	return nil
}

func (r *resolver) vertex(location setting) endpoint {
	switch location.value {
	case "global":
		e := r.site("aiplatform.googleapis.com")
		e.why = location
		return e
	case "us", "eu":
		return r.cloud("aiplatform.*.rep.googleapis.com", location)
	}
	return r.cloud("*-aiplatform.googleapis.com", location)
}

// googleCredentials returns the file of Application Default Credentials, with no text if there is none.
func (r *resolver) googleCredentials() (source, setting) {
	named := r.get("GOOGLE_APPLICATION_CREDENTIALS")
	path := r.path(named.value)
	if folder := r.get("CLOUDSDK_CONFIG"); !named.isSet() {
		named, path = folder, filepath.Join(r.path(cmp.Or(folder.value, "~/.config/gcloud")), filepath.Base(googleFile))
	}
	// A service account's key in the project is common, and doesn't choose a host.
	wary := r.wary
	r.wary = false
	defer func() { r.wary = wary }()
	return r.read(path), named
}

// addGoogleKey keeps Application Default Credentials outside, and returns the project that they name.
func (r *resolver) addGoogleKey(why setting, to ...endpoint) (project string) {
	f, named := r.googleCredentials()
	if named.inPolicy && named.isSet() || to[0].host == "" {
		r.reachWithAnyAccount(append(to, r.site(keys.GoogleTokenHost)))
		return ""
	}
	var account keys.Google
	var err error
	k := key{
		setting:  setting{name: "Google credentials", suspect: named.suspect, file: named.file},
		variable: keys.GoogleToken,
		to:       to,
	}
	switch {
	case to[0].isRehearsed(r.Policy):
	case f.text == nil && (named.isSet() || r.Home == "" || !keys.OnGoogleCloud()):
		r.refuse("%s needs Google credentials, and there are none in %s; run `gcloud auth application-default login`, "+
			"or export GOOGLE_APPLICATION_CREDENTIALS", why, f.shown)
	case f.text == nil:
		k.source = account.Source()
	default:
		if account, err = keys.ParseGoogle(f.text); err != nil {
			r.refuse("%s: %w", f.shown, err)
		} else if f.suspect && !account.IsSelfContained() {
			r.refuse("%s names other files or servers, and a clone or an agent may have written it; "+
				"keep it outside the project", f.shown)
		}
		k.source = account.Source()
		r.hideInProject(f)
	}
	r.addKey(k)
	exchange := r.site(keys.GoogleTokenHost)
	exchange.methods, exchange.paths = []policy.Method{"POST"}, []policy.URLPath{"/token"}
	r.reach(exchange)
	r.set("METADATA_SERVER_DETECTION", "none")
	r.files[googleFile] = account.Placeholder()
	return account.Project
}

func (r *resolver) hideInProject(f source) (hidden bool) {
	name, inside := strings.CutPrefix(f.path, r.Project+"/")
	if inside {
		r.hide = append(r.hide, name)
	}
	return inside
}
