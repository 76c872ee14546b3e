# Pitfalls of Go that compile and read well. docs/configuration.md describes the format.
knowledge:
  - id: go-loop-variable
    languages: [go]
    title: Before Go 1.22, all iterations share one loop variable
    text: >-
      A goroutine, a stored closure or a pointer that captures the loop variable sees later values, usually the last.
      The `go` line in go.mod decides, not the toolchain: from 1.22 each iteration has its own variable and this is no
      bug. A variable declared outside the loop is shared in every version.
    keywords: ["range ... go func() {", "range ... .Go(func()", "range ... t.Parallel()"]
    source: https://go.dev/ref/spec#For_clause

  - id: go-defer-in-loop
    languages: [go]
    title: defer waits for the function, not for the iteration
    text: >-
      Files, rows and locks deferred inside a loop all stay held until the function returns, which exhausts
      descriptors or deadlocks on the second `Lock`. It is fine in a short, bounded loop, or when the body is a
      function of its own.
    keywords: ["range ... defer", "for { ... defer"]
    source: https://go.dev/ref/spec#Defer_statements

  - id: go-defer-arguments
    languages: [go]
    title: A deferred call's arguments are evaluated at once
    text: >-
      `defer observe(time.Since(start))` records almost zero, and `defer report(err)` passes the value that `err` has
      at that line. Wrapping the call in `func() { ... }()` reads them on return. Passing `time.Now()` as the start
      time uses this on purpose.
    keywords: ["defer ... (time.Since(", "defer log.", "defer fmt."]
    source: https://go.dev/ref/spec#Defer_statements

  - id: go-append-aliasing
    languages: [go]
    title: append may write into another slice's array
    text: >-
      With spare capacity, `append` reuses the backing array, so two appends to one base overwrite each other, and
      appending to `s[:i]` changes `s`. It bites when both slices stay in use, as with a shared prefix. `s = append(s,
      x)` by a sole owner is fine, and so is cloning first.
    keywords: [":= append(", "append(base,", "append(prefix,", "append(parent,", "(append(path,", ", append(path,",
      "[:i],"]
    source: https://go.dev/ref/spec#Appending_and_copying_slices

  - id: go-map-order
    languages: [go]
    title: The order of a map changes from one loop to the next
    text: >-
      A slice, string, hash or "first match" built by ranging over a map, or from `maps.Keys`, differs between runs.
      It matters for cache keys, signatures, pagination and generated files. It is fine when the result is sorted
      afterwards or order is irrelevant; `encoding/json` sorts map keys itself.
    keywords: [maps.Keys(, maps.Values(, "for k, v := range ... = append(", "for k := range ... = append(",
      "for k, v := range ... WriteString(", "for key, value := range ... = append("]
    source: https://go.dev/ref/spec#For_range

  - id: go-break-in-select
    languages: [go]
    title: break inside select or switch does not leave the loop
    text: >-
      It ends only the innermost `select` or `switch`, so a loop meant to stop on `ctx.Done()` goes round again and
      may spin. A labelled `break` or a `return` does leave, and a `break` meant to end just that case is fine.
    keywords: ["select { ... break case", "select { ... break default", "select { ... break }", "Done(): break"]
    source: https://go.dev/ref/spec#Break_statements

  - id: go-closed-channel
    languages: [go]
    title: A closed channel panics senders and feeds receivers zeros
    text: >-
      Sending on a closed channel, or closing it twice, panics, while a receive without the `ok` value gets zero
      values for ever. It bites when a receiver, one of several senders, or a `Stop` method that can run twice does
      the closing. A sole sender closing once, or `sync.Once`, is safe.
    keywords: ["close(ch)", "close(done)", "close(results)", "close(s.", "close(c.", "close(w.", "close(m.",
      "defer close("]
    source: https://go.dev/ref/spec#Close

  - id: go-abandoned-sender
    languages: [go]
    title: A goroutine leaks when its receiver has given up
    text: >-
      A send on an unbuffered channel blocks until someone receives, so a worker whose caller has returned on a
      timeout or a first error stays for ever. Each such call leaks a goroutine and all that it refers to. A buffer
      with room for every send, or a send inside a `select` on `ctx.Done()`, avoids it.
    keywords: ["make(chan ... go func ... select {"]
    source: https://go.dev/ref/spec#Select_statements

  - id: go-select-has-no-priority
    languages: [go]
    title: select picks at random among the ready cases
    text: >-
      The order of the cases means nothing, so work can still be taken after cancellation, and shutdown can win while
      a buffered channel holds items. It bites when the code counts on draining first or stopping at once. It is fine
      if either outcome is acceptable, or a second check follows.
    keywords: ["select { ... Done(): ... := <-", "select { ... := <- ... Done():"]
    source: https://go.dev/ref/spec#Select_statements

  - id: go-recover-own-goroutine
    languages: [go]
    title: recover protects only its own goroutine
    text: >-
      A panic in a goroutine ends the whole process, whatever its starter or the HTTP server has deferred. `recover`
      also works only when the deferred function itself calls it, and the function then returns its results as they
      stand, often a nil error. A deferred closure in that goroutine that sets a named error is right.
    keywords: [recover(]
    source: https://go.dev/ref/spec#Handling_panics

  - id: go-typed-nil
    languages: [go]
    title: A nil pointer inside an interface is not nil
    text: >-
      Returning a nil `*MyError` as `error`, or storing a nil pointer in any interface, gives a value for which `!=
      nil` is true. Callers then take the failure path, or call a method on nil. Returning the literal `nil`, or
      declaring the variable with the interface's type, is safe.
    keywords: ["var err *", "Error() string {"]
    source: https://go.dev/ref/spec#Variables

  - id: go-shadowed-result
    languages: [go]
    title: ":= in an inner block hides the outer variable"
    text: >-
      Inside an `if`, a loop or a closure, `x, err := f()` declares new variables, so the outer `x` stays unset and a
      later `return err` or deferred check sees nil. It compiles as long as the inner ones are used. It is fine when
      the inner block handles the error and nothing outside needs the value.
    keywords: ["var err error ... { ... , err :="]
    source: https://go.dev/ref/spec#Short_variable_declarations

  - id: go-time-equality
    languages: [go]
    title: "== on time.Time compares more than the instant"
    text: >-
      It also compares the location and the monotonic reading, so one moment can differ from itself after a trip
      through JSON or a database. Map keys, struct comparison and `reflect.DeepEqual` share the fault. `Equal`,
      `IsZero` and comparing `UnixNano` are right.
    keywords: ["map[time.Time]", "== time.Time{", "== (time.Time{", "!= (time.Time{", "At ==",
      "time.Time ... reflect.DeepEqual(", "== time.Now("]
    source: https://pkg.go.dev/time#Time

  - id: go-timers
    languages: [go]
    title: Tickers and timers have sharp edges, some gone since Go 1.23
    text: >-
      `NewTicker` panics on a duration of zero or less, `Stop` does not close the channel that a loop ranges over, and
      `time.After` in a looping `select` starts afresh each time round, so it may never fire. Before 1.23, unstopped
      tickers also leaked and `Reset` could deliver a stale tick. Those last two are no bugs once the main module's
      go.mod says 1.23 or later.
    keywords: [time.NewTicker(, time.Tick(, "for { ... time.After(", timer.Reset(]
    source: https://pkg.go.dev/time#Tick

  - id: go-add-date
    languages: [go]
    title: AddDate overflows into the next month
    text: >-
      A date that does not exist is normalised, so 31 October plus a month is 1 December, and 31 March minus a month
      is still in March. Monthly billing and reports skip or repeat a month. Adding days is safe, and so is starting
      from the first of the month.
    keywords: [AddDate(]
    source: https://pkg.go.dev/time#Time.AddDate

  - id: go-context-ends-early
    languages: [go]
    title: A context can end before the work that uses it
    text: >-
      A request's context is cancelled when the handler returns, and `defer cancel()` fires when its function does, so
      a goroutine, response body or row set that outlives either fails with "context canceled". It is fine when the
      work ends first. `context.WithoutCancel` (1.21 and later) keeps the values without the cancellation.
    keywords: ["go func ... r.Context()", "r.Context() ... go", "defer cancel() ... go func",
      "defer cancel() ... return resp"]
    source: https://pkg.go.dev/net/http#Request.Context

  - id: go-http-response
    languages: [go]
    title: An HTTP error status is not a Go error
    text: >-
      `Do` and `Get` return a nil error for a 404 or 500, so an error page is decoded as data unless `StatusCode` is
      checked. The body must be closed on every path, that one included, and the default client never times out. A
      status check after `defer resp.Body.Close()`, with a `Timeout` or a context deadline, covers all three.
    keywords: [http.Get(, http.Post(, client.Do(, "client.Get( ... resp.Body", http.DefaultClient, "http.Client{}"]
    source: https://pkg.go.dev/net/http#Client.Do

  - id: go-http-error-continues
    languages: [go]
    title: http.Error does not end the handler
    text: >-
      Without a `return` after it, the handler goes on to do the work that was just refused, and appends its output to
      the error. After an authorisation check that is a bypass. It is fine as the handler's last statement.
    keywords: [http.Error(, http.Redirect(, http.NotFound(]
    source: https://pkg.go.dev/net/http#Error

  - id: go-scanner-stops
    languages: [go]
    title: bufio.Scanner stops quietly at a long line
    text: >-
      `Scan` returns false on a read error or a line over 64 KiB just as it does at the end, so input is silently cut
      short unless `Err` is checked. The slice from `Bytes` is also overwritten by a later `Scan`. Short trusted input
      is fine, as is checking `Err` and raising the limit with `Buffer`.
    keywords: [bufio.NewScanner(, scanner.Scan(, scanner.Bytes(]
    source: https://pkg.go.dev/bufio#Scanner.Scan

  - id: go-rows-err
    languages: [go]
    title: rows.Next returns false on an error too
    text: >-
      A lost connection or a cancelled context ends the loop as if the rows had run out, so a partial result passes
      for a whole one unless `rows.Err()` is checked. Leaving the loop early without `Close` also holds the
      connection. `QueryRow` needs neither.
    keywords: [rows.Next(, ".QueryContext("]
    source: https://pkg.go.dev/database/sql#Rows.Next

  - id: go-waitgroup-add
    languages: [go]
    title: WaitGroup.Add must run before the goroutine starts
    text: >-
      If the goroutine calls `Add` itself, `Wait` can see zero and return early; a path that skips `Done` makes it
      wait for ever. `Add` before `go` with `defer wg.Done()` is right, as is `wg.Go` (1.25 and later).
    keywords: [wg.Add(, wg.Done(]
    source: https://pkg.go.dev/sync#WaitGroup.Add

  - id: go-recursive-read-lock
    languages: [go]
    title: Taking RLock twice can deadlock
    text: >-
      A waiting writer blocks new readers, so a goroutine that holds a read lock and calls a method that takes it
      again hangs, though only under contention. A read lock cannot be upgraded either, and what was read may have
      changed by the time `Lock` is taken. Helpers that expect the lock to be held, and checking again after `Lock`,
      are safe.
    keywords: [".RLock("]
    source: https://pkg.go.dev/sync#RWMutex

  - id: go-pool-reuse
    languages: [go]
    title: What goes back into a sync.Pool belongs to someone else
    text: >-
      A slice such as `buf.Bytes()` that is returned or stored after `Put` is overwritten by the next user, and an
      object from `Get` still holds the last user's data. It shows only under concurrency. Copying out before `Put`
      and resetting on reuse make it safe.
    keywords: [sync.Pool, pool.Put(, pool.Get(, bufPool.Put(, bufferPool.Put(]
    source: https://pkg.go.dev/sync#Pool

  - id: go-json-decoding
    languages: [go]
    title: json.Unmarshal merges into its target, and makes floats of untyped numbers
    text: >-
      Fields and map entries that the input lacks keep their old values, so a target reused in a loop carries data
      from one record to the next. Into `any`, every number is a `float64`, which fails `.(int)` and rounds ids above
      2^53. A fresh, typed target avoids both.
    keywords: ["range ... json.Unmarshal(", "for { ... .Decode(&", "map[string]any ... json.Unmarshal(",
      "map[string]interface{} ... json.Unmarshal("]
    source: https://pkg.go.dev/encoding/json#Unmarshal

  - id: go-omitempty
    languages: [go]
    title: omitempty drops false and 0, and keeps empty structs
    text: >-
      In JSON, a deliberate `false`, `0` or `""` is left out, so the reader applies its own default or keeps the old
      value, while a zero `time.Time` is still written. It is fine where zero and absent mean the same. A pointer
      tells them apart, and `omitzero` (1.24 and later) omits zero structs.
    keywords: ["bool `json: ... omitempty", "int `json: ... omitempty", "int64 `json: ... omitempty",
      "time.Time `json: ... omitempty"]
    source: https://pkg.go.dev/encoding/json#Marshal

  - id: go-slices-in-place
    languages: [go]
    title: slices.Delete and Compact change the slice that they are given
    text: >-
      They shift elements within the same array and, from 1.22, zero the tail, so any other holder of the old slice
      sees damaged data. `Compact` also removes only neighbouring duplicates. Assigning the result back to the sole
      owner, after sorting for `Compact`, is right.
    keywords: [slices.Delete(, slices.DeleteFunc(, slices.Compact(, slices.CompactFunc(]
    source: https://pkg.go.dev/slices#Delete

  - id: go-trim-cutset
    languages: [go]
    title: TrimLeft and TrimRight take a set of characters
    text: >-
      `strings.TrimRight("text.txt", ".txt")` gives `"te"`, because any run of those characters goes. It bites when
      the argument is meant as a prefix or suffix, which is what `TrimPrefix` and `TrimSuffix` remove. Trimming
      whitespace or one repeated character is fine.
    keywords: [TrimLeft(, TrimRight(]
    source: https://pkg.go.dev/strings#TrimLeft

  - id: go-short-read
    languages: [go]
    title: Read may fill only part of the buffer
    text: >-
      One `Read` can return fewer bytes than were asked for with a nil error, or some bytes together with `io.EOF`.
      Code that ignores `n` works on small files and fails on sockets and compressed streams. `io.ReadFull`,
      `io.ReadAll` and `crypto/rand.Read` do not stop short silently.
    keywords: [".Read(buf", ".Read(b)", ".Read(p)", ".Read(header", Body.Read(]
    source: https://pkg.go.dev/io#Reader

  - id: go-wrapped-errors
    languages: [go]
    title: "== and type assertions miss a wrapped error"
    text: >-
      Once any layer wraps with `%w`, `err == ErrX`, `err.(*T)` and `os.IsNotExist` stop matching, and formatting with
      `%v` hides the cause from `errors.Is` too. It bites when wrapping is added below an existing comparison.
      Comparing with `io.EOF` straight from a `Read` is fine.
    keywords: ["err == sql.ErrNoRows", "err == context.", "err != context.", "err.(*", "err.(type)", os.IsNotExist(,
      'fmt.Errorf( ... %v", err)']
    source: https://pkg.go.dev/errors#Is

  - id: go-exit-skips-defer
    languages: [go]
    title: os.Exit and log.Fatal skip deferred calls
    text: >-
      Buffers stay unflushed, and temporary files and locks stay behind, because no `defer` runs. It matters when
      clean-up has been deferred earlier in any caller. Exiting from `main` after the real work has returned is fine.
    keywords: ["defer ... os.Exit(", "defer ... log.Fatal(", "defer ... log.Fatalf("]
    source: https://pkg.go.dev/os#Exit
