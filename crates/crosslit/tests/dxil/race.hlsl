// Each thread reads its neighbour's word, with no barrier.
RWStructuredBuffer<uint> r : register(u0);
groupshared uint tile[2];

[numthreads(2, 1, 1)]
void main(uint i : SV_GroupIndex) {
  tile[i] = i + 1;
  r[i] = tile[1 - i];
}
