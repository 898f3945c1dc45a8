version: "2"

run:
  allow-parallel-runners: true
  build-tags: [browser]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable:
    - gofmt

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - gocheckcompilerdirectives
    - gocritic
    - godox
    - intrange
    - misspell
    - nilnesserr
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign

  exclusions:
    generated: disable
    rules:
      # The ban on the machine's clock and on unseeded chance is for code that
      # runs on a loop, and so under the simulator.
      - linters: [forbidigo]
        path-except: ^(sched|coro|port|stream|fsm|http1|websocket|wheel)/
      - linters: [forbidigo]
        path: _test\.go$
      # These files declare names of Go's own runtime, which are not ours to choose.
      - linters: [revive]
        text: ^var-naming
        path: internal/sim/gotree/programs/std/.*/stubs\.go$

  settings:
    errcheck:
      # A failure of these leaves the caller nothing to do.
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
        - (io.Closer).Close
        - (io.ReadCloser).Close
        - (net.Conn).Close
        - (net.Listener).Close
        - (net.PacketConn).Close
        - (*net.conn).Close
        - (*net.TCPListener).Close
        - (*net.UnixListener).Close
        - (*crypto/tls.Conn).Close
        - (*os.File).Close
        - (*github.com/axle/axle.Loop).Close
        - (*github.com/axle/axle.Group).Close
        - (*github.com/axle/axle/internal/core.Loop).Close
        - (*github.com/axle/axle/port.Port).Close
        - (*github.com/axle/axle/sched.Scheduler).Close
        - (*github.com/axle/axle/stream.Conn).Close
        - (*github.com/axle/axle/timer.Service).Close

    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|NewTimer|NewTicker|Tick)$
          msg: take time from the loop, so that a simulation can replay it
        - pattern: ^rand\.(Int|Uint|Float|Norm|Exp|Perm|Shuffle|N$)
          msg: take chance from the loop's Rand, so that a simulation can replay it

    govet:
      enable:
        - nilness
        - unusedwrite

    misspell:
      # Comments are in British English. Names follow Go's, as in context.Canceled.
      locale: UK
      mode: restricted
      ignore-rules:
        - canceled

    nolintlint:
      require-explanation: true
      require-specific: true

    revive:
      rules:
        - name: blank-imports
        - name: context-as-argument
          arguments:
            - allowTypesBefore: "*testing.T,testing.TB"
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-strings
        - name: errorf
        - name: exported
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: time-naming
        - name: unexported-return
        - name: unreachable-code
        - name: unused-parameter
        - name: var-declaration
        - name: var-naming

    # Imports point one way:
    #
    #   wheel <- timer
    #   wheel, internal/driver <- internal/core <- axle <- coro <- port <- stream, fsm
    #                                                      coro <- sched  port <- http1 <- websocket
    #                                              axle, disk <- sim
    #   the public packages <- cmd/axle
    #
    # Each list names all that its files may import; a final $ means that very
    # package and none below it. Tests may import anything.
    depguard:
      rules:
        wheel:
          list-mode: strict
          files: ["${base-path}/wheel/**", "!$test"]
          allow:
            - $gostd
        timer:
          list-mode: strict
          files: ["${base-path}/timer/**", "!$test"]
          allow:
            - $gostd
            - github.com/axle/axle/internal/saturate$
            - github.com/axle/axle/wheel$
        disk:
          list-mode: strict
          files: ["${base-path}/disk/**", "!$test"]
          allow:
            - $gostd
        driver:
          list-mode: strict
          files: ["${base-path}/internal/driver/**", "!${base-path}/internal/driver/drivertest/**", "!$test"]
          allow:
            - $gostd
            - github.com/axle/axle/internal/goroutine$
            - github.com/axle/axle/internal/saturate$
            - golang.org/x/sys/
            - github.com/axle/axle/internal/driver
        simulator:
          list-mode: strict
          files: ["${base-path}/internal/sim/**", "!$test"]
          allow:
            - $gostd
            - golang.org/x/sys/
            - github.com/axle/axle/disk$
            - github.com/axle/axle/internal/driver$
            - github.com/axle/axle/internal/goroutine$
            - github.com/axle/axle/internal/saturate$
            - github.com/axle/axle/internal/sim/
        core:
          list-mode: strict
          files: ["${base-path}/internal/core/**", "!$test"]
          allow:
            - $gostd
            - github.com/axle/axle/internal/goroutine$
            - github.com/axle/axle/internal/list$
            - github.com/axle/axle/internal/saturate$
            - github.com/axle/axle/internal/buffer$
            - github.com/axle/axle/internal/driver
            - github.com/axle/axle/internal/histogram$
            - github.com/axle/axle/wheel$
        axle:
          list-mode: strict
          files: ["${base-path}/*.go", "!$test"]
          allow:
            - $gostd
            - github.com/axle/axle/internal/core$
            - github.com/axle/axle/internal/driver
            - github.com/axle/axle/internal/histogram$
        coro-sched-sim:
          list-mode: strict
          files: ["${base-path}/{coro,sched,sim}/**", "!$test"]
          allow:
            - $gostd
            - github.com/axle/axle/internal/goroutine$
            - github.com/axle/axle/internal/list$
            - github.com/axle/axle/internal/saturate$
            - github.com/axle/axle$
            - github.com/axle/axle/coro$
            - github.com/axle/axle/disk$
            - github.com/axle/axle/internal/buffer$
            - github.com/axle/axle/internal/core$
            - github.com/axle/axle/internal/driver
            - github.com/axle/axle/internal/histogram$
            - github.com/axle/axle/internal/sim/
            - github.com/axle/axle/wheel$
        port:
          list-mode: strict
          files: ["${base-path}/port/**", "!$test"]
          allow:
            - $gostd
            - github.com/axle/axle$
            - github.com/axle/axle/coro$
            - github.com/axle/axle/internal/buffer$
            - github.com/axle/axle/internal/core$
            - github.com/axle/axle/internal/driver$
        stream-fsm:
          list-mode: strict
          files: ["${base-path}/{stream,fsm,internal/coconn}/**", "!$test"]
          allow:
            - $gostd
            - github.com/axle/axle/internal/coconn$
            - github.com/axle/axle/internal/list$
            - github.com/axle/axle$
            - github.com/axle/axle/coro$
            - github.com/axle/axle/internal/buffer$
            - github.com/axle/axle/internal/core$
            - github.com/axle/axle/internal/driver$
            - github.com/axle/axle/port$
        http1:
          list-mode: strict
          files: ["${base-path}/http1/**", "!$test"]
          allow:
            - $gostd
            - github.com/axle/axle$
            - github.com/axle/axle/coro$
            - github.com/axle/axle/internal/buffer$
            - github.com/axle/axle/internal/core$
            - github.com/axle/axle/internal/coconn$
            - github.com/axle/axle/internal/driver$
            - github.com/axle/axle/internal/list$
            - github.com/axle/axle/internal/upgrade$
            - github.com/axle/axle/port$
        websocket:
          list-mode: strict
          files: ["${base-path}/{websocket,internal/upgrade}/**", "!$test"]
          allow:
            - $gostd
            - github.com/axle/axle$
            - github.com/axle/axle/coro$
            - github.com/axle/axle/http1$
            - github.com/axle/axle/internal/coconn$
            - github.com/axle/axle/internal/core$
            - github.com/axle/axle/internal/list$
            - github.com/axle/axle/internal/upgrade$
            - github.com/axle/axle/port$
        leaves:
          list-mode: strict
          files: ["${base-path}/internal/{buffer,goroutine,histogram,leaktest,list,saturate,testserver}/**", "!$test"]
          allow:
            - $gostd
        command:
          list-mode: lax
          files: ["${base-path}/cmd/axle/**", "!$test"]
          allow:
            - github.com/axle/axle/cmd/axle/internal/
          deny:
            - pkg: github.com/axle/axle/internal/
              desc: the command is built on the library's public API alone
        poller-core:
          list-mode: lax
          files: ["${base-path}/cmd/axle/internal/{cluster,config,discovery,engine,health,probe,setting,store,web}/*.go", "!$test"]
          deny:
            - pkg: github.com/axle/axle/cmd/axle/internal/probers
              desc: the table of probers is handed in, so that none is known by name
        examples:
          list-mode: lax
          files: ["${base-path}/examples/**", "!$test"]
          deny:
            - pkg: github.com/axle/axle/internal/
              desc: users cannot import it
        unsafe:
          list-mode: lax
          files: ["$all", "!${base-path}/internal/{driver,sim}/**", "!$test"]
          deny:
            - pkg: unsafe
              desc: unsafe stays inside internal/driver and internal/sim
