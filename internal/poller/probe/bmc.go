package probe

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/axle/axle"
	"github.com/axle/axle/fsm"
	"github.com/axle/axle/internal/poller/probe/redfish"
)

// walkStages are the jobs of a Redfish poll. A failure's step is the number of its stage.
var walkStages = []struct {
	name string
	run  func(*redfish.Walk, context.Context) error
}{
	{"finding the service root", (*redfish.Walk).FindRoot},
	{"logging in", (*redfish.Walk).LogIn},
	{"listing the chassis", (*redfish.Walk).ListChassis},
	{"reading the sensors", (*redfish.Walk).ReadSensors},
}

// pollBMC is the redfish prober.
func (r *run) pollBMC() {
	t := r.target
	target, err := t.module.URL(t.address)
	if err != nil || t.session == nil {
		r.err = cmp.Or(err, redfish.ErrClosed)
		return
	}
	p := &bmcPoll{module: t.module, session: t.session, walk: t.session.NewWalk(target), deadline: r.deadline()}
	r.adopt(inLane(r, redfishLane, p.start))
}

// bmcPoll takes a walk through its stages as an fsm.Task. Each job runs one
// stage off the loop, and its answer is that stage's error.
type bmcPoll struct {
	module   *module
	session  *redfish.Session
	walk     *redfish.Walk
	deadline time.Time

	cancelStage func()
	abandoned   bool
}

func (p *bmcPoll) start(resolve func(*outcome, error), leave func()) (abandon func()) {
	root := fsm.NewRoot(p.module.loop, "redfish")
	end := func(o *outcome, err error) {
		leave()
		resolve(o, errors.Join(err, root.Destroy()))
	}
	task, err := fsm.NewTask(root, "poll", fsm.TaskOptions{Jobs: p.jobs()})
	if err == nil {
		_, err = fsm.Ended.Watch(task.Object, func(e fsm.Event[fsm.TaskEnd]) { end(p.outcome(e.Data), nil) })
	}
	if err == nil {
		err = task.Start()
	}
	if err != nil {
		end(nil, &failure{Local, err})
	}
	return func() {
		if p.abandoned = true; p.cancelStage != nil {
			p.cancelStage()
		}
	}
}

func (p *bmcPoll) jobs() []fsm.Job {
	jobs := make([]fsm.Job, len(walkStages))
	for i, stage := range walkStages {
		work := func(ctx context.Context) (struct{}, error) {
			err := stage.run(p.walk, ctx)
			if err != nil || i == len(walkStages)-1 {
				p.session.HangUp()
			}
			return struct{}{}, err
		}
		jobs[i] = fsm.Job{
			Name:    stage.name,
			Timeout: -1, // the probe's one deadline covers every stage
			Action:  func(task *fsm.Task) error { return p.offload(task, work) },
			Result: func(_ *fsm.Task, answer any) error {
				err, _ := answer.(error)
				return err
			},
		}
	}
	return jobs
}

func (p *bmcPoll) offload(task *fsm.Task, work func(context.Context) (struct{}, error)) error {
	if p.abandoned {
		return context.Canceled
	}
	p.cancelStage = offloadUntil(p.module.loop, p.deadline, work, func(_ struct{}, answer error) {
		if err := fsm.Message.Send(nil, task.Object, answer); err != nil && !errors.Is(err, axle.ErrClosed) {
			task.Logger().Error("A Redfish poll did not take its answer", "err", err)
		}
	})
	return nil
}

func (p *bmcPoll) outcome(end fsm.TaskEnd) *outcome {
	o := new(outcome)
	if p.walk.TLS != nil {
		o.addTLS(p.walk.TLS)
	}
	for _, stage := range walkStages[:end.LastJob] {
		o.log.note(stage.name + ": done")
	}
	for _, note := range p.walk.Notes {
		o.log.note(note)
	}
	if end.Err != nil {
		o.err, o.result.Step = during(walkStages[end.LastJob].name, end.Err), uint16(end.LastJob+1)
	}
	o.addReadings(&p.walk.Readings, p.module.descs)
	return o
}
