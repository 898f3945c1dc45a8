// Package setting fills structs from YAML or JSON, and reports every mistake
// at once, with its line and without quoting a secret. It knows no key of the
// poller's: a struct's tags name its keys, and its methods add its rules. What
// a value means, and whether a page may show it, follows from its type.
package setting
