// Package revocation is check_revoked, for the probers that speak TLS. It looks
// each certificate of a verified chain up in its issuer's revocation list, and
// reports what it finds. It never fails a probe.
package revocation
