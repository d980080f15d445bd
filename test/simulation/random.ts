/** Everything that the simulation chooses comes from one seed. */
export function seeded(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1) || 1;
  function fraction() {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  }
  const below = (limit) => Math.floor(fraction() * limit);
  return { below, chance: (odds) => fraction() < odds, pick: (items) => items[below(items.length)] };
}
