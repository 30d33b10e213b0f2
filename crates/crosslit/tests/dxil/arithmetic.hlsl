// Integers of three widths, floats, halves and doubles, in a loop with branches.
StructuredBuffer<int> a : register(t0);
RWStructuredBuffer<int> r : register(u1);

[numthreads(4, 1, 1)]
void main(uint i : SV_DispatchThreadID) {
  int x = a[i], steps = 0;
  for (int n = x; n != 1; steps++)
    n = n % 2 == 0 ? n / 2 : 3 * n + 1;
  r[4 * i] = steps;
  r[4 * i + 1] = (int)(((int64_t)x << 40) / 3 >> 32) + (int16_t)(x * 10000);
  r[4 * i + 2] = (int)(sqrt((float)(x * x)) * 2.5f + (half)x * (half)0.5);
  r[4 * i + 3] = (int)((double)x / 4 * 100) + countbits(x);
}
