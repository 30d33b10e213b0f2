DispatchParameters: { DispatchGroupCount: [2, 1, 1] }
Buffers:
  - { Name: r, Format: UInt32, FillSize: 36, Expect: [400, 100, 1, 903, 900, 400, 101, 1603, 44] }
