Buffers:
  - { Name: image, Format: Float32, OutputProps: { Width: 2, Height: 2 }, Data: [1, 2, 3, 8] }
  - { Name: constants, Format: Float32, Data: [0.5, 0.5, 0, 0] }
  - { Name: r, Format: Float32, Expect: [2, 3.5] }
Samplers:
  - { Name: filter, MinFilter: Linear, MagFilter: Linear }
