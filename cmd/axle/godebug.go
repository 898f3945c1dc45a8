// Old devices have certificates with a negative serial number or a short RSA key, which Go
// accepts only for a whole process. probe.LoadTLS has all that verifies refuse them again.

//go:debug x509negativeserial=1
//go:debug rsa1024min=0

package main
