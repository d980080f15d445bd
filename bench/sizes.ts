export const ROUNDS = Number(process.env.ROUNDS ?? 3);

/** SCALE=0.1 tries a measure at a tenth of its size. */
export const scaled = (size: number) => Math.ceil(size * Number(process.env.SCALE ?? 1));
