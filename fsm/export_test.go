package fsm

import "time"

// Subscriptions counts the subscriptions that o holds, and those that are held on it.
func (o *Object) Subscriptions() (held, heldOnIt int) {
	for s := o.subscriptions.First; s != nil; s = s.atSubscriber.Next {
		held++
	}
	for s := o.subscribers.First; s != nil; s = s.atPublisher.Next {
		heldOnIt++
	}
	return held, heldOnIt
}

// Diagrams draws the built-in classes.
var Diagrams = map[string]func() (string, error){
	"Timer": timerClass.Mermaid, "Task": taskClass.Mermaid, "Counter": counterClass.Mermaid, "Link": linkClass.Mermaid,
}

// NextBackoff is the wait, before jitter, that the link's next failure will bring.
func (k *Link) NextBackoff() time.Duration { return k.backoff }

// StoppingPorts returns how many ports the link keeps for a later Abort.
func (k *Link) StoppingPorts() int { return len(k.stopping) }
