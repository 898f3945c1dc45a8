package uring

// The kernel's interface, as far as the driver uses it. The names in comments
// are those of <linux/io_uring.h>. Every struct is laid out alike on 32 and 64
// bits, with no hidden padding.

// request is struct io_uring_sqe.
type request struct {
	opcode  uint8
	flags   uint8
	_       uint16
	fd      int32
	offset  uint64
	address uint64
	length  uint32
	opFlags uint32
	tag     tag
	_       [3]uint64 // begins with the group of buffers, and 0 is the only one
}

// result is struct io_uring_cqe.
type result struct {
	tag   tag
	value int32 // a negated error number, if below zero
	flags uint32
}

// IORING_OP_*
const (
	opNop     = 0
	opPoll    = 6
	opCancel  = 14
	opSend    = 26
	opReceive = 27
	opMessage = 40
)

// Flags of a request.
const (
	selectBuffer = 1 << 5 // IOSQE_BUFFER_SELECT
	multishot    = 1 << 0 // IORING_POLL_ADD_MULTI, which goes in length
)

// IORING_CQE_*
const (
	hasBuffer   = 1 << 0
	hasMore     = 1 << 1 // the request goes on
	nonEmpty    = 1 << 2
	bufferShift = 16
)

// params is struct io_uring_params, with its two sets of offsets.
type params struct {
	requests, results uint32
	flags             uint32
	_                 [2]uint32
	features          uint32
	_                 [4]uint32

	sq struct {
		head, tail, _, _, flags, _, array uint32
		_                                 [3]uint32
	}
	cq struct {
		head, tail, _, _, _, results uint32
		_                            [4]uint32
	}
}

// IORING_SETUP_*
const (
	setupResultsSize = 1 << 3
	setupSubmitAll   = 1 << 7
	setupCooperative = 1 << 8
	setupWorkFlag    = 1 << 9
)

// Flags that the kernel keeps in the ring: IORING_SQ_CQ_OVERFLOW and _TASKRUN.
const (
	overflowed  = 1 << 1
	workPending = 1 << 2
)

// IORING_ENTER_*, and the feature that allows the last.
const (
	enterGetEvents  = 1 << 0
	enterExtended   = 1 << 3
	enterNoIOWait   = 1 << 7
	featureNoIOWait = 1 << 17
)

// IORING_OFF_*: what to map.
const (
	offsetRings    = 0
	offsetRequests = 0x10000000
)

// waitArgument is struct io_uring_getevents_arg.
type waitArgument struct {
	_       [2]uint64
	timeout uint64 // points to a timespec, if not zero
}

// timespec is struct __kernel_timespec.
type timespec struct {
	seconds, nanoseconds int64
}

// registerBuffers is IORING_REGISTER_PBUF_RING.
const registerBuffers = 22

// bufferRegistration is struct io_uring_buf_reg.
type bufferRegistration struct {
	address uint64
	entries uint32
	_       uint32
	_       [3]uint64
}

// offer is struct io_uring_buf. The tail of a ring of them is kept in the
// last two bytes of the first.
type offer struct {
	address uint64
	length  uint32
	id      uint16
	_       uint16
}
