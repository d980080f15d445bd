export const MAX_REQUEST_BYTES = 4 * 1024 * 1024;

/** A page stops short once it holds this much, so that it fits Lambda's response after escaping. */
export const PAGE_BYTES = 1_000_000;
