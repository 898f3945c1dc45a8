package client

import (
	"cmp"
	"context"
	"net/http"
	"net/url"

	"github.com/golang-jwt/jwt/v5"
	promconfig "github.com/prometheus/common/config"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/axle/axle/cmd/axle/internal/probe"
)

const jwtGrant = "urn:ietf:params:oauth:grant-type:jwt-bearer"

// Token asks the OAuth 2 server for a token, and blocks until it has one or ctx ends.
func Token(ctx context.Context, o *promconfig.OAuth2, dial Dial, userAgent string) (*oauth2.Token, error) {
	config, err := probe.OwnTLS(&o.TLSConfig)
	if err != nil {
		return nil, probe.NoSecret(err)
	}
	// The libraries start requests from contexts of their own, so the probe's is tied to the connections.
	life, end := context.WithCancel(ctx)
	defer end()
	transport := promconfig.NewUserAgentRoundTripper(userAgent, NewTransport(config, Options{Dial: dial.Until(life), Proxy: o.ProxyConfig}))
	source, err := tokenSource(context.WithValue(context.Background(), oauth2.HTTPClient, &http.Client{Transport: transport, CheckRedirect: followTrusted}), o)
	if err != nil {
		return nil, err
	}
	token, err := source.Token()
	if err != nil {
		return nil, probe.During("asking for an OAuth 2 token", cmp.Or(ctx.Err(), err))
	}
	return token, nil
}

func tokenSource(ctx context.Context, o *promconfig.OAuth2) (oauth2.TokenSource, error) {
	var secrets secretReader
	parameters := url.Values{}
	for name, value := range o.EndpointParams {
		parameters.Set(name, value)
	}
	if o.GrantType != jwtGrant {
		grant := &clientcredentials.Config{
			ClientID: o.ClientID, ClientSecret: secrets.read(o.ClientSecret, o.ClientSecretFile, o.ClientSecretRef),
			TokenURL: o.TokenURL, Scopes: o.Scopes, EndpointParams: parameters,
		}
		return grant.TokenSource(ctx), secrets.err
	}
	algorithm, _ := jwt.GetSigningMethod(o.SignatureAlgorithm).(*jwt.SigningMethodRSA)
	grant := &promconfig.JwtGrantTypeConfig{
		PrivateKey:   []byte(secrets.read(o.ClientCertificateKey, o.ClientCertificateKeyFile, o.ClientCertificateKeyRef)),
		PrivateKeyID: o.ClientCertificateKeyID, SigningAlgorithm: cmp.Or(algorithm, jwt.SigningMethodRS256),
		Iss: cmp.Or(o.Iss, o.ClientID), Subject: o.ClientID, Audience: o.Audience, PrivateClaims: o.Claims,
		TokenURL: o.TokenURL, Scopes: o.Scopes, EndpointParams: parameters,
	}
	return grant.TokenSource(ctx), secrets.err
}
