Buffers:
  - { Name: r, Format: UInt32, Expect: [2, 1] }
