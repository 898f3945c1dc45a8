// Old devices have certificates with a negative serial number or a short RSA key, which Go
// accepts only for a whole process. Every client and server that verifies refuses them again, with probe.RefuseWeakChains.

//go:debug x509negativeserial=1
//go:debug rsa1024min=0

package main
