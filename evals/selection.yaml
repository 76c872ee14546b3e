# Frozen: evals/preregistration.yaml holds its digest. evals/README.md describes the format and the arms.
version: 1
credit: 46 of the 60 fixes and clean changes follow the selection of jdziat/open-nitpick (Apache-2.0). The other 14, the introducing commits, and all locations and defect sentences are model-labelled.
repositories:
  - name: encode/httpx
    url: https://github.com/encode/httpx.git
    branch: master
  - name: prometheus/prometheus
    url: https://github.com/prometheus/prometheus.git
  - name: typescript-eslint/typescript-eslint
    url: https://github.com/typescript-eslint/typescript-eslint.git
  - name: rust-lang/cargo
    url: https://github.com/rust-lang/cargo.git
    branch: master
    holdout: true
cases:
  - id: httpx-89599a95-pre-fix
    repository: encode/httpx
    language: python
    arm: pre-fix
    parent: 8ecb86f0d74ffc52d4663214fae9526bee89358d
    commit: 89599a9541af14bcf906fc4ed58ccbdf403802ba
    selected_by: jdziat/open-nitpick
    defects:
      - id: httpx-89599a95
        class: security
        description: With verification turned off the function returns its context early, before the client certificate is loaded, so a supplied certificate is silently ignored.
        labels: model-labelled
        fixed_by: 89599a9541af14bcf906fc4ed58ccbdf403802ba
        places:
          - file: httpx/_config.py
            first: 41
            last: 45
  - id: httpx-ee432c0d-pre-fix
    repository: encode/httpx
    language: python
    arm: pre-fix
    parent: df5dbc05580a4c3225e70153729e2a306d67a472
    commit: ee432c0d3098375df258b6d5844e7569080b2369
    selected_by: jdziat/open-nitpick
    defects:
      - id: httpx-ee432c0d
        class: correctness
        description: The safe-character sets for path, query and fragment leave out delimiters that have no special role there, such as square brackets, so those characters get percent-escaped needlessly.
        labels: model-labelled
        fixed_by: ee432c0d3098375df258b6d5844e7569080b2369
        places:
          - file: httpx/_urlparse.py
            first: 256
            last: 262
  - id: httpx-9ae170a9-pre-fix
    repository: encode/httpx
    language: python
    arm: pre-fix
    parent: 15d09a3bbc20372cd87e48f17f7c9381c8220a0f
    commit: 9ae170a936df39f42a6ddf8eb2c27026e20bea7e
    selected_by: jdziat/open-nitpick
    defects:
      - id: httpx-9ae170a9
        class: correctness
        description: Quoting leaves existing percent escapes alone even when other characters in the same string need encoding, so a value holding both is only half encoded and decodes to something else.
        labels: model-labelled
        fixed_by: 9ae170a936df39f42a6ddf8eb2c27026e20bea7e
        places:
          - file: httpx/_urlparse.py
            first: 414
            last: 423
  - id: httpx-15d09a3b-pre-fix
    repository: encode/httpx
    language: python
    arm: pre-fix
    parent: 7d7c4f15b8784e4a550d974139acfa64193b32c2
    commit: 15d09a3bbc20372cd87e48f17f7c9381c8220a0f
    selected_by: jdziat/open-nitpick
    defects:
      - id: httpx-15d09a3b
        class: correctness
        description: Every NO_PROXY entry is turned into a wildcard domain pattern, which is wrong for IP addresses and localhost and is malformed for an IPv6 address without brackets.
        labels: model-labelled
        fixed_by: 15d09a3bbc20372cd87e48f17f7c9381c8220a0f
        places:
          - file: httpx/_utils.py
            first: 256
            last: 262
  - id: httpx-85c5898d-pre-fix
    repository: encode/httpx
    language: python
    arm: pre-fix
    parent: e486fbceea7a933baa4b52852681f9c6ac80ac96
    commit: 85c5898d8e48011ab7b660fe8aac58910e45c84b
    selected_by: jdziat/open-nitpick
    defects:
      - id: httpx-85c5898d
        class: resource
        description: The line decoder copies the whole remaining text after each line it finds, so iterating over the lines of a large chunk takes quadratic time.
        labels: model-labelled
        fixed_by: 85c5898d8e48011ab7b660fe8aac58910e45c84b
        places:
          - file: httpx/_decoders.py
            first: 285
            last: 308
  - id: httpx-7f0d43da-pre-fix
    repository: encode/httpx
    language: python
    arm: pre-fix
    parent: 0f1ff50a1e88ddee0c7ffe4ef1c04f0dc30cc6ab
    commit: 7f0d43daad60b37d07f7734a83986e9dade59bf7
    selected_by: jdziat/open-nitpick
    defects:
      - id: httpx-7f0d43da
        class: resource
        description: The client closes its connections from a finaliser, so teardown runs unreliably at whatever moment garbage collection or interpreter exit picks.
        labels: model-labelled
        fixed_by: 7f0d43daad60b37d07f7734a83986e9dade59bf7
        places:
          - file: httpx/_client.py
            first: 1276
            last: 1281
  - id: httpx-10b60d47-pre-fix
    repository: encode/httpx
    language: python
    arm: pre-fix
    parent: 06498df528d0f6e0b0fe9c2695b56aedf03de635
    commit: 10b60d47c71e352f06c418f31095f381ea36c6b8
    selected_by: jdziat/open-nitpick
    defects:
      - id: httpx-10b60d47
        class: correctness
        description: For an already read empty body the default chunk size becomes zero and is used as a range step, so iterating over the bytes raises ValueError.
        labels: model-labelled
        fixed_by: 10b60d47c71e352f06c418f31095f381ea36c6b8
        places:
          - file: httpx/_models.py
            first: 1490
            last: 1492
  - id: httpx-81f385c4-pre-fix
    repository: encode/httpx
    language: python
    arm: pre-fix
    parent: 4fbf2751ec353b09fafe9e3b22cbe07e49a26442
    commit: 81f385c484f1c2f189e8e9d05b02d16240bec199
    selected_by: jdziat/open-nitpick
    defects:
      - id: httpx-81f385c4
        class: contract
        description: The top-level stream function accepts a timeout but never hands it to the client it builds, so the default timeout always applies.
        labels: model-labelled
        fixed_by: 81f385c484f1c2f189e8e9d05b02d16240bec199
        places:
          - file: httpx/_api.py
            first: 144
            last: 146
  - id: httpx-02a692ab-pre-fix
    repository: encode/httpx
    language: python
    arm: pre-fix
    parent: d964343fa14852bcf475a83ef9774f8c388317d7
    commit: 02a692aba574a8e1ea7abd6fdfbfa77258ad8e6e
    selected_by: jdziat/open-nitpick
    defects:
      - id: httpx-02a692ab
        class: correctness
        description: When the URL has no explicit port the missing value is stringified into SERVER_PORT, so the WSGI app gets the word None instead of 80 or 443.
        labels: model-labelled
        fixed_by: 02a692aba574a8e1ea7abd6fdfbfa77258ad8e6e
        places:
          - file: httpx/_transports/wsgi.py
            first: 75
            last: 90
  - id: httpx-2961f267-pre-fix
    repository: encode/httpx
    language: python
    arm: pre-fix
    parent: 0af6d9a25469718d1bf9adc64a04f79a660fc316
    commit: 2961f267fdcd84539defeb006a07a56b94f15dba
    selected_by: jdziat/open-nitpick
    defects:
      - id: httpx-2961f267
        class: correctness
        description: PATH_INFO is filled from the raw request path without undoing percent escapes, although WSGI apps expect a decoded path.
        labels: model-labelled
        fixed_by: 2961f267fdcd84539defeb006a07a56b94f15dba
        places:
          - file: httpx/_transports/wsgi.py
            first: 86
            last: 86
  - id: httpx-89599a95-repaired
    repository: encode/httpx
    language: python
    arm: repaired
    parent: 8ecb86f0d74ffc52d4663214fae9526bee89358d
    commit: 89599a9541af14bcf906fc4ed58ccbdf403802ba
    selected_by: jdziat/open-nitpick
    defects:
      - id: httpx-89599a95
        class: security
        description: With verification turned off the function returns its context early, before the client certificate is loaded, so a supplied certificate is silently ignored.
        labels: model-labelled
        fixed_by: 89599a9541af14bcf906fc4ed58ccbdf403802ba
        places:
          - file: httpx/_config.py
            first: 41
            last: 44
  - id: httpx-ee432c0d-repaired
    repository: encode/httpx
    language: python
    arm: repaired
    parent: df5dbc05580a4c3225e70153729e2a306d67a472
    commit: ee432c0d3098375df258b6d5844e7569080b2369
    selected_by: jdziat/open-nitpick
    defects:
      - id: httpx-ee432c0d
        class: correctness
        description: The safe-character sets for path, query and fragment leave out delimiters that have no special role there, such as square brackets, so those characters get percent-escaped needlessly.
        labels: model-labelled
        fixed_by: ee432c0d3098375df258b6d5844e7569080b2369
        places:
          - file: httpx/_urlparse.py
            first: 256
            last: 269
  - id: httpx-9ae170a9-repaired
    repository: encode/httpx
    language: python
    arm: repaired
    parent: 15d09a3bbc20372cd87e48f17f7c9381c8220a0f
    commit: 9ae170a936df39f42a6ddf8eb2c27026e20bea7e
    selected_by: jdziat/open-nitpick
    defects:
      - id: httpx-9ae170a9
        class: correctness
        description: Quoting leaves existing percent escapes alone even when other characters in the same string need encoding, so a value holding both is only half encoded and decodes to something else.
        labels: model-labelled
        fixed_by: 9ae170a936df39f42a6ddf8eb2c27026e20bea7e
        places:
          - file: httpx/_urlparse.py
            first: 414
            last: 439
  - id: httpx-15d09a3b-repaired
    repository: encode/httpx
    language: python
    arm: repaired
    parent: 7d7c4f15b8784e4a550d974139acfa64193b32c2
    commit: 15d09a3bbc20372cd87e48f17f7c9381c8220a0f
    selected_by: jdziat/open-nitpick
    defects:
      - id: httpx-15d09a3b
        class: correctness
        description: Every NO_PROXY entry is turned into a wildcard domain pattern, which is wrong for IP addresses and localhost and is malformed for an IPv6 address without brackets.
        labels: model-labelled
        fixed_by: 15d09a3bbc20372cd87e48f17f7c9381c8220a0f
        places:
          - file: httpx/_utils.py
            first: 257
            last: 272
  - id: httpx-85c5898d-repaired
    repository: encode/httpx
    language: python
    arm: repaired
    parent: e486fbceea7a933baa4b52852681f9c6ac80ac96
    commit: 85c5898d8e48011ab7b660fe8aac58910e45c84b
    selected_by: jdziat/open-nitpick
    defects:
      - id: httpx-85c5898d
        class: resource
        description: The line decoder copies the whole remaining text after each line it finds, so iterating over the lines of a large chunk takes quadratic time.
        labels: model-labelled
        fixed_by: 85c5898d8e48011ab7b660fe8aac58910e45c84b
        places:
          - file: httpx/_decoders.py
            first: 270
            last: 301
  - id: httpx-7f0d43da-repaired
    repository: encode/httpx
    language: python
    arm: repaired
    parent: 0f1ff50a1e88ddee0c7ffe4ef1c04f0dc30cc6ab
    commit: 7f0d43daad60b37d07f7734a83986e9dade59bf7
    selected_by: jdziat/open-nitpick
    defects:
      - id: httpx-7f0d43da
        class: resource
        description: The client closes its connections from a finaliser, so teardown runs unreliably at whatever moment garbage collection or interpreter exit picks.
        labels: model-labelled
        fixed_by: 7f0d43daad60b37d07f7734a83986e9dade59bf7
        places:
          - file: httpx/_client.py
            first: 1276
            last: 1276
  - id: httpx-10b60d47-repaired
    repository: encode/httpx
    language: python
    arm: repaired
    parent: 06498df528d0f6e0b0fe9c2695b56aedf03de635
    commit: 10b60d47c71e352f06c418f31095f381ea36c6b8
    selected_by: jdziat/open-nitpick
    defects:
      - id: httpx-10b60d47
        class: correctness
        description: For an already read empty body the default chunk size becomes zero and is used as a range step, so iterating over the bytes raises ValueError.
        labels: model-labelled
        fixed_by: 10b60d47c71e352f06c418f31095f381ea36c6b8
        places:
          - file: httpx/_models.py
            first: 1490
            last: 1492
  - id: httpx-81f385c4-repaired
    repository: encode/httpx
    language: python
    arm: repaired
    parent: 4fbf2751ec353b09fafe9e3b22cbe07e49a26442
    commit: 81f385c484f1c2f189e8e9d05b02d16240bec199
    selected_by: jdziat/open-nitpick
    defects:
      - id: httpx-81f385c4
        class: contract
        description: The top-level stream function accepts a timeout but never hands it to the client it builds, so the default timeout always applies.
        labels: model-labelled
        fixed_by: 81f385c484f1c2f189e8e9d05b02d16240bec199
        places:
          - file: httpx/_api.py
            first: 144
            last: 151
  - id: httpx-02a692ab-repaired
    repository: encode/httpx
    language: python
    arm: repaired
    parent: d964343fa14852bcf475a83ef9774f8c388317d7
    commit: 02a692aba574a8e1ea7abd6fdfbfa77258ad8e6e
    selected_by: jdziat/open-nitpick
    defects:
      - id: httpx-02a692ab
        class: correctness
        description: When the URL has no explicit port the missing value is stringified into SERVER_PORT, so the WSGI app gets the word None instead of 80 or 443.
        labels: model-labelled
        fixed_by: 02a692aba574a8e1ea7abd6fdfbfa77258ad8e6e
        places:
          - file: httpx/_transports/wsgi.py
            first: 75
            last: 93
  - id: httpx-2961f267-repaired
    repository: encode/httpx
    language: python
    arm: repaired
    parent: 0af6d9a25469718d1bf9adc64a04f79a660fc316
    commit: 2961f267fdcd84539defeb006a07a56b94f15dba
    selected_by: jdziat/open-nitpick
    defects:
      - id: httpx-2961f267
        class: correctness
        description: PATH_INFO is filled from the raw request path without undoing percent escapes, although WSGI apps expect a decoded path.
        labels: model-labelled
        fixed_by: 2961f267fdcd84539defeb006a07a56b94f15dba
        places:
          - file: httpx/_transports/wsgi.py
            first: 87
            last: 87
  - id: httpx-a4161062-clean
    repository: encode/httpx
    language: python
    arm: clean
    parent: 7d3a5347a9717169c00c73b71ba7c560e9a04443
    commit: a4161062501a32ce258e9f990737d494bfe419aa
    selected_by: jdziat/open-nitpick
  - id: httpx-83c81aa9-clean
    repository: encode/httpx
    language: python
    arm: clean
    parent: 82ba15b52189eacec74f2ec7dbd81f3c70a69261
    commit: 83c81aa9b8ef0f7825df413a673e6d9300065f3a
    selected_by: jdziat/open-nitpick
  - id: httpx-869714fb-clean
    repository: encode/httpx
    language: python
    arm: clean
    parent: 00a875db934b26868a8bb740d6bbf5ce344b1f65
    commit: 869714fbf5f2a1bfda8d6f906930f49032507d7a
    selected_by: jdziat/open-nitpick
  - id: httpx-00a875db-clean
    repository: encode/httpx
    language: python
    arm: clean
    parent: 66e0f4b6f8df5c744681cb8306f416f48b0a0e35
    commit: 00a875db934b26868a8bb740d6bbf5ce344b1f65
    selected_by: jdziat/open-nitpick
  - id: httpx-b0bf2a75-clean
    repository: encode/httpx
    language: python
    arm: clean
    parent: a9f4d018e164980c916bfd6f254307957178e45d
    commit: b0bf2a7513bdbe6877c4ff1f577bb968a8515ccf
    selected_by: jdziat/open-nitpick
  - id: httpx-57daabf6-introduced
    repository: encode/httpx
    language: python
    arm: introduced
    parent: 7c53d99da8351eea5ff71e1fa829e1d2e9727c0d
    commit: 57daabf673705954afa94686c0002801c93d31f3
    selected_by: model-labelled
    defects:
      - id: httpx-ee432c0d
        class: correctness
        description: The safe-character sets for path, query and fragment leave out delimiters that have no special role there, such as square brackets, so those characters get percent-escaped needlessly.
        labels: model-labelled
        fixed_by: ee432c0d3098375df258b6d5844e7569080b2369
        places:
          - file: httpx/_urlparse.py
            first: 268
            last: 274
      - id: httpx-9ae170a9
        class: correctness
        description: Quoting leaves existing percent escapes alone even when other characters in the same string need encoding, so a value holding both is only half encoded and decodes to something else.
        labels: model-labelled
        fixed_by: 9ae170a936df39f42a6ddf8eb2c27026e20bea7e
        places:
          - file: httpx/_urlparse.py
            first: 426
            last: 435
  - id: httpx-682cad39-introduced
    repository: encode/httpx
    language: python
    arm: introduced
    parent: f67e925f72166ac89c4ff430540173b5910ec315
    commit: 682cad39ebd7468f65d9590ed68bd03f5a7f8ec8
    selected_by: model-labelled
    defects:
      - id: httpx-15d09a3b
        class: correctness
        description: Every NO_PROXY entry is turned into a wildcard domain pattern, which is wrong for IP addresses and localhost and is malformed for an IPv6 address without brackets.
        labels: model-labelled
        fixed_by: 15d09a3bbc20372cd87e48f17f7c9381c8220a0f
        places:
          - file: httpx/_utils.py
            first: 326
            last: 332
  - id: httpx-248aa580-introduced
    repository: encode/httpx
    language: python
    arm: introduced
    parent: fdaa01275a1b80e54be4423e579f9a19f7c63d8f
    commit: 248aa580a1931840acb1dfc22524f2ad71d63b61
    selected_by: model-labelled
    defects:
      - id: httpx-85c5898d
        class: resource
        description: The line decoder copies the whole remaining text after each line it finds, so iterating over the lines of a large chunk takes quadratic time.
        labels: model-labelled
        fixed_by: 85c5898d8e48011ab7b660fe8aac58910e45c84b
        places:
          - file: httpx/decoders.py
            first: 235
            last: 258
  - id: httpx-27df5e49-introduced
    repository: encode/httpx
    language: python
    arm: introduced
    parent: c4d2e6fa2872e9f035e5369d25e94aec8886b18e
    commit: 27df5e49c7a97a17f68862a3fa901c11e30a4b5a
    selected_by: model-labelled
    defects:
      - id: httpx-10b60d47
        class: correctness
        description: For an already read empty body the default chunk size becomes zero and is used as a range step, so iterating over the bytes raises ValueError.
        labels: model-labelled
        fixed_by: 10b60d47c71e352f06c418f31095f381ea36c6b8
        places:
          - file: httpx/_models.py
            first: 1173
            last: 1175
  - id: httpx-8fd5b710-introduced
    repository: encode/httpx
    language: python
    arm: introduced
    parent: ed19995747ff4b421e009a276f5983b5264a04dc
    commit: 8fd5b71016c10dd266a058966f3ff3843e3ce9c6
    selected_by: model-labelled
    defects:
      - id: httpx-81f385c4
        class: contract
        description: The top-level stream function accepts a timeout but never hands it to the client it builds, so the default timeout always applies.
        labels: model-labelled
        fixed_by: 81f385c484f1c2f189e8e9d05b02d16240bec199
        places:
          - file: httpx/_api.py
            first: 140
            last: 142
  - id: prometheus-7b61de40-pre-fix
    repository: prometheus/prometheus
    language: go
    arm: pre-fix
    parent: 216edd239d0d0a0cf2106a6d56aafd750b3de4ce
    commit: 7b61de40d34e571abb91de1f6467a7a3aedf9e32
    selected_by: jdziat/open-nitpick
    defects:
      - id: prometheus-7b61de40
        class: correctness
        description: The samples and series that info() builds do not carry over the flag for dropping the metric name, so under delayed name removal a name that should be gone reappears.
        labels: model-labelled
        fixed_by: 7b61de40d34e571abb91de1f6467a7a3aedf9e32
        places:
          - file: promql/info.go
            first: 513
            last: 517
  - id: prometheus-50ffaa38-pre-fix
    repository: prometheus/prometheus
    language: go
    arm: pre-fix
    parent: e4d0e59c87afd0ca06010a03478ad8f89981085b
    commit: 50ffaa38fae9248f80680f027e91637202bebd1b
    selected_by: jdziat/open-nitpick
    defects:
      - id: prometheus-50ffaa38
        class: correctness
        description: When the target channel is closed the break only leaves the select, so the outer loop spins on the closed channel instead of returning.
        labels: model-labelled
        fixed_by: 50ffaa38fae9248f80680f027e91637202bebd1b
        places:
          - file: scrape/manager.go
            first: 215
            last: 218
  - id: prometheus-39359eb7-pre-fix
    repository: prometheus/prometheus
    language: go
    arm: pre-fix
    parent: fa365c3a62f50e01f6ca68e4b09d5fdddc591a7c
    commit: 39359eb784397136c1aa91046915ca6c2ec93b42
    selected_by: jdziat/open-nitpick
    defects:
      - id: prometheus-39359eb7
        class: correctness
        description: The validity check for cached head chunks cannot see that older chunks were truncated, so chunk IDs are resolved against a stale slice and yield the wrong chunk or none.
        labels: model-labelled
        fixed_by: 39359eb784397136c1aa91046915ca6c2ec93b42
        places:
          - file: tsdb/head_read.go
            first: 513
            last: 516
  - id: prometheus-6b5c0b32-pre-fix
    repository: prometheus/prometheus
    language: go
    arm: pre-fix
    parent: 8b25b26a7653d9c7444f217a7f2ae9b327bda921
    commit: 6b5c0b327a5ec706029dfebb7bd7bbd6d1611ce6
    selected_by: jdziat/open-nitpick
    defects:
      - id: prometheus-6b5c0b32
        class: resource
        description: WAL replay does not memory-map finished chunks on the histogram path as it does for floats, so they pile up on the heap during a long replay.
        labels: model-labelled
        fixed_by: 6b5c0b327a5ec706029dfebb7bd7bbd6d1611ce6
        places:
          - file: tsdb/head_wal.go
            first: 721
            last: 724
  - id: prometheus-f3cbf90e-pre-fix
    repository: prometheus/prometheus
    language: go
    arm: pre-fix
    parent: b8d9a9b77af5501d5920014b8478b21f0e1b16fc
    commit: f3cbf90e1ca3f991244ee1d69948ad799d6de91f
    selected_by: jdziat/open-nitpick
    defects:
      - id: prometheus-f3cbf90e
        class: concurrency
        description: The stripe and series locks are released by plain calls after a chunk write that can panic, so a recovered panic leaves them held and closing the head deadlocks.
        labels: model-labelled
        fixed_by: f3cbf90e1ca3f991244ee1d69948ad799d6de91f
        places:
          - file: tsdb/head.go
            first: 2139
            last: 2153
  - id: prometheus-adc2605d-pre-fix
    repository: prometheus/prometheus
    language: go
    arm: pre-fix
    parent: 98c983239715d0d81b8acf3560d47aba2a6d1649
    commit: adc2605d29d363d43144fb1c6b73252e58fe1978
    selected_by: model-labelled
    defects:
      - id: prometheus-adc2605d
        class: concurrency
        description: The manager reads each pool's dropped-target count without the pool mutex that guards its writes, racing with target synchronisation.
        labels: model-labelled
        fixed_by: adc2605d29d363d43144fb1c6b73252e58fe1978
        places:
          - file: scrape/manager.go
            first: 518
            last: 520
  - id: prometheus-1d2e8aa0-pre-fix
    repository: prometheus/prometheus
    language: go
    arm: pre-fix
    parent: 61e9df5cb61416759316e24b13069342cd1033af
    commit: 1d2e8aa02d2b92ff2814e3d64139cbb8595bd936
    selected_by: model-labelled
    defects:
      - id: prometheus-1d2e8aa0
        class: correctness
        description: The forced-monotonicity annotation of histogram_quantiles takes its position from the label-name argument, so it points at the string rather than at the histogram expression.
        labels: model-labelled
        fixed_by: 1d2e8aa02d2b92ff2814e3d64139cbb8595bd936
        places:
          - file: promql/functions.go
            first: 2272
            last: 2272
  - id: prometheus-afec04d3-pre-fix
    repository: prometheus/prometheus
    language: go
    arm: pre-fix
    parent: 5d90fd1ddae2c27a2d7f8e37e3f2d5fbe597c86c
    commit: afec04d3f547e8010608963993340ddfc5204e54
    selected_by: model-labelled
    defects:
      - id: prometheus-afec04d3
        class: correctness
        description: A non-nil map is taken to mean already matched although the maps are emptied and reused between steps, so range queries with grouped fill modifiers lose samples.
        labels: model-labelled
        fixed_by: afec04d3f547e8010608963993340ddfc5204e54
        places:
          - file: promql/engine.go
            first: 3223
            last: 3226
  - id: prometheus-87866e0c-pre-fix
    repository: prometheus/prometheus
    language: go
    arm: pre-fix
    parent: f9ba49a9b65e278c3851f07a9ab90d7ada1dbd3e
    commit: 87866e0c3f0a79752c61b893df9d52af1c13c860
    selected_by: model-labelled
    defects:
      - id: prometheus-87866e0c
        class: correctness
        description: The error test is inverted for integer histograms, so the series is marked as having a pending commit when the append is rejected and not when it is accepted.
        labels: model-labelled
        fixed_by: 87866e0c3f0a79752c61b893df9d52af1c13c860
        places:
          - file: tsdb/head_append.go
            first: 850
            last: 853
  - id: prometheus-db0c4141-pre-fix
    repository: prometheus/prometheus
    language: go
    arm: pre-fix
    parent: d3eb439eb68d095ea37bbefc9bda52aeaf0af3af
    commit: db0c41410d228b7a6de336bb33a148abb5fa4a82
    selected_by: model-labelled
    defects:
      - id: prometheus-db0c4141
        class: security
        description: Unit and help references from a remote-write request index the symbol table with no bounds check, so a malformed request makes the handler panic.
        labels: model-labelled
        fixed_by: db0c41410d228b7a6de336bb33a148abb5fa4a82
        places:
          - file: prompb/io/prometheus/write/v2/codec.go
            first: 51
            last: 55
  - id: prometheus-7b61de40-repaired
    repository: prometheus/prometheus
    language: go
    arm: repaired
    parent: 216edd239d0d0a0cf2106a6d56aafd750b3de4ce
    commit: 7b61de40d34e571abb91de1f6467a7a3aedf9e32
    selected_by: jdziat/open-nitpick
    defects:
      - id: prometheus-7b61de40
        class: correctness
        description: The samples and series that info() builds do not carry over the flag for dropping the metric name, so under delayed name removal a name that should be gone reappears.
        labels: model-labelled
        fixed_by: 7b61de40d34e571abb91de1f6467a7a3aedf9e32
        places:
          - file: promql/info.go
            first: 514
            last: 519
  - id: prometheus-50ffaa38-repaired
    repository: prometheus/prometheus
    language: go
    arm: repaired
    parent: e4d0e59c87afd0ca06010a03478ad8f89981085b
    commit: 50ffaa38fae9248f80680f027e91637202bebd1b
    selected_by: jdziat/open-nitpick
    defects:
      - id: prometheus-50ffaa38
        class: correctness
        description: When the target channel is closed the break only leaves the select, so the outer loop spins on the closed channel instead of returning.
        labels: model-labelled
        fixed_by: 50ffaa38fae9248f80680f027e91637202bebd1b
        places:
          - file: scrape/manager.go
            first: 215
            last: 218
  - id: prometheus-39359eb7-repaired
    repository: prometheus/prometheus
    language: go
    arm: repaired
    parent: fa365c3a62f50e01f6ca68e4b09d5fdddc591a7c
    commit: 39359eb784397136c1aa91046915ca6c2ec93b42
    selected_by: jdziat/open-nitpick
    defects:
      - id: prometheus-39359eb7
        class: correctness
        description: The validity check for cached head chunks cannot see that older chunks were truncated, so chunk IDs are resolved against a stale slice and yield the wrong chunk or none.
        labels: model-labelled
        fixed_by: 39359eb784397136c1aa91046915ca6c2ec93b42
        places:
          - file: tsdb/head_read.go
            first: 518
            last: 522
  - id: prometheus-6b5c0b32-repaired
    repository: prometheus/prometheus
    language: go
    arm: repaired
    parent: 8b25b26a7653d9c7444f217a7f2ae9b327bda921
    commit: 6b5c0b327a5ec706029dfebb7bd7bbd6d1611ce6
    selected_by: jdziat/open-nitpick
    defects:
      - id: prometheus-6b5c0b32
        class: resource
        description: WAL replay does not memory-map finished chunks on the histogram path as it does for floats, so they pile up on the heap during a long replay.
        labels: model-labelled
        fixed_by: 6b5c0b327a5ec706029dfebb7bd7bbd6d1611ce6
        places:
          - file: tsdb/head_wal.go
            first: 721
            last: 725
  - id: prometheus-f3cbf90e-repaired
    repository: prometheus/prometheus
    language: go
    arm: repaired
    parent: b8d9a9b77af5501d5920014b8478b21f0e1b16fc
    commit: f3cbf90e1ca3f991244ee1d69948ad799d6de91f
    selected_by: jdziat/open-nitpick
    defects:
      - id: prometheus-f3cbf90e
        class: concurrency
        description: The stripe and series locks are released by plain calls after a chunk write that can panic, so a recovered panic leaves them held and closing the head deadlocks.
        labels: model-labelled
        fixed_by: f3cbf90e1ca3f991244ee1d69948ad799d6de91f
        places:
          - file: tsdb/head.go
            first: 2140
            last: 2160
  - id: prometheus-adc2605d-repaired
    repository: prometheus/prometheus
    language: go
    arm: repaired
    parent: 98c983239715d0d81b8acf3560d47aba2a6d1649
    commit: adc2605d29d363d43144fb1c6b73252e58fe1978
    selected_by: model-labelled
    defects:
      - id: prometheus-adc2605d
        class: concurrency
        description: The manager reads each pool's dropped-target count without the pool mutex that guards its writes, racing with target synchronisation.
        labels: model-labelled
        fixed_by: adc2605d29d363d43144fb1c6b73252e58fe1978
        places:
          - file: scrape/manager.go
            first: 518
            last: 520
  - id: prometheus-1d2e8aa0-repaired
    repository: prometheus/prometheus
    language: go
    arm: repaired
    parent: 61e9df5cb61416759316e24b13069342cd1033af
    commit: 1d2e8aa02d2b92ff2814e3d64139cbb8595bd936
    selected_by: model-labelled
    defects:
      - id: prometheus-1d2e8aa0
        class: correctness
        description: The forced-monotonicity annotation of histogram_quantiles takes its position from the label-name argument, so it points at the string rather than at the histogram expression.
        labels: model-labelled
        fixed_by: 1d2e8aa02d2b92ff2814e3d64139cbb8595bd936
        places:
          - file: promql/functions.go
            first: 2272
            last: 2272
  - id: prometheus-afec04d3-repaired
    repository: prometheus/prometheus
    language: go
    arm: repaired
    parent: 5d90fd1ddae2c27a2d7f8e37e3f2d5fbe597c86c
    commit: afec04d3f547e8010608963993340ddfc5204e54
    selected_by: model-labelled
    defects:
      - id: prometheus-afec04d3
        class: correctness
        description: A non-nil map is taken to mean already matched although the maps are emptied and reused between steps, so range queries with grouped fill modifiers lose samples.
        labels: model-labelled
        fixed_by: afec04d3f547e8010608963993340ddfc5204e54
        places:
          - file: promql/engine.go
            first: 3223
            last: 3226
  - id: prometheus-87866e0c-repaired
    repository: prometheus/prometheus
    language: go
    arm: repaired
    parent: f9ba49a9b65e278c3851f07a9ab90d7ada1dbd3e
    commit: 87866e0c3f0a79752c61b893df9d52af1c13c860
    selected_by: model-labelled
    defects:
      - id: prometheus-87866e0c
        class: correctness
        description: The error test is inverted for integer histograms, so the series is marked as having a pending commit when the append is rejected and not when it is accepted.
        labels: model-labelled
        fixed_by: 87866e0c3f0a79752c61b893df9d52af1c13c860
        places:
          - file: tsdb/head_append.go
            first: 850
            last: 853
  - id: prometheus-db0c4141-repaired
    repository: prometheus/prometheus
    language: go
    arm: repaired
    parent: d3eb439eb68d095ea37bbefc9bda52aeaf0af3af
    commit: db0c41410d228b7a6de336bb33a148abb5fa4a82
    selected_by: model-labelled
    defects:
      - id: prometheus-db0c4141
        class: security
        description: Unit and help references from a remote-write request index the symbol table with no bounds check, so a malformed request makes the handler panic.
        labels: model-labelled
        fixed_by: db0c41410d228b7a6de336bb33a148abb5fa4a82
        places:
          - file: prompb/io/prometheus/write/v2/codec.go
            first: 53
            last: 63
  - id: prometheus-0919b89f-clean
    repository: prometheus/prometheus
    language: go
    arm: clean
    parent: 1e68b3b30e2b4c7c44670563b13f2c41758f741a
    commit: 0919b89f56e5c6efcf51e5b17b38a9647ea69b4f
    selected_by: jdziat/open-nitpick
  - id: prometheus-7769495a-clean
    repository: prometheus/prometheus
    language: go
    arm: clean
    parent: 3c44ca757d1932e3fcca317dfc05ad66ce38ac57
    commit: 7769495a4a3e95db7f439e2bd3b729b27e59c5af
    selected_by: jdziat/open-nitpick
  - id: prometheus-7803b9f9-clean
    repository: prometheus/prometheus
    language: go
    arm: clean
    parent: 69f1bc9dadb5d8bfaa4dcd35b30b8925576f51d1
    commit: 7803b9f9d75af7dc0e38727d3da5089f4ce2a423
    selected_by: jdziat/open-nitpick
  - id: prometheus-72a23934-clean
    repository: prometheus/prometheus
    language: go
    arm: clean
    parent: f331aa6d147374c18348f6504b8ff0bde8404f85
    commit: 72a23934ad6fbdb9a545cbe199c820166bb5ba7c
    selected_by: model-labelled
  - id: prometheus-583bc01c-clean
    repository: prometheus/prometheus
    language: go
    arm: clean
    parent: 952efe77ad15e99e0bc835971f4f48a1856ae102
    commit: 583bc01cc9f37bed237880083d44cab0d01e056a
    selected_by: model-labelled
  - id: prometheus-8eb445b8-introduced
    repository: prometheus/prometheus
    language: go
    arm: introduced
    parent: f1c6fab7e15b7328dd35a3aa46a468d8a0f100a7
    commit: 8eb445b8a42132ef568cda3c62f312ce4ecd1ab3
    selected_by: model-labelled
    defects:
      - id: prometheus-50ffaa38
        class: correctness
        description: When the target channel is closed the break only leaves the select, so the outer loop spins on the closed channel instead of returning.
        labels: model-labelled
        fixed_by: 50ffaa38fae9248f80680f027e91637202bebd1b
        places:
          - file: scrape/manager.go
            first: 130
            last: 133
  - id: prometheus-c7b2210a-introduced
    repository: prometheus/prometheus
    language: go
    arm: introduced
    parent: ff144f16fb74563ad16dcd257c60b07b5c1ff0fb
    commit: c7b2210ac3f619feeefdc0075eca3dc81ae757c9
    selected_by: model-labelled
    defects:
      - id: prometheus-39359eb7
        class: correctness
        description: The validity check for cached head chunks cannot see that older chunks were truncated, so chunk IDs are resolved against a stale slice and yield the wrong chunk or none.
        labels: model-labelled
        fixed_by: 39359eb784397136c1aa91046915ca6c2ec93b42
        places:
          - file: tsdb/head_read.go
            first: 482
            last: 485
  - id: prometheus-1e3fef6a-introduced
    repository: prometheus/prometheus
    language: go
    arm: introduced
    parent: 103b8567d6027ccec4524555b2ddaf04742e2797
    commit: 1e3fef6ab0578834a91728ef4fdd1532fa39913d
    selected_by: model-labelled
    defects:
      - id: prometheus-adc2605d
        class: concurrency
        description: The manager reads each pool's dropped-target count without the pool mutex that guards its writes, racing with target synchronisation.
        labels: model-labelled
        fixed_by: adc2605d29d363d43144fb1c6b73252e58fe1978
        places:
          - file: scrape/manager.go
            first: 377
            last: 379
  - id: prometheus-5bd0d00f-introduced
    repository: prometheus/prometheus
    language: go
    arm: introduced
    parent: ece9437624b4c75ee43b4b4794f5ecf426edf538
    commit: 5bd0d00f8ca1ec808015b30f30b3cf1dba656518
    selected_by: model-labelled
    defects:
      - id: prometheus-1d2e8aa0
        class: correctness
        description: The forced-monotonicity annotation of histogram_quantiles takes its position from the label-name argument, so it points at the string rather than at the histogram expression.
        labels: model-labelled
        fixed_by: 1d2e8aa02d2b92ff2814e3d64139cbb8595bd936
        places:
          - file: promql/functions.go
            first: 1837
            last: 1837
  - id: prometheus-b53d7386-introduced
    repository: prometheus/prometheus
    language: go
    arm: introduced
    parent: 333e0dc188cd58fb77c76e1a15849bd10939dc2d
    commit: b53d7386d0c9d535448f6348eed6f2a23bbe3119
    selected_by: model-labelled
    defects:
      - id: prometheus-afec04d3
        class: correctness
        description: A non-nil map is taken to mean already matched although the maps are emptied and reused between steps, so range queries with grouped fill modifiers lose samples.
        labels: model-labelled
        fixed_by: afec04d3f547e8010608963993340ddfc5204e54
        places:
          - file: promql/engine.go
            first: 3095
            last: 3096
  - id: typescript-eslint-abe9011a-pre-fix
    repository: typescript-eslint/typescript-eslint
    language: typescript
    arm: pre-fix
    parent: 79c16e784056ed9d6fea92268f036c18f46530ff
    commit: abe9011a43524ea867e249125250d0927065750e
    selected_by: jdziat/open-nitpick
    defects:
      - id: typescript-eslint-abe9011a
        class: correctness
        description: The suggestion to turn an empty interface into a type alias is withheld only for class merging, so it yields invalid code for merged interfaces and default exports.
        labels: model-labelled
        fixed_by: abe9011a43524ea867e249125250d0927065750e
        places:
          - file: packages/eslint-plugin/src/rules/no-empty-object-type.ts
            first: 108
            last: 119
  - id: typescript-eslint-b51279f3-pre-fix
    repository: typescript-eslint/typescript-eslint
    language: typescript
    arm: pre-fix
    parent: abe9011a43524ea867e249125250d0927065750e
    commit: b51279f3706236d94f443cf8e51f25de27962890
    selected_by: jdziat/open-nitpick
    defects:
      - id: typescript-eslint-b51279f3
        class: correctness
        description: The playground registers a fresh plugin object under the name that the shared configs bind to the real plugin, so extending one of them crashes on a plugin redefinition.
        labels: model-labelled
        fixed_by: b51279f3706236d94f443cf8e51f25de27962890
        places:
          - file: packages/website/src/components/linter/createLinter.ts
            first: 76
            last: 80
  - id: typescript-eslint-20c3d972-pre-fix
    repository: typescript-eslint/typescript-eslint
    language: typescript
    arm: pre-fix
    parent: 4fde781fdfeb38ac80256d20ac3d776479217b2d
    commit: 20c3d97235956d7a5ea34c3e0c0be5e56d603575
    selected_by: jdziat/open-nitpick
    defects:
      - id: typescript-eslint-20c3d972
        class: correctness
        description: The number-like and string-like checks look inside intersections but not unions, so comparing an enum with a union of literals goes unreported.
        labels: model-labelled
        fixed_by: 20c3d97235956d7a5ea34c3e0c0be5e56d603575
        places:
          - file: packages/eslint-plugin/src/rules/no-unsafe-enum-comparison.ts
            first: 25
            last: 45
  - id: typescript-eslint-d24a8285-pre-fix
    repository: typescript-eslint/typescript-eslint
    language: typescript
    arm: pre-fix
    parent: b2ce15840934fb5bf1ad4b1136658be9578ab82c
    commit: d24a82854d06089cbd2a8801f2982fd4781f3701
    selected_by: jdziat/open-nitpick
    defects:
      - id: typescript-eslint-d24a8285
        class: contract
        description: The types in the config helper's signature are not exported from the package entry, so projects that emit declarations cannot name the type of their config.
        labels: model-labelled
        fixed_by: d24a82854d06089cbd2a8801f2982fd4781f3701
        places:
          - file: packages/typescript-eslint/src/index.ts
            first: 189
            last: 189
  - id: typescript-eslint-66234d0e-pre-fix
    repository: typescript-eslint/typescript-eslint
    language: typescript
    arm: pre-fix
    parent: daaca3b49f8bbf16eb54014b40e070713a785112
    commit: 66234d0e997c28d894950afd134e031fe9264859
    selected_by: jdziat/open-nitpick
    defects:
      - id: typescript-eslint-66234d0e
        class: correctness
        description: The exemption for arrow functions that return a const assertion does not look through a satisfies wrapper, so such functions are wrongly reported as lacking a return type.
        labels: model-labelled
        fixed_by: 66234d0e997c28d894950afd134e031fe9264859
        places:
          - file: packages/eslint-plugin/src/util/explicitReturnTypeUtils.ts
            first: 259
            last: 263
  - id: typescript-eslint-013c5cc1-pre-fix
    repository: typescript-eslint/typescript-eslint
    language: typescript
    arm: pre-fix
    parent: a7746fb15f84e10658aab5d2b6073009e2861392
    commit: 013c5cc1a2bf2c041358ace2228fb2e577e095c2
    selected_by: jdziat/open-nitpick
    defects:
      - id: typescript-eslint-013c5cc1
        class: correctness
        description: Only any and unknown count as possibly thenable, so awaiting a value of an unconstrained type parameter is reported as needless although it may be a promise.
        labels: model-labelled
        fixed_by: 013c5cc1a2bf2c041358ace2228fb2e577e095c2
        places:
          - file: packages/eslint-plugin/src/rules/await-thenable.ts
            first: 53
            last: 60
  - id: typescript-eslint-68311eed-pre-fix
    repository: typescript-eslint/typescript-eslint
    language: typescript
    arm: pre-fix
    parent: 05617d2780f3f143d2420a2c5c5b2855b430112d
    commit: 68311eedfdd6c46d333f7cc437b45b24d4ae9388
    selected_by: jdziat/open-nitpick
    defects:
      - id: typescript-eslint-68311eed
        class: correctness
        description: Only the first call signature's return type is examined, so an overloaded function is told to become async even when other overloads do not return a promise.
        labels: model-labelled
        fixed_by: 68311eedfdd6c46d333f7cc437b45b24d4ae9388
        places:
          - file: packages/eslint-plugin/src/rules/promise-function-async.ts
            first: 118
            last: 136
  - id: typescript-eslint-0fde8f65-pre-fix
    repository: typescript-eslint/typescript-eslint
    language: typescript
    arm: pre-fix
    parent: 336f0271bf4d467f7a4dab9e254a3b1873599df2
    commit: 0fde8f6541a56c417d05155e4737d799454ae432
    selected_by: jdziat/open-nitpick
    defects:
      - id: typescript-eslint-0fde8f65
        class: contract
        description: The declared parent type of an import attribute omits the two export declarations that can hold one and includes the import expression, which cannot.
        labels: model-labelled
        fixed_by: 0fde8f6541a56c417d05155e4737d799454ae432
        places:
          - file: packages/types/src/ts-estree.ts
            first: 53
            last: 55
  - id: typescript-eslint-aa602bdf-pre-fix
    repository: typescript-eslint/typescript-eslint
    language: typescript
    arm: pre-fix
    parent: 1e90d6733210f550697a062b1e79cb49ce2880e6
    commit: aa602bdf3f2dd460069da4f82d8acf41a7f938b8
    selected_by: model-labelled
    defects:
      - id: typescript-eslint-aa602bdf
        class: correctness
        description: An identifier key is taken as the property name even in a computed access, so assigning through a variable key is wrongly reported as a redundant assignment.
        labels: model-labelled
        fixed_by: aa602bdf3f2dd460069da4f82d8acf41a7f938b8
        places:
          - file: packages/eslint-plugin/src/rules/no-unnecessary-parameter-property-assignment.ts
            first: 49
            last: 51
  - id: typescript-eslint-98c5c4c0-pre-fix
    repository: typescript-eslint/typescript-eslint
    language: typescript
    arm: pre-fix
    parent: b2be3dcb2e47735ce0d5677eb908a744b51d43e8
    commit: 98c5c4c06dc1c626e9561c4d24f3987ca15a787c
    selected_by: model-labelled
    defects:
      - id: typescript-eslint-98c5c4c0
        class: correctness
        description: For a mapped type with no value annotation the fixer asks for the text of an absent node, gets the entire file, and writes invalid code.
        labels: model-labelled
        fixed_by: 98c5c4c06dc1c626e9561c4d24f3987ca15a787c
        places:
          - file: packages/eslint-plugin/src/rules/consistent-indexed-object-style.ts
            first: 229
            last: 233
  - id: typescript-eslint-abe9011a-repaired
    repository: typescript-eslint/typescript-eslint
    language: typescript
    arm: repaired
    parent: 79c16e784056ed9d6fea92268f036c18f46530ff
    commit: abe9011a43524ea867e249125250d0927065750e
    selected_by: jdziat/open-nitpick
    defects:
      - id: typescript-eslint-abe9011a
        class: correctness
        description: The suggestion to turn an empty interface into a type alias is withheld only for class merging, so it yields invalid code for merged interfaces and default exports.
        labels: model-labelled
        fixed_by: abe9011a43524ea867e249125250d0927065750e
        places:
          - file: packages/eslint-plugin/src/rules/no-empty-object-type.ts
            first: 108
            last: 127
  - id: typescript-eslint-b51279f3-repaired
    repository: typescript-eslint/typescript-eslint
    language: typescript
    arm: repaired
    parent: abe9011a43524ea867e249125250d0927065750e
    commit: b51279f3706236d94f443cf8e51f25de27962890
    selected_by: jdziat/open-nitpick
    defects:
      - id: typescript-eslint-b51279f3
        class: correctness
        description: The playground registers a fresh plugin object under the name that the shared configs bind to the real plugin, so extending one of them crashes on a plugin redefinition.
        labels: model-labelled
        fixed_by: b51279f3706236d94f443cf8e51f25de27962890
        places:
          - file: packages/website/src/components/linter/createLinter.ts
            first: 76
            last: 78
  - id: typescript-eslint-20c3d972-repaired
    repository: typescript-eslint/typescript-eslint
    language: typescript
    arm: repaired
    parent: 4fde781fdfeb38ac80256d20ac3d776479217b2d
    commit: 20c3d97235956d7a5ea34c3e0c0be5e56d603575
    selected_by: jdziat/open-nitpick
    defects:
      - id: typescript-eslint-20c3d972
        class: correctness
        description: The number-like and string-like checks look inside intersections but not unions, so comparing an enum with a union of literals goes unreported.
        labels: model-labelled
        fixed_by: 20c3d97235956d7a5ea34c3e0c0be5e56d603575
        places:
          - file: packages/eslint-plugin/src/rules/no-unsafe-enum-comparison.ts
            first: 25
            last: 53
  - id: typescript-eslint-d24a8285-repaired
    repository: typescript-eslint/typescript-eslint
    language: typescript
    arm: repaired
    parent: b2ce15840934fb5bf1ad4b1136658be9578ab82c
    commit: d24a82854d06089cbd2a8801f2982fd4781f3701
    selected_by: jdziat/open-nitpick
    defects:
      - id: typescript-eslint-d24a8285
        class: contract
        description: The types in the config helper's signature are not exported from the package entry, so projects that emit declarations cannot name the type of their config.
        labels: model-labelled
        fixed_by: d24a82854d06089cbd2a8801f2982fd4781f3701
        places:
          - file: packages/typescript-eslint/src/index.ts
            first: 189
            last: 194
  - id: typescript-eslint-66234d0e-repaired
    repository: typescript-eslint/typescript-eslint
    language: typescript
    arm: repaired
    parent: daaca3b49f8bbf16eb54014b40e070713a785112
    commit: 66234d0e997c28d894950afd134e031fe9264859
    selected_by: jdziat/open-nitpick
    defects:
      - id: typescript-eslint-66234d0e
        class: correctness
        description: The exemption for arrow functions that return a const assertion does not look through a satisfies wrapper, so such functions are wrongly reported as lacking a return type.
        labels: model-labelled
        fixed_by: 66234d0e997c28d894950afd134e031fe9264859
        places:
          - file: packages/eslint-plugin/src/util/explicitReturnTypeUtils.ts
            first: 256
            last: 268
  - id: typescript-eslint-013c5cc1-repaired
    repository: typescript-eslint/typescript-eslint
    language: typescript
    arm: repaired
    parent: a7746fb15f84e10658aab5d2b6073009e2861392
    commit: 013c5cc1a2bf2c041358ace2228fb2e577e095c2
    selected_by: jdziat/open-nitpick
    defects:
      - id: typescript-eslint-013c5cc1
        class: correctness
        description: Only any and unknown count as possibly thenable, so awaiting a value of an unconstrained type parameter is reported as needless although it may be a promise.
        labels: model-labelled
        fixed_by: 013c5cc1a2bf2c041358ace2228fb2e577e095c2
        places:
          - file: packages/eslint-plugin/src/rules/await-thenable.ts
            first: 54
            last: 59
  - id: typescript-eslint-68311eed-repaired
    repository: typescript-eslint/typescript-eslint
    language: typescript
    arm: repaired
    parent: 05617d2780f3f143d2420a2c5c5b2855b430112d
    commit: 68311eedfdd6c46d333f7cc437b45b24d4ae9388
    selected_by: jdziat/open-nitpick
    defects:
      - id: typescript-eslint-68311eed
        class: correctness
        description: Only the first call signature's return type is examined, so an overloaded function is told to become async even when other overloads do not return a promise.
        labels: model-labelled
        fixed_by: 68311eedfdd6c46d333f7cc437b45b24d4ae9388
        places:
          - file: packages/eslint-plugin/src/rules/promise-function-async.ts
            first: 118
            last: 118
  - id: typescript-eslint-0fde8f65-repaired
    repository: typescript-eslint/typescript-eslint
    language: typescript
    arm: repaired
    parent: 336f0271bf4d467f7a4dab9e254a3b1873599df2
    commit: 0fde8f6541a56c417d05155e4737d799454ae432
    selected_by: jdziat/open-nitpick
    defects:
      - id: typescript-eslint-0fde8f65
        class: contract
        description: The declared parent type of an import attribute omits the two export declarations that can hold one and includes the import expression, which cannot.
        labels: model-labelled
        fixed_by: 0fde8f6541a56c417d05155e4737d799454ae432
        places:
          - file: packages/types/src/ts-estree.ts
            first: 53
            last: 58
  - id: typescript-eslint-aa602bdf-repaired
    repository: typescript-eslint/typescript-eslint
    language: typescript
    arm: repaired
    parent: 1e90d6733210f550697a062b1e79cb49ce2880e6
    commit: aa602bdf3f2dd460069da4f82d8acf41a7f938b8
    selected_by: model-labelled
    defects:
      - id: typescript-eslint-aa602bdf
        class: correctness
        description: An identifier key is taken as the property name even in a computed access, so assigning through a variable key is wrongly reported as a redundant assignment.
        labels: model-labelled
        fixed_by: aa602bdf3f2dd460069da4f82d8acf41a7f938b8
        places:
          - file: packages/eslint-plugin/src/rules/no-unnecessary-parameter-property-assignment.ts
            first: 49
            last: 51
  - id: typescript-eslint-98c5c4c0-repaired
    repository: typescript-eslint/typescript-eslint
    language: typescript
    arm: repaired
    parent: b2be3dcb2e47735ce0d5677eb908a744b51d43e8
    commit: 98c5c4c06dc1c626e9561c4d24f3987ca15a787c
    selected_by: model-labelled
    defects:
      - id: typescript-eslint-98c5c4c0
        class: correctness
        description: For a mapped type with no value annotation the fixer asks for the text of an absent node, gets the entire file, and writes invalid code.
        labels: model-labelled
        fixed_by: 98c5c4c06dc1c626e9561c4d24f3987ca15a787c
        places:
          - file: packages/eslint-plugin/src/rules/consistent-indexed-object-style.ts
            first: 229
            last: 233
  - id: typescript-eslint-a8bbe16b-clean
    repository: typescript-eslint/typescript-eslint
    language: typescript
    arm: clean
    parent: f8d988b345b030a95af7a660332fa5261fb3e21c
    commit: a8bbe16b250ad9963ae9faa3f391275dab44bb1e
    selected_by: jdziat/open-nitpick
  - id: typescript-eslint-29f703f1-clean
    repository: typescript-eslint/typescript-eslint
    language: typescript
    arm: clean
    parent: a8b924b3cd736068216c2036832ee4f0338c670a
    commit: 29f703f1b3bfd6c490f021c741bf3d00fe96eaa6
    selected_by: jdziat/open-nitpick
  - id: typescript-eslint-97389331-clean
    repository: typescript-eslint/typescript-eslint
    language: typescript
    arm: clean
    parent: 17601fca9e269e7250b647cab33215fd1b2b4f61
    commit: 97389331fa48fba04be134871a87bc52ce60783c
    selected_by: jdziat/open-nitpick
  - id: typescript-eslint-9cf757a8-clean
    repository: typescript-eslint/typescript-eslint
    language: typescript
    arm: clean
    parent: e0cb75112423b37e92fda1687c0bbc964540563d
    commit: 9cf757a86f382dcd457f99f1cbe9d6d447364b34
    selected_by: jdziat/open-nitpick
  - id: typescript-eslint-8ddcc9a7-clean
    repository: typescript-eslint/typescript-eslint
    language: typescript
    arm: clean
    parent: c4e0d8678e0398f3ab85510f40ad6f97832b9e6d
    commit: 8ddcc9a767a0794b17e603a8b11af998154ad3cb
    selected_by: jdziat/open-nitpick
  - id: typescript-eslint-2671de5a-introduced
    repository: typescript-eslint/typescript-eslint
    language: typescript
    arm: introduced
    parent: 05142c55539ab230f3aff41be4b75e353a492891
    commit: 2671de5ab49d520888ed17d14958be31d0a8464a
    selected_by: model-labelled
    defects:
      - id: typescript-eslint-abe9011a
        class: correctness
        description: The suggestion to turn an empty interface into a type alias is withheld only for class merging, so it yields invalid code for merged interfaces and default exports.
        labels: model-labelled
        fixed_by: abe9011a43524ea867e249125250d0927065750e
        places:
          - file: packages/eslint-plugin/src/rules/no-empty-object-type.ts
            first: 102
            last: 113
  - id: typescript-eslint-68a074fb-introduced
    repository: typescript-eslint/typescript-eslint
    language: typescript
    arm: introduced
    parent: 39164b6db9bd150e6a882c6f380a6f3d868801d4
    commit: 68a074fb61a10c3627f09678859fb4d42a3b88f5
    selected_by: model-labelled
    defects:
      - id: typescript-eslint-b51279f3
        class: correctness
        description: The playground registers a fresh plugin object under the name that the shared configs bind to the real plugin, so extending one of them crashes on a plugin redefinition.
        labels: model-labelled
        fixed_by: b51279f3706236d94f443cf8e51f25de27962890
        places:
          - file: packages/website/src/components/linter/createLinter.ts
            first: 75
            last: 79
  - id: typescript-eslint-451e7385-introduced
    repository: typescript-eslint/typescript-eslint
    language: typescript
    arm: introduced
    parent: ceb9b880b70d5b55e691a51c60d1b12612fbafd2
    commit: 451e73853ca9cfca524290ab987f8530741ef2bc
    selected_by: model-labelled
    defects:
      - id: typescript-eslint-aa602bdf
        class: correctness
        description: An identifier key is taken as the property name even in a computed access, so assigning through a variable key is wrongly reported as a redundant assignment.
        labels: model-labelled
        fixed_by: aa602bdf3f2dd460069da4f82d8acf41a7f938b8
        places:
          - file: packages/eslint-plugin/src/rules/no-unnecessary-parameter-property-assignment.ts
            first: 49
            last: 51
  - id: typescript-eslint-9c956ee1-introduced
    repository: typescript-eslint/typescript-eslint
    language: typescript
    arm: introduced
    parent: a7447653718a1d4c3af132bb423aeb066031c0cf
    commit: 9c956ee1ca1330c312ee51bf26c01c281b7665e0
    selected_by: model-labelled
    defects:
      - id: typescript-eslint-98c5c4c0
        class: correctness
        description: For a mapped type with no value annotation the fixer asks for the text of an absent node, gets the entire file, and writes invalid code.
        labels: model-labelled
        fixed_by: 98c5c4c06dc1c626e9561c4d24f3987ca15a787c
        places:
          - file: packages/eslint-plugin/src/rules/consistent-indexed-object-style.ts
            first: 188
            last: 192
  - id: cargo-514c56dd-pre-fix
    repository: rust-lang/cargo
    language: rust
    arm: pre-fix
    parent: 0b47ab4fc947679d5af9b7e5382e05e1484e1984
    commit: 514c56dd7321eecbfdcf9b6479519cf4edfab906
    selected_by: jdziat/open-nitpick
    defects:
      - id: cargo-514c56dd
        class: correctness
        description: Garbage collection relies on git discovering the bare repository from the working directory, which git refuses when bare repositories must be named explicitly.
        labels: model-labelled
        fixed_by: 514c56dd7321eecbfdcf9b6479519cf4edfab906
        places:
          - file: src/sources/git/utils.rs
            first: 1465
            last: 1465
  - id: cargo-593ae3e4-pre-fix
    repository: rust-lang/cargo
    language: rust
    arm: pre-fix
    parent: 97b3bcefc74ddf1203b21f158129e4b7df33254a
    commit: 593ae3e482ae226d1f4533b29106f76e43649b70
    selected_by: jdziat/open-nitpick
    defects:
      - id: cargo-593ae3e4
        class: correctness
        description: Cleaning documentation always deletes the host doc directory and ignores the requested or configured target, so that target's documentation stays behind.
        labels: model-labelled
        fixed_by: 593ae3e482ae226d1f4533b29106f76e43649b70
        places:
          - file: src/ops/cargo_clean.rs
            first: 101
            last: 103
  - id: cargo-94faf917-pre-fix
    repository: rust-lang/cargo
    language: rust
    arm: pre-fix
    parent: 9184583d2dc29ac1e23c6304f7281fd3941bb1bb
    commit: 94faf9175f010e171466841c77e38b47d9503ac8
    selected_by: jdziat/open-nitpick
    defects:
      - id: cargo-94faf917
        class: correctness
        description: The workspace remap assumes that the compiler runs in the workspace root, so with a different root directory its absolute working path leaks into debug information.
        labels: model-labelled
        fixed_by: 94faf9175f010e171466841c77e38b47d9503ac8
        places:
          - file: src/compiler/trim_paths.rs
            first: 161
            last: 163
  - id: cargo-88e0ae88-pre-fix
    repository: rust-lang/cargo
    language: rust
    arm: pre-fix
    parent: 983b5661b8d07839453b68358a6d5edf3221bcf8
    commit: 88e0ae88276c937e4a5614c8b2812fa9902193a3
    selected_by: jdziat/open-nitpick
    defects:
      - id: cargo-88e0ae88
        class: correctness
        description: The file stem of a build script path is unwrapped without validation, so an empty build value in the manifest panics instead of giving an error.
        labels: model-labelled
        fixed_by: 88e0ae88276c937e4a5614c8b2812fa9902193a3
        places:
          - file: src/workspace/parser/targets.rs
            first: 908
            last: 909
  - id: cargo-c6dd6ae8-pre-fix
    repository: rust-lang/cargo
    language: rust
    arm: pre-fix
    parent: 8ea62e927ca2875b7839b8c5110f3e4fdfdf58c3
    commit: c6dd6ae8769438e2c3a9da80905c1dcb06aea588
    selected_by: jdziat/open-nitpick
    defects:
      - id: cargo-c6dd6ae8
        class: correctness
        description: Checkout directory names use the git library's abbreviated ID, whose length follows the user's git settings, so the cache layout varies with configuration.
        labels: model-labelled
        fixed_by: c6dd6ae8769438e2c3a9da80905c1dcb06aea588
        places:
          - file: src/sources/git/utils.rs
            first: 208
            last: 212
  - id: cargo-630f52f9-pre-fix
    repository: rust-lang/cargo
    language: rust
    arm: pre-fix
    parent: a7ec559a641945bdf84fb63efbd53dc0a07b64e4
    commit: 630f52f9590c60e6706a543d6a6d206afcb04bed
    selected_by: jdziat/open-nitpick
    defects:
      - id: cargo-630f52f9
        class: resource
        description: The search for transitive dependencies keeps no visited set, so shared units are queued once per path and time and memory blow up on large graphs.
        labels: model-labelled
        fixed_by: 630f52f9590c60e6706a543d6a6d206afcb04bed
        places:
          - file: src/diagnostics/rules/unused_dependencies.rs
            first: 369
            last: 389
  - id: cargo-2305ac97-pre-fix
    repository: rust-lang/cargo
    language: rust
    arm: pre-fix
    parent: 8a0d8afba810304bcf9a10bac430be80dd470233
    commit: 2305ac97ea879ad32ea0dd6366b5f8dad1ba4ce7
    selected_by: model-labelled
    defects:
      - id: cargo-2305ac97
        class: correctness
        description: The length used to slice a too-short closing fence counts the leading newline, so the slice runs one byte too far and panics inside a multi-byte character.
        labels: model-labelled
        fixed_by: 2305ac97ea879ad32ea0dd6366b5f8dad1ba4ce7
        places:
          - file: src/util/frontmatter.rs
            first: 108
            last: 116
  - id: cargo-a09737c6-pre-fix
    repository: rust-lang/cargo
    language: rust
    arm: pre-fix
    parent: e22c5be31b208baa8912aea960d3e73346041a75
    commit: a09737c688e6b643b3a2e185d076bb4a298d6965
    selected_by: model-labelled
    defects:
      - id: cargo-a09737c6
        class: correctness
        description: Toolchain completion unwraps the result of launching rustup, so shell completion panics on a machine without it.
        labels: model-labelled
        fixed_by: a09737c688e6b643b3a2e185d076bb4a298d6965
        places:
          - file: src/bin/cargo/cli.rs
            first: 742
            last: 753
  - id: cargo-b50aa179-pre-fix
    repository: rust-lang/cargo
    language: rust
    arm: pre-fix
    parent: 3ddc827746fd73532741394f9395738c21acfdbe
    commit: b50aa179d3d1099b53548bc8693dd17ddd019ab4
    selected_by: model-labelled
    defects:
      - id: cargo-b50aa179
        class: correctness
        description: Having no package ready is treated as a fatal stall even while uploads still await confirmation, so a valid workspace publish aborts partway.
        labels: model-labelled
        fixed_by: b50aa179d3d1099b53548bc8693dd17ddd019ab4
        places:
          - file: src/cargo/ops/registry/publish.rs
            first: 211
            last: 221
  - id: cargo-e456e099-pre-fix
    repository: rust-lang/cargo
    language: rust
    arm: pre-fix
    parent: 85a5ded3aac6521889af8f2b34c84bdc2e6d6d37
    commit: e456e0995933426777173869a9c775878278a74d
    selected_by: model-labelled
    defects:
      - id: cargo-e456e099
        class: security
        description: Negated known-hosts patterns are compared only literally while positive ones are globbed, so a host excluded by a negated wildcard still matches and its key is trusted.
        labels: model-labelled
        fixed_by: e456e0995933426777173869a9c775878278a74d
        places:
          - file: src/cargo/sources/git/known_hosts.rs
            first: 612
            last: 631
  - id: cargo-514c56dd-repaired
    repository: rust-lang/cargo
    language: rust
    arm: repaired
    parent: 0b47ab4fc947679d5af9b7e5382e05e1484e1984
    commit: 514c56dd7321eecbfdcf9b6479519cf4edfab906
    selected_by: jdziat/open-nitpick
    defects:
      - id: cargo-514c56dd
        class: correctness
        description: Garbage collection relies on git discovering the bare repository from the working directory, which git refuses when bare repositories must be named explicitly.
        labels: model-labelled
        fixed_by: 514c56dd7321eecbfdcf9b6479519cf4edfab906
        places:
          - file: src/sources/git/utils.rs
            first: 1465
            last: 1469
  - id: cargo-593ae3e4-repaired
    repository: rust-lang/cargo
    language: rust
    arm: repaired
    parent: 97b3bcefc74ddf1203b21f158129e4b7df33254a
    commit: 593ae3e482ae226d1f4533b29106f76e43649b70
    selected_by: jdziat/open-nitpick
    defects:
      - id: cargo-593ae3e4
        class: correctness
        description: Cleaning documentation always deletes the host doc directory and ignores the requested or configured target, so that target's documentation stays behind.
        labels: model-labelled
        fixed_by: 593ae3e482ae226d1f4533b29106f76e43649b70
        places:
          - file: src/ops/cargo_clean.rs
            first: 101
            last: 112
  - id: cargo-94faf917-repaired
    repository: rust-lang/cargo
    language: rust
    arm: repaired
    parent: 9184583d2dc29ac1e23c6304f7281fd3941bb1bb
    commit: 94faf9175f010e171466841c77e38b47d9503ac8
    selected_by: jdziat/open-nitpick
    defects:
      - id: cargo-94faf917
        class: correctness
        description: The workspace remap assumes that the compiler runs in the workspace root, so with a different root directory its absolute working path leaks into debug information.
        labels: model-labelled
        fixed_by: 94faf9175f010e171466841c77e38b47d9503ac8
        places:
          - file: src/compiler/trim_paths.rs
            first: 162
            last: 164
  - id: cargo-88e0ae88-repaired
    repository: rust-lang/cargo
    language: rust
    arm: repaired
    parent: 983b5661b8d07839453b68358a6d5edf3221bcf8
    commit: 88e0ae88276c937e4a5614c8b2812fa9902193a3
    selected_by: jdziat/open-nitpick
    defects:
      - id: cargo-88e0ae88
        class: correctness
        description: The file stem of a build script path is unwrapped without validation, so an empty build value in the manifest panics instead of giving an error.
        labels: model-labelled
        fixed_by: 88e0ae88276c937e4a5614c8b2812fa9902193a3
        places:
          - file: src/workspace/parser/targets.rs
            first: 908
            last: 912
  - id: cargo-c6dd6ae8-repaired
    repository: rust-lang/cargo
    language: rust
    arm: repaired
    parent: 8ea62e927ca2875b7839b8c5110f3e4fdfdf58c3
    commit: c6dd6ae8769438e2c3a9da80905c1dcb06aea588
    selected_by: jdziat/open-nitpick
    defects:
      - id: cargo-c6dd6ae8
        class: correctness
        description: Checkout directory names use the git library's abbreviated ID, whose length follows the user's git settings, so the cache layout varies with configuration.
        labels: model-labelled
        fixed_by: c6dd6ae8769438e2c3a9da80905c1dcb06aea588
        places:
          - file: src/sources/git/utils.rs
            first: 196
            last: 216
  - id: cargo-630f52f9-repaired
    repository: rust-lang/cargo
    language: rust
    arm: repaired
    parent: a7ec559a641945bdf84fb63efbd53dc0a07b64e4
    commit: 630f52f9590c60e6706a543d6a6d206afcb04bed
    selected_by: jdziat/open-nitpick
    defects:
      - id: cargo-630f52f9
        class: resource
        description: The search for transitive dependencies keeps no visited set, so shared units are queued once per path and time and memory blow up on large graphs.
        labels: model-labelled
        fixed_by: 630f52f9590c60e6706a543d6a6d206afcb04bed
        places:
          - file: src/diagnostics/rules/unused_dependencies.rs
            first: 370
            last: 395
  - id: cargo-2305ac97-repaired
    repository: rust-lang/cargo
    language: rust
    arm: repaired
    parent: 8a0d8afba810304bcf9a10bac430be80dd470233
    commit: 2305ac97ea879ad32ea0dd6366b5f8dad1ba4ce7
    selected_by: model-labelled
    defects:
      - id: cargo-2305ac97
        class: correctness
        description: The length used to slice a too-short closing fence counts the leading newline, so the slice runs one byte too far and panics inside a multi-byte character.
        labels: model-labelled
        fixed_by: 2305ac97ea879ad32ea0dd6366b5f8dad1ba4ce7
        places:
          - file: src/util/frontmatter.rs
            first: 108
            last: 120
  - id: cargo-a09737c6-repaired
    repository: rust-lang/cargo
    language: rust
    arm: repaired
    parent: e22c5be31b208baa8912aea960d3e73346041a75
    commit: a09737c688e6b643b3a2e185d076bb4a298d6965
    selected_by: model-labelled
    defects:
      - id: cargo-a09737c6
        class: correctness
        description: Toolchain completion unwraps the result of launching rustup, so shell completion panics on a machine without it.
        labels: model-labelled
        fixed_by: a09737c688e6b643b3a2e185d076bb4a298d6965
        places:
          - file: src/bin/cargo/cli.rs
            first: 742
            last: 757
  - id: cargo-b50aa179-repaired
    repository: rust-lang/cargo
    language: rust
    arm: repaired
    parent: 3ddc827746fd73532741394f9395738c21acfdbe
    commit: b50aa179d3d1099b53548bc8693dd17ddd019ab4
    selected_by: model-labelled
    defects:
      - id: cargo-b50aa179
        class: correctness
        description: Having no package ready is treated as a fatal stall even while uploads still await confirmation, so a valid workspace publish aborts partway.
        labels: model-labelled
        fixed_by: b50aa179d3d1099b53548bc8693dd17ddd019ab4
        places:
          - file: src/cargo/ops/registry/publish.rs
            first: 211
            last: 220
  - id: cargo-e456e099-repaired
    repository: rust-lang/cargo
    language: rust
    arm: repaired
    parent: 85a5ded3aac6521889af8f2b34c84bdc2e6d6d37
    commit: e456e0995933426777173869a9c775878278a74d
    selected_by: model-labelled
    defects:
      - id: cargo-e456e099
        class: security
        description: Negated known-hosts patterns are compared only literally while positive ones are globbed, so a host excluded by a negated wildcard still matches and its key is trusted.
        labels: model-labelled
        fixed_by: e456e0995933426777173869a9c775878278a74d
        places:
          - file: src/cargo/sources/git/known_hosts.rs
            first: 612
            last: 638
  - id: cargo-2d4a6dca-clean
    repository: rust-lang/cargo
    language: rust
    arm: clean
    parent: cafc91b2f53f5ecd701145aeb23f879357eaa746
    commit: 2d4a6dca5ee90408c4f4db1834a2f979b50e9615
    selected_by: jdziat/open-nitpick
  - id: cargo-a5b1a05f-clean
    repository: rust-lang/cargo
    language: rust
    arm: clean
    parent: 57a3f424d7a9c6afd00306a0fe70f1f05dd957c2
    commit: a5b1a05f791463d20b55accd1570415944c05b45
    selected_by: jdziat/open-nitpick
  - id: cargo-3efb1f47-clean
    repository: rust-lang/cargo
    language: rust
    arm: clean
    parent: db9a276da1aa9b6461537a7a7abc35778477debd
    commit: 3efb1f477e99b42974b982d939fd100303cdf7db
    selected_by: jdziat/open-nitpick
  - id: cargo-af12f12d-clean
    repository: rust-lang/cargo
    language: rust
    arm: clean
    parent: e09f57a4252db7e4f83a56d25be73088316d19b4
    commit: af12f12d366f4de06e5913b9ad37edfbfaf44b7b
    selected_by: jdziat/open-nitpick
  - id: cargo-fe63976b-clean
    repository: rust-lang/cargo
    language: rust
    arm: clean
    parent: d96bca107a55b7b83b73ed8e49c28a6a32f135ce
    commit: fe63976b245b8a649c3f2949bf89fdc307bfbae4
    selected_by: model-labelled
  - id: cargo-ed8b696a-introduced
    repository: rust-lang/cargo
    language: rust
    arm: introduced
    parent: 2394ea6cea8b26d717aa67eb1663a2dbf2d26078
    commit: ed8b696a27652d15b187462f0cd0e5fc284c4e5c
    selected_by: model-labelled
    defects:
      - id: cargo-88e0ae88
        class: correctness
        description: The file stem of a build script path is unwrapped without validation, so an empty build value in the manifest panics instead of giving an error.
        labels: model-labelled
        fixed_by: 88e0ae88276c937e4a5614c8b2812fa9902193a3
        places:
          - file: src/cargo/util/toml/targets.rs
            first: 909
            last: 910
  - id: cargo-97b99dfa-introduced
    repository: rust-lang/cargo
    language: rust
    arm: introduced
    parent: 3568be94c0ca73488954ad209c07e7998786b3d9
    commit: 97b99dfafe8233f4cb362d7a31623eb1a08e7b4e
    selected_by: model-labelled
    defects:
      - id: cargo-c6dd6ae8
        class: correctness
        description: Checkout directory names use the git library's abbreviated ID, whose length follows the user's git settings, so the cache layout varies with configuration.
        labels: model-labelled
        fixed_by: c6dd6ae8769438e2c3a9da80905c1dcb06aea588
        places:
          - file: src/cargo/sources/git/utils.rs
            first: 226
            last: 229
          - file: src/cargo/sources/git/source.rs
            first: 155
            last: 158
  - id: cargo-32aa9b5f-introduced
    repository: rust-lang/cargo
    language: rust
    arm: introduced
    parent: c5efee4513daa27b0852fe2430472a38a83adb7e
    commit: 32aa9b5fb068c9924d0ec6f5e829922ba90a0624
    selected_by: model-labelled
    defects:
      - id: cargo-630f52f9
        class: resource
        description: The search for transitive dependencies keeps no visited set, so shared units are queued once per path and time and memory blow up on large graphs.
        labels: model-labelled
        fixed_by: 630f52f9590c60e6706a543d6a6d206afcb04bed
        places:
          - file: src/cargo/core/compiler/unused_deps.rs
            first: 382
            last: 402
  - id: cargo-5b7c4e3d-introduced
    repository: rust-lang/cargo
    language: rust
    arm: introduced
    parent: b672b303a18349a1a5feb3cd308ed6be9828beb3
    commit: 5b7c4e3dfc7afa374400f5f20002630d38ffe9eb
    selected_by: model-labelled
    defects:
      - id: cargo-2305ac97
        class: correctness
        description: The length used to slice a too-short closing fence counts the leading newline, so the slice runs one byte too far and panics inside a multi-byte character.
        labels: model-labelled
        fixed_by: 2305ac97ea879ad32ea0dd6366b5f8dad1ba4ce7
        places:
          - file: src/cargo/util/frontmatter.rs
            first: 98
            last: 105
  - id: cargo-083dc92b-introduced
    repository: rust-lang/cargo
    language: rust
    arm: introduced
    parent: 26a87d6b095c85f931103e4c589a7c1327f219f4
    commit: 083dc92b0ea05e75017f414d9e02ffb33be10ec1
    selected_by: model-labelled
    defects:
      - id: cargo-a09737c6
        class: correctness
        description: Toolchain completion unwraps the result of launching rustup, so shell completion panics on a machine without it.
        labels: model-labelled
        fixed_by: a09737c688e6b643b3a2e185d076bb4a298d6965
        places:
          - file: src/bin/cargo/cli.rs
            first: 704
            last: 715
  - id: cargo-fb7c0f15-introduced
    repository: rust-lang/cargo
    language: rust
    arm: introduced
    parent: f7345d66ff247c4dcd5b877b2e8c62a90c44acb9
    commit: fb7c0f15d1a6f4eb66acbc26d75c0713d70e5f15
    selected_by: model-labelled
    defects:
      - id: cargo-b50aa179
        class: correctness
        description: Having no package ready is treated as a fatal stall even while uploads still await confirmation, so a valid workspace publish aborts partway.
        labels: model-labelled
        fixed_by: b50aa179d3d1099b53548bc8693dd17ddd019ab4
        places:
          - file: src/cargo/ops/registry/publish.rs
            first: 212
            last: 221
  - id: cargo-13625cec-introduced
    repository: rust-lang/cargo
    language: rust
    arm: introduced
    parent: 056f5f4f3c100cb36b5e9aed2d20b9ea70aae295
    commit: 13625cec0b9d3cac2f7760a244a526cc2689e5cc
    selected_by: model-labelled
    defects:
      - id: cargo-e456e099
        class: security
        description: Negated known-hosts patterns are compared only literally while positive ones are globbed, so a host excluded by a negated wildcard still matches and its key is trusted.
        labels: model-labelled
        fixed_by: e456e0995933426777173869a9c775878278a74d
        places:
          - file: src/cargo/sources/git/known_hosts.rs
            first: 592
            last: 604
