# Pitfalls of Rust that compile and read well. docs/configuration.md describes the format.
knowledge:
  - id: rs-as-cast
    languages: [rust]
    title: as truncates and wraps without complaint
    text: >-
      Casting to a narrower integer keeps the low bits, a negative number becomes a huge unsigned one, and a float
      saturates, with NaN giving 0. No build mode checks it. Widening is safe, as is a value already known to be in
      range; `try_from` reports the rest.
    keywords: ["as u8", "as u16", "as u32", "as i8", "as i16", "as i32", "as usize"]
    source: https://doc.rust-lang.org/reference/expressions/operator-expr.html#numeric-cast

  - id: rs-overflow
    languages: [rust]
    title: Integer overflow panics in debug builds and wraps in release builds
    text: >-
      `len() - 1` on an empty collection, or a sum of sizes from outside, becomes a wrong number in production unless
      `overflow-checks` is on. It is fine after a guard on the operands, or with the `checked_` and `saturating_`
      methods.
    keywords: [".len() -", ".count() -", "-= 1"]
    source: https://doc.rust-lang.org/book/ch03-02-data-types.html#integer-overflow

  - id: rs-str-byte-index
    languages: [rust]
    title: Strings are indexed by bytes, and panic inside a character
    text: >-
      `&s[..n]`, `truncate` and `split_at` panic when `n` falls within a multi-byte character, and `len()` counts
      bytes. ASCII tests never show it. Offsets from `find` or `char_indices` are safe, and `get(..n)` returns `None`
      instead.
    keywords: ["&s[..", "&text[..", "&name[..", "&line[..", "&s[1..", ".truncate( ... push_str(", ".split_at(",
      ".chars().enumerate(", "[.. ... ].to_string("]
    source: https://doc.rust-lang.org/book/ch08-02-strings.html#slicing-strings

  - id: rs-guard-in-scrutinee
    languages: [rust]
    title: A guard made in match or if let lives through the body
    text: >-
      The temporary in `match m.lock().unwrap().get(k)` or `while let` is held until the whole block ends, so locking
      again inside deadlocks. Edition 2024 releases it before the `else` of an `if let`, but not in the first branch
      or in a `match`. Copying the value out in a `let` statement of its own releases it at once.
    keywords: [".lock().unwrap() {", ".read().unwrap() {", "if let ... .lock().unwrap().",
      "while let ... .lock().unwrap().", "match ... .lock().unwrap().", "if let ... .read().unwrap().",
      "if let ... .lock().await."]
    source: https://doc.rust-lang.org/edition-guide/rust-2024/temporary-if-let-scope.html

  - id: rs-underscore-drops
    languages: [rust]
    title: let _ = drops the value at once
    text: >-
      `_` binds nothing, so a permit, span guard or temporary folder assigned to it is released on that line, and a
      future assigned to it never runs. A name such as `_guard` lasts to the end of the scope. Discarding a `Result`
      on purpose is a different and common use.
    keywords: ["let _ = ... .acquire(", "let _ = ... .enter(", "let _ = ... .lock(", "let _ = ... tempdir(",
      "let _ = ... guard"]
    source: https://doc.rust-lang.org/book/ch19-03-pattern-syntax.html

  - id: rs-refcell
    languages: [rust]
    title: A RefCell panics when it is borrowed twice
    text: >-
      `borrow_mut` panics while any other borrow lives, including one held by a loop, a `match` or a caller further up
      that has invoked a callback. The compiler cannot see it. Borrows that end within one simple statement are safe.
    keywords: [borrow_mut(]
    source: https://doc.rust-lang.org/std/cell/struct.RefCell.html#method.borrow_mut

  - id: rs-recursive-read-lock
    languages: [rust]
    title: Reading an RwLock twice on one thread can deadlock
    text: >-
      A writer that waits between the two reads may block the second, so calling a locking method while holding a read
      guard hangs, though only under contention. Taking `write` while a read guard lives never succeeds. Dropping the
      guard first is safe if the state is then checked again.
    keywords: [RwLock, ".read().unwrap(", ".write().unwrap("]
    source: https://doc.rust-lang.org/std/sync/struct.RwLock.html

  - id: rs-blocking-in-async
    languages: [rust]
    title: Blocking inside async code stalls other tasks
    text: >-
      `thread::sleep`, `std::fs` and blocking receives hold the executor's thread, and a `std::sync` guard kept across
      `.await` can deadlock with another task on it. It matters on a runtime that serves concurrent work.
      `spawn_blocking`, the runtime's own timers, and guards dropped before the `.await` are fine.
    keywords: ["async fn ... thread::sleep(", "async fn ... std::fs::", ".await ... thread::sleep(",
      ".lock().unwrap(); ... .await", "async fn ... block_on("]
    source: https://doc.rust-lang.org/std/thread/fn.sleep.html

  - id: rs-cancelled-future
    languages: [rust]
    title: A future can be dropped at any await
    text: >-
      The losing branch of `select!`, or a future under a timeout, stops where it last waited, so half-read bytes are
      lost and code after that `.await` never runs. In a loop this corrupts a stream read with `read_exact` or written
      with `write_all`. Operations documented as cancel safe, and futures pinned outside the loop, are fine.
    keywords: ["select!", time::timeout(, "timeout( ... .await"]

  - id: rs-bufwriter-flush
    languages: [rust]
    title: Dropping a BufWriter hides write errors
    text: >-
      The last of the data is written on drop and any error is ignored, so a full disk leaves a short file and an
      `Ok`. Renaming or reading the file while the writer lives also misses that data. An explicit `flush()?` or
      `into_inner()` settles both.
    keywords: [BufWriter]
    source: https://doc.rust-lang.org/std/io/struct.BufWriter.html

  - id: rs-partial-write
    languages: [rust]
    title: write and read may handle only part of the buffer
    text: >-
      Both return a count that can be smaller than the buffer without being an error, which small files rarely show
      and sockets and pipes do. `write_all` and `read_exact` keep going, and a loop that uses the count is fine.
    keywords: [".write(&", '.write(b"', ".write(buf", ".write(data", ".read(&mut"]
    source: https://doc.rust-lang.org/std/io/trait.Write.html#tymethod.write

  - id: rs-open-without-truncate
    languages: [rust]
    title: write(true) does not empty an existing file
    text: >-
      Shorter new content leaves the old tail in place, which corrupts the file on its second save. `truncate(true)`,
      `append(true)`, `create_new(true)` and `File::create` avoid it, and patching a file in place wants this
      behaviour.
    keywords: [OpenOptions, ".write(true)"]
    source: https://doc.rust-lang.org/std/fs/struct.OpenOptions.html#method.write

  - id: rs-join-discards-base
    languages: [rust]
    title: Joining an absolute path discards the base
    text: >-
      `base.join(name)` gives just `name` when it is absolute, and keeps `..`, which `starts_with` does not resolve.
      With a name from a user or an archive, the result can be any file. Constant names are fine, as is allowing only
      `Component::Normal` parts.
    keywords: ["dir.join(&", "root.join(&", "base.join(&", ".join(name)", ".join(path)", ".join(filename)",
      ".join(file_name)", ".join(entry."]
    source: https://doc.rust-lang.org/std/path/struct.Path.html#method.join

  - id: rs-with-extension
    languages: [rust]
    title: with_extension replaces whatever follows the last dot
    text: >-
      `app-1.2` becomes `app-1.tmp`, and `a.json` and `a.yaml` both become `a.tmp`, so distinct files collide. It is
      right for swapping a known extension; `with_added_extension` (1.91 and later) appends one.
    keywords: [with_extension(, set_extension(]
    source: https://doc.rust-lang.org/std/path/struct.Path.html#method.with_extension

  - id: rs-exists-hides-errors
    languages: [rust]
    title: Path::exists answers false when it cannot tell
    text: >-
      A permission error or a broken link reads as "absent", so code may overwrite, skip or recreate something that is
      there, and the answer can change before it is used. `try_exists` returns the permission error, and `create_new`
      checks atomically. It is fine for a hint or a message.
    keywords: [".exists("]
    source: https://doc.rust-lang.org/std/path/struct.Path.html#method.exists

  - id: rs-command-status
    languages: [rust]
    title: A command that fails is still Ok
    text: >-
      `status()` and `output()` return `Err` when the program could not be run, not when it exits with a failure, so
      `?` alone carries on with empty output. It is handled once `success()` or the code is tested.
    keywords: ["Command::new( ... .status(", "Command::new( ... .output("]
    source: https://doc.rust-lang.org/std/process/struct.Command.html#method.status

  - id: rs-child-process
    languages: [rust]
    title: A Child outlives its handle, and blocks on a full pipe
    text: >-
      Dropping a `Child`, as an early `?` does, neither kills nor reaps the process. With piped output, `wait()` or a
      large write to its stdin hangs once a pipe that nobody reads fills up. `output()` and `wait_with_output()` drain
      the pipes and wait.
    keywords: ["Command::new( ... .spawn(", Stdio::piped(]
    source: https://doc.rust-lang.org/std/process/struct.Child.html

  - id: rs-exit-skips-drop
    languages: [rust]
    title: process::exit runs no destructors
    text: >-
      Buffered writers are not flushed, and temporary files and lock files that rely on `Drop` stay behind. It is fine
      when nothing of the kind is alive; returning an `ExitCode` from `main` drops its values first.
    keywords: [process::exit(]
    source: https://doc.rust-lang.org/std/process/fn.exit.html

  - id: rs-hashmap-order
    languages: [rust]
    title: HashMap and HashSet iterate in a different order on each run
    text: >-
      Output, a hash or a "first match" that follows their order is not reproducible. It is fine when the items are
      sorted afterwards or the order is irrelevant; `BTreeMap` iterates by key.
    keywords: ["HashMap ... .keys(", "HashMap ... .values(", "HashMap ... .iter() ... .join(",
      "HashSet ... .into_iter().collect"]
    source: https://doc.rust-lang.org/std/collections/struct.HashMap.html

  - id: rs-needs-sorted
    languages: [rust]
    title: dedup and binary_search assume sorted input
    text: >-
      `dedup` removes only neighbouring repeats, and `binary_search` gives a meaningless answer on a slice that is not
      sorted by the same key. Neither complains. They are right after a matching sort, with no push in between.
    keywords: [".dedup(", ".dedup_by(", ".dedup_by_key(", ".binary_search(", ".binary_search_by(",
      ".binary_search_by_key("]
    source: https://doc.rust-lang.org/std/vec/struct.Vec.html#method.dedup

  - id: rs-partial-order
    languages: [rust]
    title: Sorting floats with partial_cmp fails on NaN
    text: >-
      `partial_cmp(..).unwrap()` panics on NaN, and `unwrap_or(Equal)` is no total order, so the sort may give any
      order or, in recent versions, panic. `total_cmp` is safe, and so is data that cannot hold NaN.
    keywords: [".partial_cmp("]
    source: https://doc.rust-lang.org/std/primitive.slice.html#method.sort_by

  - id: rs-eager-argument
    languages: [rust]
    title: unwrap_or and then_some evaluate their argument every time
    text: >-
      The argument is computed before the method looks at the value, so its side effect, panic or `?` happens even
      when it is not needed, as in `(n > 0).then_some(n - 1)`. Constants and cheap pure values are fine;
      `unwrap_or_else` and `then` are lazy.
    keywords: [".then_some(", ".unwrap_or(self.", ".unwrap_or(panic!", ".unwrap_or( ... ()?)", ".or(Some("]
    source: https://doc.rust-lang.org/std/option/enum.Option.html#method.unwrap_or

  - id: rs-zip-truncates
    languages: [rust]
    title: zip stops silently at the shorter side
    text: >-
      Extra items are ignored, so `a.iter().zip(b).all(...)` calls a prefix, or an empty input, equal to the whole. It
      is fine after comparing the lengths, or when one side is endless on purpose.
    keywords: [".zip("]
    source: https://doc.rust-lang.org/std/iter/trait.Iterator.html#method.zip

  - id: rs-dropped-errors
    languages: [rust]
    title: flatten and filter_map(Result::ok) throw errors away
    text: >-
      On `lines()` or `read_dir`, a failed item is skipped, so partial input passes for complete, and a reader that
      keeps failing makes the loop endless. Collecting into a `Result` keeps the first error. It is fine when skipping
      bad items is the stated aim.
    keywords: ["filter_map(Result::ok", ".lines().flatten(", "read_dir( ... .flatten(", ".filter_map( ... .ok())"]
    source: https://doc.rust-lang.org/std/io/trait.BufRead.html#method.lines

  - id: rs-debug-assert
    languages: [rust]
    title: debug_assert! does nothing in release builds
    text: >-
      Its expression is not even evaluated there, so a side effect inside it disappears, and a check that guards input
      or `unsafe` code is gone. Tests run in debug mode and pass. It is right for pure checks of internal invariants.
    keywords: [debug_assert, debug_assert_eq, debug_assert_ne]
    source: https://doc.rust-lang.org/std/macro.debug_assert.html

  - id: rs-system-time
    languages: [rust]
    title: SystemTime can go backwards
    text: >-
      `duration_since` and `elapsed` return an error when the clock was set back or a file's time lies in the future,
      so unwrapping them panics now and then. `Instant` is the clock for measuring; measuring the present from
      `UNIX_EPOCH` is safe in practice.
    keywords: [".duration_since(", ".elapsed().unwrap(", ".modified("]
    source: https://doc.rust-lang.org/std/time/struct.SystemTime.html#method.duration_since

  - id: rs-dangling-cstring
    languages: [rust]
    title: A pointer into a temporary CString dangles
    text: >-
      `let p = CString::new(s)?.as_ptr();` frees the string at the end of that statement, and raw pointers are not
      borrow-checked. It is safe while a named `CString` outlives every use, or as a direct argument to a function
      that does not keep the pointer.
    keywords: [CString::new(]
    source: https://doc.rust-lang.org/std/ffi/struct.CString.html#method.as_ptr

  - id: rs-hash-eq
    languages: [rust]
    title: Hash must agree with a hand-written PartialEq
    text: >-
      If `eq` ignores a field or letter case that the derived `Hash` includes, equal keys hash differently, and maps
      miss them or hold both. Deriving both, or writing both over the same data, is right.
    keywords: ["impl PartialEq for", "impl Hash for"]
    source: https://doc.rust-lang.org/std/hash/trait.Hash.html#hash-and-eq

  - id: rs-trim-matches
    languages: [rust]
    title: trim_start_matches removes every repeat of the prefix
    text: >-
      `"../../a".trim_start_matches("../")` gives `"a"`, and the caller cannot tell whether anything matched.
      `strip_prefix` and `strip_suffix` remove exactly one. It is right for padding, such as leading zeros or slashes.
    keywords: [trim_start_matches(, trim_end_matches(]
    source: https://doc.rust-lang.org/std/primitive.str.html#method.trim_start_matches
