Buffers:
  - { Name: a, Format: Int32, Data: [1, 6, 7, 27] }
  - { Name: r, Format: Int32, Expect: [0, 10085, 3, 26, 8, -5024, 18, 152, 16, 5061, 21, 178, 111, 10160, 81, 679] }
