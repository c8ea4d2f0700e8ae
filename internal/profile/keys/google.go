package keys

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
)

const (
	// GoogleToken is the variable of the access token's placeholder.
	GoogleToken = "SANDPIT_GOOGLE_ACCESS_TOKEN"
	// GoogleTokenHost is where Google's libraries exchange a credential for an access token.
	GoogleTokenHost = "oauth2.googleapis.com"

	googleScope = "https://www.googleapis.com/auth/cloud-platform"
	// placeholderGrant is the refresh token that a sandbox's libraries are given.
	placeholderGrant = "sandpit-stand-in-refresh-token"
)

// Google is a file of Application Default Credentials. The zero value is the machine's own service account.
type Google struct {
	Type         string `json:"type"`
	Project      string `json:"project_id"`
	QuotaProject string `json:"quota_project_id"`
	TokenURI     string `json:"token_uri"`
	text         []byte
}

// ParseGoogle reads such a file.
func ParseGoogle(text []byte) (Google, error) {
	g := Google{text: text}
	if err := json.Unmarshal(text, &g); err != nil || g.Type == "" {
		return g, errors.New("it isn't a JSON file of Google credentials")
	}
	return g, nil
}

// OnGoogleCloud reports whether this machine has a service account of its own.
func OnGoogleCloud() bool {
	return os.Getenv("METADATA_SERVER_DETECTION") != "none" &&
		(os.Getenv("GCE_METADATA_HOST") != "" || madeBy("google"))
}

// Source makes access tokens.
func (g Google) Source() Source {
	return cached(func(ctx context.Context) (map[string]string, time.Time, error) {
		ctx = context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Timeout: timeout})
		tokens := google.ComputeTokenSource("", googleScope)
		if g.text != nil {
			found, err := google.CredentialsFromJSONWithType(ctx, g.text, google.CredentialsType(g.Type), googleScope)
			if err != nil {
				return nil, time.Time{}, err
			}
			tokens = found.TokenSource
		}
		token, err := tokens.Token()
		if err != nil {
			return nil, time.Time{}, err
		}
		expires := token.Expiry
		if !expires.IsZero() {
			expires = expires.Add(-renewalMargin)
		}
		return map[string]string{GoogleToken: token.AccessToken}, expires, nil
	})
}

// Placeholder returns a file of credentials for a sandbox, which AnswerGoogle alone honours.
func (g Google) Placeholder() []byte {
	fields := map[string]string{
		"type": "authorized_user", "client_id": "sandpit", "client_secret": "sandpit",
		"refresh_token": placeholderGrant,
	}
	if g.QuotaProject != "" {
		fields["quota_project_id"] = g.QuotaProject
	}
	text, _ := json.Marshal(fields) // strings always encode
	return text
}

// AnswerGoogle stands before GoogleTokenHost, and exchanges the credential of Placeholder for a token's placeholder.
func AnswerGoogle(placeholder string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		start, _ := io.ReadAll(io.LimitReader(r.Body, MaxSize)) // next finds the same failure
		if !bytes.Contains(start, []byte(placeholderGrant)) {
			r.Body = io.NopCloser(io.MultiReader(bytes.NewReader(start), r.Body))
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":%q,"token_type":"Bearer","expires_in":3600}`, placeholder)
	})
}

// IsSelfContained reports whether using the credentials reads no other file, and reaches only Google.
func (g Google) IsSelfContained() bool {
	return (g.Type == "service_account" || g.Type == "authorized_user") &&
		(g.TokenURI == "" || g.TokenURI == "https://"+GoogleTokenHost+"/token")
}
