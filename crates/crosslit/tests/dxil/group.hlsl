// Shared memory, a barrier, atomics, a private array and a wave operation.
RWByteAddressBuffer r : register(u0);
groupshared uint tile[4];

[numthreads(4, 1, 1)]
void main(uint i : SV_GroupIndex, uint g : SV_GroupID) {
  uint squares[4];
  for (uint n = 0; n < 4; n++)
    squares[n] = (n + g) * (n + g);
  tile[i] = squares[3 - i];
  GroupMemoryBarrierWithGroupSync();
  r.Store(4 * (4 * g + i), 100 * tile[(i + 1) % 4] + WavePrefixSum(i));
  r.InterlockedAdd(32, tile[i]);
}
