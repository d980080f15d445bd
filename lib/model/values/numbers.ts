/** One spelling of a decimal number, rounded half away from zero to `scale`. Other text is left as it is. */
export function canonicalNumber(text: string, scale?: number): string {
  if (/^(0|-?[1-9]\d*)$/.test(text)) return text;
  const [, sign, whole = '', fraction = '', exponent = '0'] =
    text.trim().match(/^([+-]?)(\d*)\.?(\d*)(?:e([+-]?\d{1,4}))?$/i) ?? [];
  if (!whole && !fraction) return text;
  let digits = BigInt(whole + fraction);
  let places = fraction.length - Number(exponent);
  if (scale !== undefined && places > scale) {
    const unit = 10n ** BigInt(places - scale);
    [digits, places] = [(digits + unit / 2n) / unit, scale];
  }
  if (digits === 0n) return '0';
  const padded = places <= 0 ? digits + '0'.repeat(-places) : String(digits).padStart(places + 1, '0');
  const number = places <= 0 ? padded : `${padded.slice(0, -places)}.${padded.slice(-places)}`.replace(/\.?0*$/, '');
  return sign === '-' ? `-${number}` : number;
}

/** Whether the nearest double prints as the same number. */
export const isDouble = (text: string) => canonicalNumber(String(Number(text))) === canonicalNumber(text);
