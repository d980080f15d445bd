export const EXIT = { failed: 1, badInput: 2, needsAttention: 3, refused: 4, denied: 5 } as const;

export class CliError extends Error {
  constructor(
    message: string,
    readonly exitCode: number = EXIT.badInput,
  ) {
    super(message);
  }
}

const BY_STATUS: Record<number, number> = {
  400: EXIT.badInput,
  404: EXIT.badInput,
  413: EXIT.badInput,
  409: EXIT.refused,
  401: EXIT.denied,
  403: EXIT.denied,
};

export function exitCodeOf(error: { exitCode?: number; status?: number; code?: string }): number {
  return error.exitCode ?? BY_STATUS[error.status ?? 0] ?? (error.code === 'ENOENT' ? EXIT.badInput : EXIT.failed);
}
