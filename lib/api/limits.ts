export const MAX_REQUEST_BYTES = 4 * 1024 * 1024;

/** Lambda answers at most 6 MB. */
export const MOST_ANSWER_BYTES = 5_800_000;

/** What a value takes of that as JSON, which Lambda escapes once more. */
export const answerBytes = (value: unknown) => Buffer.byteLength(JSON.stringify(JSON.stringify(value)));
