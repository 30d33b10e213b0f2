// A constant buffer, a load and a filtered sample.
Texture2D<float> image : register(t0);
cbuffer Constants : register(b1) { float2 at; };
RWBuffer<float> r : register(u2);
SamplerState filter : register(s3);

[numthreads(1, 1, 1)]
void main() {
  r[0] = image[uint2(1, 0)];
  r[1] = image.SampleLevel(filter, at, 0);
}
